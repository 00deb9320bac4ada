from datetime import datetime
from enum import StrEnum
from typing import Literal

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, relationship

from app.accounts.roles import Role
from app.db import Base, Created, Id


class User(Base):
    """Never deleted, since readings and the audit trail name their authors."""

    __tablename__ = "users"

    id: Mapped[Id]
    username: Mapped[str] = mapped_column(unique=True)  # in lower case
    name: Mapped[str]
    role: Mapped[Role]
    password_hash: Mapped[str | None]
    oidc_subject: Mapped[str | None] = mapped_column(unique=True)
    disabled: Mapped[bool] = mapped_column(default=False)
    blind: Mapped[bool] = mapped_column(default=False)  # sees no suggestion or match before scoring
    created_at: Mapped[Created]

    def may(self, role: Role) -> bool:
        return list(Role).index(self.role) >= list(Role).index(role)

    @property
    def standing(self) -> Literal["active", "invited", "disabled"]:
        if self.disabled:
            return "disabled"
        return "active" if self.password_hash or self.oidc_subject else "invited"

    @property
    def subject(self) -> str:
        return f"user:{self.id}"

    @property
    def can_edit(self) -> bool:
        return self.may(Role.PATHOLOGIST)

    @property
    def is_admin(self) -> bool:
        return self.may(Role.ADMIN)


class Purpose(StrEnum):
    SESSION = "session"
    API = "api"
    INVITATION = "invitation"


class Token(Base):
    """A secret that was handed out, of which only the hash is kept."""

    __tablename__ = "tokens"

    id: Mapped[Id]
    purpose: Mapped[Purpose]
    sha256: Mapped[str] = mapped_column(unique=True)
    # The first admin's link has no user yet.
    user_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"), index=True)
    label: Mapped[str] = mapped_column(default="")
    created_at: Mapped[Created]
    used_at: Mapped[datetime | None]

    user: Mapped[User | None] = relationship(lazy="joined")


class SignInAttempt(Base):
    """A recent try that has not succeeded."""

    __tablename__ = "sign_in_attempts"

    id: Mapped[Id]
    username_sha256: Mapped[str] = mapped_column(index=True)  # people mistype passwords into this field
    address: Mapped[str] = mapped_column(index=True)
    at: Mapped[Created]
