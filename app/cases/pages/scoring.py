from collections import ChainMap
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from acinus.retrieval.criteria import Gleason
from app.audit import trail
from app.cases import readings, signals
from app.cases.access import VisibleCase
from app.cases.schemas import LibraryIn, ReadingIn, SignOffIn
from app.web.dependencies import Db, Pathologist
from app.web.rendering import render, see_other

router = APIRouter()
COMMON_GRADES = [Gleason.parse(text) for text in ("benign", "3+3", "3+4", "4+3", "4+4", "4+5", "5+4", "5+5")]


class ReadingForm(ReadingIn):
    go_on: bool = False


@router.get("/cases/{case_id}/score")
def show_scoring_form(request: Request, case: VisibleCase, by: Pathologist, db: Db) -> Response:
    trail.record(db, by, "viewed", case.subject)
    return render(
        request,
        "cases/score.html",
        case=case,
        own=next((reading for reading in reversed(case.readings) if reading.reader_id == by.id), None),
        suggestions=ChainMap(*signals.suggesting.send(db, case, by)),
        following=readings.next_unread(db, by, after=case.id),
        grades=COMMON_GRADES,
    )


@router.post("/cases/{case_id}/readings")
def submit_reading(
    case: VisibleCase, form: Annotated[ReadingForm, Form()], by: Pathologist, db: Db
) -> Response:
    reading = readings.record(db, case, form, by=by, sign=form.sign_off)
    signed = case.reference_reading_id == reading.id
    if form.sign_off and not signed:
        notice = "Saved, but not signed off: another reader disagrees. Compare, then sign one off."
        return see_other(f"/cases/{case.id}?tab=readings", notice=notice)
    notice = "Saved and signed off." if signed else "Saved."
    if not form.go_on:
        return see_other(f"/cases/{case.id}", notice=notice)
    if following := readings.next_unread(db, by, after=case.id):
        return see_other(f"/cases/{following.id}/score", notice=notice)
    return see_other("/cases", notice=f"{notice} No case is left to read.")


@router.post("/cases/{case_id}/sign-off")
def sign_off(case: VisibleCase, form: Annotated[SignOffIn, Form()], by: Pathologist, db: Db) -> Response:
    readings.sign_off(db, case, form.reading_id, by=by)
    return see_other(f"/cases/{case.id}?tab=readings", notice="Signed off.")


@router.post("/cases/{case_id}/library")
def join_or_leave(case: VisibleCase, form: Annotated[LibraryIn, Form()], by: Pathologist, db: Db) -> Response:
    readings.set_reference(db, case, form.is_reference, by=by)
    return see_other(f"/cases/{case.id}?tab=readings")
