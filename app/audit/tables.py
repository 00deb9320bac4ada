from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, relationship

from app.accounts.tables import User
from app.db import Base, Created, Id


class AuditEvent(Base):
    """It names rows by number alone, so that it can outlive an erased patient."""

    __tablename__ = "audit_events"

    id: Mapped[Id]
    at: Mapped[Created]
    user_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"), index=True)  # none: a local command
    action: Mapped[str]
    subject: Mapped[str] = mapped_column(index=True)
    detail: Mapped[str] = mapped_column(default="")

    user: Mapped[User | None] = relationship()
