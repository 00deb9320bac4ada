from fastapi import APIRouter, Request, Response

from app.accounts import users
from app.audit import trail
from app.web.dependencies import Db
from app.web.paging import PageNumber, paginate
from app.web.rendering import render

router = APIRouter()


@router.get("/admin/audit")
def audit_page(
    request: Request, db: Db, subject: str = "", username: str = "", page: PageNumber = 1
) -> Response:
    return render(
        request,
        "audit/trail.html",
        events=paginate(db, trail.events(subject=subject, username=username), page),
        people={"": "Anybody"} | {user.username: user.name for user in users.everyone(db)},
        subject=subject,
        username=username,
    )
