"""Writing to the audit trail."""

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
