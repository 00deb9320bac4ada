from typing import Annotated, Literal

from fastapi import APIRouter, Form, Request, Response
from pydantic import Field, model_validator

from app.audit import trail
from app.cases import analysis, blind, readings, regions, removal, service
from app.cases.access import VisibleCase
from app.cases.forms import CaseEdit, Clinical
from app.cases.schemas import BoxIn, MethodIn
from app.cases.tables import CaseState
from app.jobs import service as jobs
from app.slides import surveys
from app.web.dependencies import Db, Pathologist, Viewer
from app.web.rendering import render, see_other

router = APIRouter()
Tab = Literal["matches", "readings", "regions", "details"]


class EditForm(CaseEdit):
    """The laboratory's own fields come as two lists, and a row without a value is dropped."""

    field_name: list[str] = Field([], max_length=200)
    field_value: list[str] = Field([], max_length=200)

    @model_validator(mode="after")
    def _pair_fields(self) -> "EditForm":
        pairs = [
            (name, value) for name, value in zip(self.field_name, self.field_value, strict=True) if value
        ]
        if not all(name for name, _ in pairs) or len(dict(pairs)) < len(pairs):
            raise ValueError("Each of your own fields needs a name that no other has.")
        self.other_data = Clinical(other_data=dict(pairs)).other_data
        return self


@router.get("/cases/{case_id:int}")
def show_case(request: Request, case: VisibleCase, by: Viewer, db: Db, tab: Tab | None = None) -> Response:
    trail.record(db, by, "viewed", case.subject)
    hidden = blind.hides(db, case, by)
    latest = [] if hidden else readings.latest_by_reader(case.readings)
    if latest and case.reference_reading and case.reference_reading not in latest:
        latest.insert(0, case.reference_reading)
    whole = case.state is CaseState.WHOLE_SLIDE
    return render(
        request,
        "cases/case.html",
        case=case,
        tab=tab or ("regions" if whole else "matches"),
        blind=hidden,
        latest=latest,
        disputed=readings.disputed(latest),
        job=jobs.latest(db, case.subject, kind=analysis.ANALYSE),
        survey=surveys.progress(db, case.slide_id) if whole else None,
        proposals=regions.proposals(db, case) if whole else [],
        parts=regions.parts_of(db, case),
        to_sign_off=latest and by.can_edit and readings.next_to_sign_off(db, by, after=case.id),
    )


@router.post("/cases/{case_id}/edit")
def edit_case(case: VisibleCase, form: Annotated[EditForm, Form()], by: Pathologist, db: Db) -> Response:
    service.edit(db, case, form, by=by)
    return see_other(f"/cases/{case.id}?tab=details", notice="Saved.")


@router.post("/cases/{case_id}/analysis")
def analyse_again(case: VisibleCase, form: Annotated[MethodIn, Form()], by: Pathologist, db: Db) -> Response:
    analysis.analyse_again(db, case, classical=form.classical, by=by)
    return see_other(f"/cases/{case.id}")


@router.post("/cases/{case_id}/regions")
def add_region(case: VisibleCase, form: Annotated[BoxIn, Form()], by: Pathologist, db: Db) -> Response:
    return see_other(f"/cases/{regions.add_region(db, case, form.box, by=by).id}")


@router.post("/cases/{case_id}/bin")
def move_to_bin(case: VisibleCase, by: Pathologist, db: Db) -> Response:
    removal.move_to_bin(db, case, by=by)
    return see_other("/cases", notice="The case is in the bin, from where it can be restored.")


@router.post("/cases/{case_id}/restore")
def restore(case_id: int, by: Pathologist, db: Db) -> Response:
    return see_other(f"/cases/{removal.restore(db, case_id, by=by).id}", notice="Restored.")
