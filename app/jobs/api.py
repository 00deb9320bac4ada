from datetime import datetime

from fastapi import APIRouter

from app.jobs.tables import Job, JobState, Queue
from app.web.dependencies import Db
from app.web.schemas import Output

router = APIRouter(tags=["jobs"])


class JobOut(Output):
    id: int
    kind: str
    subject: str
    queue: Queue
    state: JobState
    attempts: int
    progress: float | None
    message: str
    created_at: datetime
    ended_at: datetime | None


@router.get("/jobs/{job_id}", response_model=JobOut)
def get_job(job_id: int, db: Db) -> Job:
    return db.find(Job, job_id, what="job")
