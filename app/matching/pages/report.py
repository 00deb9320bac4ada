from fastapi import APIRouter, Request, Response

from app.audit import trail
from app.cases import blind
from app.cases.access import VisibleCase
from app.cases.tables import CaseState
from app.db import now
from app.matching import service
from app.matching.schemas import Search
from app.web.dependencies import Db, Viewer
from app.web.rendering import render

router = APIRouter()


@router.get("/cases/{case_id}/report")
def show_report(request: Request, case: VisibleCase, by: Viewer, db: Db) -> Response:
    blind.require_sighted(db, case, by)
    found = service.find(db, case, Search(), viewer=by) if case.state is CaseState.ANALYSED else None
    trail.record(db, by, "exported", case.subject, "report")
    return render(request, "cases/report.html", case=case, found=found, printed=now())
