from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from app.errors import NotFound
from app.jobs import service as jobs
from app.learning import versions
from app.matching import readiness, retraining
from app.matching.index import KIND, read_ahead
from app.matching.schemas import TrainingIn
from app.web.dependencies import Admin, Db
from app.web.rendering import render, see_other

PAGE = "/admin/retrieval"
router = APIRouter(prefix=PAGE)


@router.get("")
def overview(request: Request, db: Db, version: int | None = None) -> Response:
    """The evaluation of the version asked for, or else of the newest."""
    history = versions.history(db, KIND)
    shown = next((each for each in history if version in (None, each.id)), None)
    if version is not None and shown is None:
        raise NotFound("There is no such version.")
    read_ahead(db.library)  # this page is loaded again whenever training ends, or another version is chosen
    return render(
        request,
        "matching/admin.html",
        ready=readiness.of(db),
        job=jobs.latest(db, retraining.SUBJECT),
        methods=retraining.METHOD_WORDS,
        history=history,
        shown=shown,
        active=versions.active(db, KIND),
    )


@router.post("/train")
def retrain(wanted: Annotated[TrainingIn, Form()], admin: Admin, db: Db) -> Response:
    retraining.request(db, wanted.method, by=admin)
    return see_other(PAGE)


@router.post("/describe")
def describe_lacking(admin: Admin, db: Db) -> Response:
    count = readiness.describe_lacking(db, by=admin)
    return see_other(PAGE, notice=f"Cases queued: {count:,}. Retrain when they are done.")
