"""Patients, agreement and the printable report."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from app.audit import trail
from app.db import now
from app.tma import agreement, blinding, patients
from app.tma.access import VisibleArray
from app.tma.forms import RollupChoice
from app.tma.picture import Picture
from app.tma.scorer import scorer_for
from app.tma.standing import standing_of
from app.tma.tables import TissueArray
from app.web.dependencies import Db, Pathologist, Viewer
from app.web.rendering import back, render

router = APIRouter(prefix="/tma/{array_id}")


@router.get("/patients")
def show_patients(request: Request, array: VisibleArray, by: Viewer, db: Db) -> Response:
    standing = standing_of(db, array)
    hidden = blinding.conceal(db, standing.outcomes, by)
    trail.record(db, by, "viewed", array.subject)
    rows = patients.by_patient(standing, hidden=hidden)
    return render(request, "tma/patients.html", array=array, standing=standing, rows=rows, hidden=hidden)


@router.post("/rollup")
def choose_rollup(
    request: Request, array: VisibleArray, form: Annotated[RollupChoice, Form()], by: Pathologist, db: Db
) -> Response:
    patients.choose_method(db, array, form.method, by=by)
    return back(request)


@router.get("/agreement")
def show_agreement(request: Request, array: VisibleArray, by: Viewer, db: Db) -> Response:
    standing = standing_of(db, array)
    return render(
        request,
        "tma/agreement.html",
        array=array,
        here=agreement.compare(db, TissueArray.id == array.id),
        everywhere=agreement.compare(db, TissueArray.marker == array.marker),
        to_reread=len(standing.second_queue(by)),
        disputed=[outcome.core for outcome in standing.outcomes if outcome.readers_disagree],
    )


@router.get("/report")
def show_report(request: Request, array: VisibleArray, by: Viewer, db: Db) -> Response:
    standing = standing_of(db, array)
    hidden = blinding.conceal(db, standing.outcomes, by)
    trail.record(db, by, "exported", array.subject, "report")
    return render(
        request,
        "tma/report.html",
        array=array,
        standing=standing,
        hidden=hidden,
        scorer=scorer_for(db, array.marker),
        picture=Picture(array, [outcome.core for outcome in standing.outcomes])
        if standing.outcomes
        else None,
        rows=patients.by_patient(standing, hidden=hidden),
        comparisons=agreement.compare(db, TissueArray.id == array.id),
        printed_at=now(),
    )
