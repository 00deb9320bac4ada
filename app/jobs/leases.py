"""Claiming a job, and taking it back from a worker that died."""

import secrets
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, Select, exists, select
from sqlalchemy.orm import aliased

from app.db import Session, now
from app.jobs.service import end
from app.jobs.tables import Job, JobState, Queue
from app.library import Library

MAX_ATTEMPTS = 5
HEAD_START = timedelta(seconds=0.3)  # of the interactive worker, which uses every core and not just one
WORKER_STOPPED = (
    "The worker stopped while it ran this job; the image may be crashing its decoder, or memory ran out."
)


_ANY_QUEUED = select(Job.id).filter_by(state=JobState.QUEUED).limit(1)


def lease_end(library: Library) -> datetime:
    return now() + timedelta(seconds=library.settings.lease_seconds)


def _next_due(condition: ColumnElement[bool]) -> Select[Job]:
    # Twins run in turn, so that the older cannot overwrite the newer one's result.
    twin = aliased(Job)
    twin_runs = exists().where(twin.key == Job.key, twin.state == JobState.RUNNING)
    due = select(Job).where(Job.state == JobState.QUEUED, Job.due_at <= now(), ~twin_runs, condition)
    return due.order_by(Job.id).limit(1)


def served_by(queue: Queue) -> list[ColumnElement[bool]]:
    """What a worker of this queue takes, in order: batch workers help with interactive jobs first."""
    return [Job.queue == each for each in dict.fromkeys([Queue.INTERACTIVE, queue])]


def has_work(library: Library, queue: Queue) -> bool:
    """Whether an idle worker of this queue should wake."""
    with library.read() as db:
        if db.scalar(_ANY_QUEUED) is None:  # idle workers ask ten times a second, so this must be cheap
            return False
        left_waiting = (Job.queue == Queue.INTERACTIVE) & (Job.due_at <= now() - HEAD_START)
        return any(
            db.scalar(_next_due(condition).with_only_columns(Job.id))
            for condition in (Job.queue == queue, left_waiting)
        )


def claim(library: Library, worker: str, conditions: list[ColumnElement[bool]]) -> Job | None:
    with library.write() as db:
        for condition in conditions:
            if job := db.scalar(_next_due(condition).with_for_update(skip_locked=True, of=Job)):
                job.state, job.worker, job.attempts = JobState.RUNNING, worker, job.attempts + 1
                job.lease, job.due_at = secrets.token_hex(8), lease_end(library)
                job.progress, job.message = None, ""
                return job
    return None


def put_back(db: Session, job: Job, reason: str, *, wait_seconds: float = 0) -> None:
    """Queue an interrupted job again, or give up on it."""
    if job.attempts >= MAX_ATTEMPTS:
        end(db, job, JobState.FAILED, f"Gave up after {job.attempts} tries. {reason}")
    else:
        job.state, job.lease, job.message = JobState.QUEUED, None, reason
        job.due_at = now() + timedelta(seconds=wait_seconds)


def recover(library: Library, condition: ColumnElement[bool] | None = None, *, blame: bool = True) -> None:
    """Take back running jobs, by default those whose lease ran out. Only with `blame` does the try count."""
    lost = select(Job).where(
        Job.state == JobState.RUNNING, Job.due_at < now() if condition is None else condition
    )
    with library.read() as db:
        if db.scalar(lost.limit(1)) is None:
            return
    with library.write() as db:
        for job in db.scalars(lost.with_for_update(skip_locked=True)).all():
            job.attempts -= not blame
            put_back(db, job, WORKER_STOPPED if blame else "")
