from typing import Annotated

from fastapi import APIRouter, Form, Query, Request, Response

from acinus.retrieval.criteria import MORPHOLOGIC
from app.cases import agreement, blind, listing, readings, service
from app.cases.clinical import clinical_items
from app.cases.patients import own_patient
from app.cases.schemas import CasesIn
from app.web.dependencies import Db, Pathologist, Viewer
from app.web.rendering import render, see_other, templates

router = APIRouter()
templates.globals.update(
    eight_criteria=MORPHOLOGIC,
    clinical_items=clinical_items,
    show_words=listing.SHOW_WORDS,
    own_patient=own_patient,
)


@router.get("/cases")
def show_cases(
    request: Request, query: Annotated[listing.CaseQuery, Query()], by: Viewer, db: Db
) -> Response:
    found = listing.search(db, query, user=by)
    return render(
        request,
        "cases/list.html",
        found=found,
        query=query,
        filters=query.model_dump(mode="json", exclude_none=True, exclude={"page"}),
        hidden=blind.hidden_from(db, by, [case.id for case in found.items]),
        unread=by.can_edit and readings.next_unread(db, by),
    )


@router.post("/cases")
def add_cases(form: Annotated[CasesIn, Form()], by: Pathologist, db: Db) -> Response:
    added = service.add_images(db, form, by=by)
    known = sum(each.known for each in added)
    if len(added) == 1:
        notice = "This image was uploaded before, so no case was added. Here it is." if known else None
        return see_other(f"/cases/{added[0].case.id}", notice=notice)
    repeats = f" Uploaded before, and not added again: {known}." if known else ""
    return see_other("/cases", notice=f"Cases added: {len(added) - known}.{repeats}")


@router.get("/cases/agreement")
def show_agreement(request: Request, db: Db) -> Response:
    return render(request, "cases/agreement.html", pairs=agreement.between_readers(db))
