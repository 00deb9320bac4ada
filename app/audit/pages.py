from fastapi import APIRouter, Request, Response

from app.accounts import users
from app.audit import trail
from app.web.dependencies import Db
from app.web.paging import PageNumber, paginate
from app.web.rendering import render

router = APIRouter()


@router.get("/admin/audit")
def audit_page(
    request: Request, db: Db, subject: str = "", username: str = "", action: str = "", page: PageNumber = 1
) -> Response:
    wanted = {"subject": subject, "username": username, "action": action}
    everyone = users.everyone(db)
    return render(
        request,
        "audit/trail.html",
        events=paginate(db, trail.events(**wanted), page),
        people={"": "Anybody"} | {user.username: user.name for user in everyone},
        names={user.subject: user.name for user in everyone},
        wanted=wanted,
    )
