"""Checking who somebody is, and the cookie that remembers it."""

from fastapi import Request, Response

from acinus.errors import AcinusError
from app.accounts import passwords, throttle, tokens, users
from app.accounts.tables import Purpose, User
from app.audit import trail
from app.db import Session
from app.library import Library
from app.settings import Settings
from app.web.rendering import see_other, set_cookie


def cookie_name(settings: Settings) -> str:
    """Cookies ignore ports, so the demo needs a name of its own beside a real library."""
    return "acinus_demo" if settings.demo else "acinus_session"


def verify(
    request: Request, username: str, password: str, *, refusal: str = "The username or the password is wrong."
) -> User:
    library: Library = request.app.state.library
    address = request.client.host if request.client else ""
    with library.write() as db:
        throttle.count_attempt(db, username, address)
        user = users.named(db, username)
    is_right = passwords.matches(user.password_hash if user else None, password)
    with library.write() as db:
        if user and is_right and not user.disabled:
            throttle.forgive(db, username)
            return user
        # An unknown username is left out: people type their password there by mistake.
        subject = user.subject if user else "unknown username"
        trail.record(db, None, "failed to sign in", subject, f"from {address}")
    raise AcinusError("This account is disabled. An admin can enable it again." if is_right else refusal)


def start_session(
    request: Request, db: Session, user: User, *, to: str = "/", notice: str | None = None
) -> Response:
    """Sign `user` in and send them on to a page of ours."""
    response = see_other(to, notice=notice)
    set_cookie(request, response, cookie_name(db.library.settings), tokens.issue(db, Purpose.SESSION, user))
    trail.record(db, user, "signed in", user.subject)
    return response


def end_session(request: Request, db: Session) -> Response:
    name = cookie_name(db.library.settings)
    if session := tokens.find(db, Purpose.SESSION, request.cookies.get(name, "")):
        db.delete(session)
    response = see_other("/login")
    response.delete_cookie(name)
    response.headers["Clear-Site-Data"] = '"cache"'  # tiles and thumbnails
    return response
