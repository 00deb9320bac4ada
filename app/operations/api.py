from fastapi import APIRouter

from app.jobs.api import JobOut
from app.jobs.tables import Job, JobState
from app.operations import actions, status
from app.web.dependencies import Admin, Db
from app.web.paging import Page, PageNumber, paginate
from app.web.schemas import Listing

router = APIRouter(prefix="/admin", tags=["operations"])


@router.get("/status")
def get_status(db: Db) -> status.Status:
    return status.status(db)


@router.get("/jobs", response_model=Listing[JobOut])
def list_jobs(db: Db, state: JobState | None = None, page: PageNumber = 1) -> Page[Job]:
    return paginate(db, status.jobs(state), page)


@router.post("/jobs/{action}")
def act_on_jobs(action: actions.Action, state: JobState, admin: Admin, db: Db) -> int:
    """Retry or cancel every job in `state`, but for those that open uploads. Gives their number."""
    return actions.act_on_all(db, action, state=state, by=admin)


@router.post("/jobs/{job_id}/{action}", response_model=JobOut)
def act_on_job(job_id: int, action: actions.Action, admin: Admin, db: Db) -> Job:
    return actions.act(db, job_id, action, by=admin)
