"""Writing and reading the audit trail."""

import re
from collections.abc import Collection
from datetime import datetime

from sqlalchemy import Select, func, select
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


def events(*, subject: str = "", username: str = "", action: str = "") -> Select[AuditEvent]:
    """Newest first. The subject may be "Case 12", as the page shows it. `action` is any part of one."""
    query = select(AuditEvent).options(joinedload(AuditEvent.user)).order_by(AuditEvent.id.desc())
    if subject := subject.strip():
        numbered = re.sub(r"[ :#]+(?=\d+$)", ":", subject.lower())
        query = query.where(AuditEvent.subject.in_([subject, numbered]))
    if username:
        query = query.where(AuditEvent.user_id.in_(select(User.id).filter_by(username=username)))
    if action := action.strip().lower():
        query = query.where(AuditEvent.action.contains(action, autoescape=True))
    return query


def last_times(db: Session, action: str, subjects: Collection[str]) -> dict[str, datetime]:
    """When `action` was last done to each of the subjects, if ever."""
    query = select(AuditEvent.subject, func.max(AuditEvent.at)).group_by(AuditEvent.subject)
    return dict(db.execute(query.where(AuditEvent.subject.in_(subjects), AuditEvent.action == action)).all())
