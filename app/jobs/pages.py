from fastapi import APIRouter, Request, Response

from app.jobs.tables import Job
from app.web.dependencies import Db
from app.web.rendering import refresh, render

router = APIRouter()


@router.get("/jobs/{job_id}/progress")
def job_progress(request: Request, job_id: int, db: Db) -> Response:
    job = db.find(Job, job_id, what="job")
    return render(request, "jobs/progress.html", job=job) if job.is_open else refresh()
