from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from sqlalchemy import select

from app.cases import removal
from app.cases.forms import Text
from app.cases.patients import patient_labelled
from app.cases.schemas import ErasureIn
from app.cases.tables import Case
from app.web.dependencies import Admin, Db
from app.web.rendering import render, see_other

router = APIRouter()


@router.get("/admin/patients")
def show_patient(request: Request, db: Db, label: Text = None) -> Response:
    patient = patient_labelled(db, label or "")
    cases = (
        db.scalars(select(Case).filter_by(patient_id=patient.id).order_by(Case.id)).all() if patient else []
    )
    return render(request, "cases/erase.html", label=label, patient=patient, cases=cases)


@router.post("/admin/patients/{patient_id}/erase")
def erase_patient(patient_id: int, form: Annotated[ErasureIn, Form()], by: Admin, db: Db) -> Response:
    shared = removal.erase_patient(db, patient_id, typed_label=form.label, by=by)
    kept = f" Slides that stay, because other cases or arrays use them: {shared}." if shared else ""
    return see_other("/admin/patients", notice=f"The patient was erased.{kept}")


@router.post("/admin/cases/{case_id}/erase")
def erase_binned_case(case_id: int, by: Admin, db: Db) -> Response:
    removal.erase_binned(db, case_id, by=by)
    return see_other("/cases?show=bin", notice="The case was erased.")
