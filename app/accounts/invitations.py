"""One-time links with which people choose their own passwords. There is no default one."""

from sqlalchemy import select

from app.accounts import tokens, users
from app.accounts.roles import Role
from app.accounts.tables import Purpose, Token, User
from app.audit import trail
from app.db import Session
from app.errors import Conflict, NotFound


def _link(db: Session, user: User | None) -> str:
    return f"{db.library.settings.base_url}/setup/{tokens.issue(db, Purpose.INVITATION, user)}"


def _has_admin(db: Session) -> bool:
    return db.scalar(select(User.id).filter_by(role=Role.ADMIN).limit(1)) is not None


def first_admin_link(db: Session) -> str | None:
    return None if _has_admin(db) else _link(db, None)


def invite(db: Session, username: str, *, name: str = "", role: Role, by: User | None) -> str:
    return _link(db, users.create(db, username, name=name, role=role, by=by))


def reset(db: Session, user: User, *, by: User | None) -> str:
    """End the user's password, sessions and tokens, and return a link to start again."""
    if user.disabled:
        raise Conflict("This account is disabled, so a link would not work. Enable it first.")
    user.password_hash = user.oidc_subject = None
    tokens.revoke_all(db, user, *Purpose)
    trail.record(db, by, "reset", user.subject)
    return _link(db, user)


def find(db: Session, secret: str) -> Token:
    invitation = tokens.find(db, Purpose.INVITATION, secret)
    if invitation is None or (invitation.user is None and _has_admin(db)):
        raise NotFound("A link works once, within a week. Sign in, or ask an admin for a new one.")
    return invitation


def accept(db: Session, secret: str, *, username: str, name: str, password: str) -> User:
    user = find(db, secret).user
    if user is None:
        user = users.create(db, username, name=name, role=Role.ADMIN, by=None)
        tokens.revoke_all(db, None, Purpose.INVITATION)
    users.set_password(db, user, password)
    return user
