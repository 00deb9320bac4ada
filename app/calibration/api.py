from typing import Annotated

from fastapi import APIRouter, Form

from app.calibration import past_scores, service
from app.calibration.schemas import (
    MarkerOut,
    PastScoresIn,
    PastScoresOut,
    ReportOut,
    RetrainIn,
    SettingsIn,
    ValidationIn,
)
from app.jobs.api import JobOut
from app.jobs.tables import Job
from app.web.dependencies import Admin, CurrentLibrary, Db

router = APIRouter(prefix="/admin/quickscore", tags=["quickscore"])


@router.get("/markers")
def list_markers(db: Db) -> list[MarkerOut]:
    return [service.describe(db, marker) for marker in service.markers(db)]


@router.put("/settings")
def change_settings(change: SettingsIn, admin: Admin, db: Db) -> MarkerOut:
    """Set when a marker's cores need review. Its undecided cores are scored again."""
    service.change_settings(db, change, by=admin)
    return service.describe(db, change.marker)


@router.put("/validation")
def set_validated(change: ValidationIn, admin: Admin, db: Db) -> MarkerOut:
    service.set_validated(db, change.marker, validated=change.validated, by=admin)
    return service.describe(db, change.marker)


@router.post("/retrain", status_code=202, response_model=JobOut)
def retrain(asked: RetrainIn, admin: Admin, db: Db) -> Job:
    """Train, evaluate and activate a model for one marker."""
    return service.retrain(db, asked.marker, asked.method, by=admin)


@router.get("/versions/{version_id}")
def get_report(version_id: int, db: Db) -> ReportOut:
    return service.report(db, service.find_version(db, version_id))


@router.post("/past-scores")
def import_past_scores(
    form: Annotated[PastScoresIn, Form(media_type="multipart/form-data")],
    admin: Admin,
    library: CurrentLibrary,
) -> PastScoresOut:
    """Preview a sheet of scores, or with `confirm` record them all or none."""
    return past_scores.load(library, form, by=admin)
