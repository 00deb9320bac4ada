import os
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST
from sqlalchemy.exc import DBAPIError

from app.jobs import broker, presence
from app.jobs.handlers import all_handlers
from app.jobs.tables import JobState
from app.operations import actions, metrics, status
from app.web.dependencies import Admin, CurrentLibrary, Db
from app.web.paging import PageNumber, paginate
from app.web.rendering import back, plural, render, see_other

router = APIRouter()


@router.get("/readyz")
def readiness(library: CurrentLibrary) -> Response:
    """Pages need the database and the data folder. Without the broker or workers, jobs merely wait."""
    try:
        with library.read() as db:
            checks = {"database": True, "workers": bool(presence.alive(db))}
    except DBAPIError:
        checks = {"database": False, "workers": False}
    checks |= {"data": os.access(library.folder, os.W_OK), "broker": broker.is_reachable(library.settings)}
    return JSONResponse(checks, 200 if checks["database"] and checks["data"] else 503)


@router.get("/metrics")
def prometheus_metrics(db: Db) -> Response:
    return Response(metrics.exposition(status.status(db)), media_type=CONTENT_TYPE_LATEST)


@router.get("/admin")
async def admin_home() -> Response:
    return see_other("/admin/jobs")


@router.get("/admin/jobs")
def jobs_page(request: Request, db: Db, state: JobState | None = None, page: PageNumber = 1) -> Response:
    return render(
        request,
        "operations/jobs.html",
        status=status.status(db),
        jobs=paginate(db, status.jobs(state), page, size=25),
        handlers=all_handlers(),
        state=state,
    )


@router.post("/admin/jobs/{action}")
def act_on_jobs(
    request: Request, action: actions.Action, state: Annotated[JobState, Form()], admin: Admin, db: Db
) -> Response:
    count = actions.act_on_all(db, action, state=state, by=admin)
    return back(request, notice=f"{plural(count, 'job')} {action.done}.")


@router.post("/admin/jobs/{job_id}/{action}")
def act_on_job(request: Request, job_id: int, action: actions.Action, admin: Admin, db: Db) -> Response:
    job = actions.act(db, job_id, action, by=admin)
    return back(request, notice=f"Job {job.id} is {job.state}.")
