"""Sessions, API tokens and invitation links."""

import hashlib
import secrets
from contextlib import suppress
from datetime import timedelta

from sqlalchemy import delete, select, update
from sqlalchemy.exc import OperationalError

from app.accounts.tables import Purpose, Token, User
from app.audit import trail
from app.db import Session, now
from app.errors import NotFound
from app.library import Library

LIFETIME = {Purpose.SESSION: timedelta(hours=24), Purpose.INVITATION: timedelta(days=7)}


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def issue(db: Session, purpose: Purpose, user: User | None, *, label: str = "") -> str:
    """A new secret, which can never be shown again."""
    if lifetime := LIFETIME.get(purpose):
        db.execute(delete(Token).where(Token.purpose == purpose, Token.created_at < now() - lifetime))
    secret = secrets.token_urlsafe(32)
    db.add(Token(purpose=purpose, sha256=digest(secret), user_id=user and user.id, label=label))
    db.flush()
    if purpose is Purpose.API and user:
        trail.record(db, user, "created a token", user.subject)
    return secret


def find(db: Session, purpose: Purpose, secret: str) -> Token | None:
    """The token, if it is still good."""
    token = db.scalar(select(Token).filter_by(purpose=purpose, sha256=digest(secret)))
    if token is None or (token.user and token.user.disabled):
        return None
    if purpose in LIFETIME and now() - token.created_at > LIFETIME[purpose]:
        return None
    idle = timedelta(minutes=db.library.settings.idle_minutes)
    if purpose is Purpose.SESSION and now() - (token.used_at or token.created_at) > idle:
        return None
    return token


def bearer(library: Library, purpose: Purpose, secret: str, *, active: bool) -> User | None:
    """Whose token this is. An `active` use puts off the idle time-out."""
    with library.read() as db:
        token = find(db, purpose, secret)
    if token and active and (token.used_at is None or now() - token.used_at > timedelta(seconds=30)):
        with suppress(OperationalError), library.write() as db:  # reading goes on when the disk is full
            db.execute(update(Token).filter_by(id=token.id).values(used_at=now()))
    return token.user if token else None


def api_tokens(db: Session, user: User) -> list[Token]:
    return list(db.scalars(select(Token).filter_by(purpose=Purpose.API, user_id=user.id).order_by(Token.id)))


def revoke_api_token(db: Session, user: User, token_id: int) -> None:
    token = db.find(Token, token_id, what="token")
    if token.user_id != user.id or token.purpose is not Purpose.API:
        raise NotFound("There is no such token.")
    db.delete(token)
    trail.record(db, user, "revoked a token", user.subject)


def revoke_all(db: Session, user: User | None, *purposes: Purpose) -> None:
    db.execute(delete(Token).filter_by(user_id=user and user.id).where(Token.purpose.in_(purposes)))
