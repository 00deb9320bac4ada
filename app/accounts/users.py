"""Creating and changing accounts."""

import re

from sqlalchemy import select

from acinus.errors import AcinusError
from app.accounts import passwords, throttle, tokens
from app.accounts.roles import Role
from app.accounts.tables import Purpose, User
from app.audit import trail
from app.db import Session
from app.errors import Conflict


def named(db: Session, username: str) -> User | None:
    return db.scalar(select(User).filter_by(username=username.strip().lower()))


def everyone(db: Session) -> list[User]:
    return list(db.scalars(select(User).order_by(User.disabled, User.username)))


def create(db: Session, username: str, *, name: str = "", role: Role, by: User | None) -> User:
    """An account that has no password yet."""
    username = username.strip().lower()
    if not re.fullmatch(r"[\w.@+'-]{1,200}", username):
        raise AcinusError("A username is one word or an email address, of at most 200 characters.")
    if named(db, username):
        raise Conflict("That username is taken.")
    user = User(username=username, name=name.strip() or username, role=role)
    db.add(user)
    db.flush()
    trail.record(db, by, "created", user.subject, role.value)
    return user


def change(
    db: Session, user: User, *, role: Role | None = None, disabled: bool | None = None, by: User | None
) -> None:
    admins = select(User).filter_by(role=Role.ADMIN, disabled=False).order_by(User.id).with_for_update()
    if db.scalars(admins).all() == [user] and (disabled or role not in (None, Role.ADMIN)):
        raise Conflict("This is the only admin. Make somebody else an admin first.")
    if role and role is not user.role:
        trail.record(db, by, "changed the role", user.subject, f"from {user.role} to {role}")
        user.role = role
    if disabled is not None and disabled != user.disabled:
        trail.record(db, by, "disabled" if disabled else "enabled", user.subject)
        user.disabled = disabled
    if user.disabled:
        tokens.revoke_all(db, user, *Purpose)


def rename(db: Session, user: User, name: str) -> None:
    user.name = name.strip() or user.username
    trail.record(db, user, "changed the name", user.subject)


def set_password(db: Session, user: User, password: str) -> None:
    """Also signs the user out everywhere, and ends a lock-out."""
    user.password_hash = passwords.hash_password(password)
    throttle.forgive(db, user.username)
    tokens.revoke_all(db, user, Purpose.SESSION, Purpose.INVITATION)
    trail.record(db, user, "set a password", user.subject)
