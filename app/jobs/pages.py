from datetime import timedelta

from fastapi import APIRouter, Request, Response

from app.db import now
from app.jobs import presence
from app.jobs.tables import Job, JobState
from app.web.dependencies import Db
from app.web.rendering import refresh, render

router = APIRouter()


@router.get("/jobs/{job_id}/progress")
def job_progress(request: Request, job_id: int, db: Db) -> Response:
    job = db.find(Job, job_id, what="job")
    if not job.is_open:
        return refresh()
    # Workers take some seconds to start, and a command runs its own jobs.
    overdue = job.state is JobState.QUEUED and now() - job.due_at > timedelta(
        seconds=presence.INTERVAL_SECONDS
    )
    return render(request, "jobs/progress.html", job=job, unattended=overdue and not presence.alive(db))
