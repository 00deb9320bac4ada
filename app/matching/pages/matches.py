from typing import Annotated, Any

from fastapi import APIRouter, Form, Query, Request, Response

from acinus.retrieval.criteria import CRITERIA
from app.accounts.tables import User
from app.cases.access import VisibleCase, find_case
from app.cases.blind import Hidden
from app.cases.tables import Case
from app.db import Session
from app.matching import feedback, regions, service
from app.matching.schemas import MOST_MATCHES, FeedbackIn, Search
from app.web.dependencies import Db, Pathologist, Viewer
from app.web.rendering import back, render, templates

router = APIRouter(prefix="/cases/{case_id}/matches")
templates.globals.update(search_fields=set(Search.model_fields))  # a case's page hands these on to its panel
Wanted = Annotated[Search, Query()]


def _results(db: Session, case: Case, wanted: Search, user: User) -> dict[str, Any]:
    context: dict[str, Any] = {"case": case, "wanted": wanted, "found": None, "hidden": False, "job": None}
    context["region"] = wanted.region and regions.find(db, case, wanted.region)
    try:
        context["found"] = service.find(db, case, wanted, viewer=user)
    except Hidden:
        context["hidden"] = True
    except service.NotDescribed:
        context["job"] = wanted.region and regions.job_of(db, wanted.region)
    return context


@router.get("")
def panel(request: Request, case: VisibleCase, wanted: Wanted, user: Viewer, db: Db) -> Response:
    drawn = regions.of(db, case)
    if wanted.region not in [region.id for region in drawn]:  # an address can outlive its region
        wanted.region = None
    context = _results(db, case, wanted, user)
    return render(
        request, "matching/panel.html", regions=drawn, criteria=CRITERIA, most=MOST_MATCHES, **context
    )


@router.get("/results")
def results(request: Request, case: VisibleCase, wanted: Wanted, user: Viewer, db: Db) -> Response:
    return render(request, "matching/results.html", **_results(db, case, wanted, user))


@router.get("/{match_id}")
def side_by_side(
    request: Request, case: VisibleCase, match_id: int, wanted: Wanted, user: Viewer, db: Db
) -> Response:
    match = service.compare(db, case, match_id, wanted.region, viewer=user)
    context = _results(db, case, wanted, user)
    return render(request, "matching/compare.html", match=match, other=find_case(db, match_id), **context)


@router.post("/{match_id}/feedback")
def judge(
    request: Request,
    case: VisibleCase,
    match_id: int,
    verdict: Annotated[FeedbackIn, Form()],
    user: Pathologist,
    db: Db,
) -> Response:
    feedback.give(db, case, match_id, better=verdict.better, region_id=verdict.region, by=user)
    return back(request, notice="Noted. It reorders your matches of this case, and enters the next training.")
