"""Queueing jobs and asking after them."""

import hashlib
import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from sqlalchemy import ColumnElement, func, select

from app.chunks import where_in
from app.db import Session, now
from app.errors import Conflict
from app.jobs import broker
from app.jobs.handlers import handler_of
from app.jobs.tables import Job, JobState, Queue


def enqueue(db: Session, kind: str, *, subject: str, queue: Queue = Queue.BATCH, **arguments: Any) -> Job:
    """Queue a job about `subject`, such as "case:12", unless its twin is still waiting.

    The arguments are JSON, and name rows by id: admins see them.
    """
    return enqueue_all(db, kind, {subject: arguments}, queue=queue)[0]


def enqueue_all(
    db: Session, kind: str, arguments_by_subject: Mapping[str, dict[str, Any]], *, queue: Queue = Queue.BATCH
) -> list[Job]:
    """As `enqueue` for each subject, in a few statements."""
    keys = [
        hashlib.sha256(json.dumps([kind, arguments], sort_keys=True).encode()).hexdigest()[:32]
        for arguments in arguments_by_subject.values()
    ]
    # The lock keeps workers off a twin until what this transaction changed can be seen.
    queued = select(Job).filter_by(state=JobState.QUEUED).order_by(Job.id).with_for_update()
    waiting = {job.key: job for job in where_in(db, queued, Job.key, keys)}
    for key, (subject, arguments) in zip(keys, arguments_by_subject.items(), strict=True):
        if key not in waiting:
            waiting[key] = Job(kind=kind, arguments=arguments, key=key, subject=subject, queue=queue)
            db.add(waiting[key])
        job = waiting[key]
        job.batch = db.batch or job.batch
        if queue is Queue.INTERACTIVE:
            job.queue = queue
        _wake_after_commit(db, job.queue)
    db.flush()
    return [waiting[key] for key in keys]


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
    if not handler_of(job.kind).can_retry:
        raise Conflict("This job's files were discarded when it ended. Upload them again.")
    job.state, job.attempts, job.due_at = JobState.QUEUED, 0, now()
    job.message, job.progress, job.ended_at = "", None, None
    _wake_after_commit(db, job.queue)
