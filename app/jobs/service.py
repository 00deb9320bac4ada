"""Queueing jobs and asking after them."""

import hashlib
import json
from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from typing import Any

from sqlalchemy import ColumnElement, func, select

from app.db import Session, now
from app.errors import Conflict
from app.jobs import broker
from app.jobs.handlers import handler_of
from app.jobs.tables import Job, JobState, Queue


def enqueue(db: Session, kind: str, *, subject: str, queue: Queue = Queue.BATCH, **arguments: Any) -> Job:
    """Queue a job about `subject`, such as "case:12", unless its twin is still waiting.

    The arguments are JSON, and name rows by id: admins see them.
    """
    key = hashlib.sha256(json.dumps([kind, arguments], sort_keys=True).encode()).hexdigest()[:32]
    # The lock keeps workers off the twin until what this transaction changed can be seen.
    job = db.scalars(
        select(Job).where(Job.key == key, Job.state == JobState.QUEUED).with_for_update()
    ).first()
    if job is None:
        job = Job(kind=kind, arguments=arguments, key=key, subject=subject, queue=queue)
        db.add(job)
    elif queue is Queue.INTERACTIVE:
        job.queue = queue
    job.batch = db.batch or job.batch
    db.flush()
    _wake_after_commit(db, job.queue)
    return job


def _wake_after_commit(db: Session, queue: Queue) -> None:
    db.after_commit(partial(broker.wake_soon, db.library.settings, queue), key=queue)


def latest(db: Session, subject: str, *, kind: str | None = None) -> Job | None:
    return latest_of(db, [subject], kind=kind).get(subject)


def latest_of(db: Session, subjects: Collection[str], *, kind: str | None = None) -> dict[str, Job]:
    """The newest job of each subject, in one query."""
    newest = select(func.max(Job.id)).where(Job.subject.in_(subjects)).group_by(Job.subject)
    if kind:
        newest = newest.where(Job.kind == kind)
    return {job.subject: job for job in db.scalars(select(Job).where(Job.id.in_(newest)))}


@dataclass(frozen=True)
class Tally:
    total: int
    open: int
    failed: int

    @property
    def ended(self) -> int:
        return self.total - self.open


def tally(db: Session, *conditions: ColumnElement[bool]) -> Tally:
    """Count jobs, for example `tally(db, Job.batch == name)`."""
    rows = db.execute(select(Job.state, func.count()).where(*conditions).group_by(Job.state))
    counts = dict.fromkeys(JobState, 0) | dict(rows.all())
    return Tally(
        total=sum(counts.values()),
        open=counts[JobState.QUEUED] + counts[JobState.RUNNING],
        failed=counts[JobState.FAILED] + counts[JobState.CANCELLED],
    )


def end(db: Session, job: Job, state: JobState, message: str) -> None:
    job.state, job.message, job.lease, job.ended_at = state, message, None, now()
    if state is not JobState.DONE and (on_failure := handler_of(job.kind).on_failure):
        on_failure(db, message, **job.arguments)


def cancel(db: Session, job: Job) -> None:
    """A running job loses its lease, so it stores nothing."""
    if not job.is_open:
        raise Conflict("This job has already ended.")
    end(db, job, JobState.CANCELLED, "Cancelled by an admin.")


def retry(db: Session, job: Job) -> None:
    if job.state not in (JobState.FAILED, JobState.CANCELLED):
        raise Conflict("Only a failed or cancelled job can be tried again.")
    job.state, job.attempts, job.due_at = JobState.QUEUED, 0, now()
    job.message, job.progress, job.ended_at = "", None, None
    _wake_after_commit(db, job.queue)
