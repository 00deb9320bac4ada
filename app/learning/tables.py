from typing import Any

from sqlalchemy import ForeignKey, Index, text
from sqlalchemy.orm import Mapped, mapped_column, relationship

from app.accounts.tables import User
from app.db import Base, Created, Id


class ModelVersion(Base):
    __tablename__ = "model_versions"
    __table_args__ = (
        Index(
            None, "kind", "scope", unique=True, sqlite_where=text("active"), postgresql_where=text("active")
        ),
    )

    id: Mapped[Id]
    kind: Mapped[str]  # such as "retrieval"
    scope: Mapped[str] = mapped_column(default="")  # such as the marker
    file: Mapped[str] = mapped_column(ForeignKey("stored_files.name"))
    summary: Mapped[str]
    evaluation: Mapped[dict[str, Any]]
    active: Mapped[bool] = mapped_column(default=False)
    trained_by_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))
    created_at: Mapped[Created]

    trained_by: Mapped[User | None] = relationship()
