"""What an admin can do to a job."""

from enum import StrEnum

from app.accounts.tables import User
from app.audit import trail
from app.db import Session
from app.jobs import service
from app.jobs.tables import Job


class Action(StrEnum):
    RETRY = "retry"
    CANCEL = "cancel"


def act(db: Session, job_id: int, action: Action, *, by: User) -> Job:
    job = db.find(Job, job_id, what="job", lock=True)
    (service.retry if action is Action.RETRY else service.cancel)(db, job)
    trail.record(db, by, "changed", f"job:{job.id}", action.value)
    return job
