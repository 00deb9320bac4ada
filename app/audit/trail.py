"""Writing and reading the audit trail."""

from sqlalchemy import Select, select
from sqlalchemy.orm import joinedload

from app.accounts.tables import User
from app.audit.tables import AuditEvent
from app.db import Session


def record(db: Session, by: User | None, action: str, subject: str, detail: str = "") -> None:
    """Note, for example, that `by` "viewed" "case:12". No argument may hold patient data."""
    event = AuditEvent(user_id=by and by.id, action=action, subject=subject, detail=detail)
    if db.writable:
        db.add(event)
        return

    def write() -> None:
        with db.library.write() as writer:
            writer.add(event)

    db.after_commit(write)


def events(*, subject: str = "", username: str = "") -> Select[AuditEvent]:
    """Newest first."""
    query = select(AuditEvent).options(joinedload(AuditEvent.user)).order_by(AuditEvent.id.desc())
    if subject:
        query = query.where(AuditEvent.subject == subject.strip().lower())
    if username:
        query = query.where(AuditEvent.user_id.in_(select(User.id).filter_by(username=username)))
    return query
