"""Removing what has expired, even where nobody uses the feature again."""

from datetime import timedelta

from sqlalchemy import delete, exists
from sqlalchemy.orm import aliased

from app.db import Session, now
from app.jobs.tables import Job
from app.library import Library
from app.signals import Signal

INTERVAL_SECONDS = 3600
JOB_HISTORY = timedelta(days=30)

# Every worker sends it, so two may do so at once.
expiring: Signal[[Session], None] = Signal()


def remove_expired(library: Library) -> None:
    with library.write() as db:
        expiring.send(db)
    with library.write() as db:
        _prune_jobs(db)


def _prune_jobs(db: Session) -> None:
    """The newest of each kind and subject stays, because pages show how it ended."""
    newer = aliased(Job)
    superseded = exists().where(newer.subject == Job.subject, newer.kind == Job.kind, newer.id > Job.id)
    old = delete(Job).where(Job.ended_at < now() - JOB_HISTORY, superseded)
    db.execute(old.execution_options(synchronize_session=False))
