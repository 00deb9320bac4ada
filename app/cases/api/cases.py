from collections.abc import Sequence
from typing import Annotated

from fastapi import APIRouter, Query, Response

from acinus.sheets.write import MEDIA_TYPES, to_bytes
from app.accounts.tables import User
from app.audit import trail
from app.cases import analysis, blind, export, listing, removal, service
from app.cases.access import VisibleCase
from app.cases.forms import CaseEdit, Text
from app.cases.patients import patient_labelled
from app.cases.schemas import (
    AddedOut,
    CaseOut,
    CasesIn,
    CasesOut,
    ErasureIn,
    ErasureOut,
    ExportQuery,
    MethodIn,
    PatientOut,
)
from app.cases.tables import Case
from app.db import Session
from app.web.dependencies import Admin, Db, Pathologist, Viewer
from app.web.rendering import download

router = APIRouter(tags=["cases"])


def as_seen(db: Session, cases: Sequence[Case], user: User) -> list[CaseOut]:
    hidden = blind.hidden_from(db, user, [case.id for case in cases])
    shown = map(CaseOut.model_validate, cases)
    return [case.model_copy(update={"shown_reading": None}) if case.id in hidden else case for case in shown]


@router.get("/cases")
def list_cases(query: Annotated[listing.CaseQuery, Query()], by: Viewer, db: Db) -> CasesOut:
    found = listing.search(db, query, user=by)
    return CasesOut(items=as_seen(db, found.items, by), page=found.page, total=found.total, more=found.more)


@router.post("/cases", status_code=201)
def add_cases(body: CasesIn, by: Pathologist, db: Db) -> list[AddedOut]:
    added = service.add_images(db, body, by=by)
    cases = as_seen(db, [each.case for each in added], by)
    return [AddedOut(case=case, known=each.known) for case, each in zip(cases, added, strict=True)]


@router.get("/cases/export", responses={200: {"content": {kind: {} for kind in MEDIA_TYPES.values()}}})
def export_cases(query: Annotated[ExportQuery, Query()], by: Viewer, db: Db) -> Response:
    content = to_bytes(*export.sheet(db, listing.matching(db, query, user=by), by=by), kind=query.format)
    return download(content, filename=f"cases.{query.format}", media_type=MEDIA_TYPES[query.format])


@router.get("/cases/{case_id:int}")
def get_case(case: VisibleCase, by: Viewer, db: Db) -> CaseOut:
    trail.record(db, by, "viewed", case.subject)
    return as_seen(db, [case], by)[0]


@router.put("/cases/{case_id:int}")
def edit_case(case: VisibleCase, body: CaseEdit, by: Pathologist, db: Db) -> CaseOut:
    """Replaces the ids and all clinical data. A stale `version` gets 409."""
    service.edit(db, case, body, by=by)
    return as_seen(db, [case], by)[0]


@router.delete("/cases/{case_id:int}", status_code=204)
def move_case_to_bin(case: VisibleCase, by: Pathologist, db: Db) -> None:
    removal.move_to_bin(db, case, by=by)


@router.post("/cases/{case_id}/restore", status_code=204)
def restore_case(case_id: int, by: Pathologist, db: Db) -> None:
    removal.restore(db, case_id, by=by)


@router.post("/cases/{case_id}/analysis", status_code=202)
def analyse_case_again(case: VisibleCase, body: MethodIn, by: Pathologist, db: Db) -> CaseOut:
    analysis.analyse_again(db, case, classical=body.classical, by=by)
    return as_seen(db, [case], by)[0]


@router.delete("/admin/cases/{case_id}", status_code=204)
def erase_binned_case(case_id: int, by: Admin, db: Db) -> None:
    removal.erase_binned(db, case_id, by=by)


@router.get("/admin/patients")
def find_patient(db: Db, label: Text = None) -> list[PatientOut]:
    patient = patient_labelled(db, label or "")
    return [PatientOut.model_validate(patient)] if patient else []


@router.post("/admin/patients/{patient_id}/erase")
def erase_patient(patient_id: int, body: ErasureIn, by: Admin, db: Db) -> ErasureOut:
    return ErasureOut(shared_slides=removal.erase_patient(db, patient_id, typed_label=body.label, by=by))
