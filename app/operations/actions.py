"""What an admin can do to jobs."""

from enum import StrEnum

from sqlalchemy import select

from app.accounts.tables import User
from app.audit import trail
from app.db import Session
from app.jobs import service
from app.jobs.handlers import all_handlers
from app.jobs.tables import Job, JobState


class Action(StrEnum):
    RETRY = "retry"
    CANCEL = "cancel"

    @property
    def done(self) -> str:
        return "retried" if self is Action.RETRY else "cancelled"


def act(db: Session, job_id: int, action: Action, *, by: User) -> Job:
    job = db.find(Job, job_id, what="job", lock=True)
    _apply(db, job, action)
    trail.record(db, by, action.done, f"job:{job.id}")
    return job


def act_on_all(db: Session, action: Action, *, state: JobState, by: User) -> int:
    """Act on the jobs in `state`, but for those that a retry could not bring back. Returns how many."""
    kinds = [kind for kind, handler in all_handlers().items() if handler.can_retry]
    query = select(Job).where(Job.state == state, Job.kind.in_(kinds)).order_by(Job.id)
    jobs = db.scalars(query.with_for_update(skip_locked=True)).all()
    for job in jobs:
        _apply(db, job, action)
    trail.record(db, by, action.done, "jobs", f"{len(jobs)} {state}")
    return len(jobs)


def _apply(db: Session, job: Job, action: Action) -> None:
    (service.retry if action is Action.RETRY else service.cancel)(db, job)
