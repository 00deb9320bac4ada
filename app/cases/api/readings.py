from fastapi import APIRouter

from app.audit import trail
from app.cases import agreement, blind, readings
from app.cases.access import VisibleCase
from app.cases.schemas import LibraryIn, ReadingIn, ReadingOut, SignOffIn
from app.cases.tables import Reading
from app.web.dependencies import Db, Pathologist, Viewer

router = APIRouter(tags=["cases"])


@router.get("/cases/agreement")
def get_readers_agreement(db: Db) -> list[agreement.PairAgreement]:
    return agreement.between_readers(db)


@router.get("/cases/{case_id}/readings", response_model=list[ReadingOut])
def list_readings(case: VisibleCase, by: Viewer, db: Db) -> list[Reading]:
    blind.require_sighted(db, case, by)
    trail.record(db, by, "viewed", case.subject, "readings")
    return case.readings


@router.post("/cases/{case_id}/readings", status_code=201, response_model=ReadingOut)
def add_reading(case: VisibleCase, body: ReadingIn, by: Pathologist, db: Db) -> Reading:
    return readings.record(db, case, body, by=by, sign=body.sign_off)


@router.put("/cases/{case_id}/sign-off", status_code=204)
def sign_off_reading(case: VisibleCase, body: SignOffIn, by: Pathologist, db: Db) -> None:
    readings.sign_off(db, case, body.reading_id, by=by)


@router.put("/cases/{case_id}/library", status_code=204)
def join_or_leave_library(case: VisibleCase, body: LibraryIn, by: Pathologist, db: Db) -> None:
    readings.set_reference(db, case, body.is_reference, by=by)
