from datetime import datetime

from fastapi import APIRouter

from app.audit import trail
from app.audit.tables import AuditEvent
from app.web.dependencies import Db
from app.web.paging import Page, PageNumber, paginate
from app.web.schemas import Listing, Output

router = APIRouter(tags=["audit"])


class EventOut(Output):
    id: int
    at: datetime
    user_id: int | None
    action: str
    subject: str
    detail: str


@router.get("/admin/audit", response_model=Listing[EventOut])
def list_events(
    db: Db, subject: str = "", username: str = "", action: str = "", page: PageNumber = 1
) -> Page[AuditEvent]:
    return paginate(db, trail.events(subject=subject, username=username, action=action), page, size=500)
