"""Checking who somebody is, with a limit on guesses, and the cookie that remembers it."""

from datetime import timedelta

from fastapi import Request, Response
from sqlalchemy import delete, func, select

from acinus.errors import AcinusError
from app.accounts import passwords, tokens, users
from app.accounts.tables import Purpose, SignInAttempt, User
from app.audit import trail
from app.db import Session, now
from app.errors import Throttled
from app.library import Library
from app.settings import Settings
from app.web.rendering import see_other, set_cookie

WINDOW_MINUTES = 15
MOST_FOR_A_USERNAME, MOST_FROM_AN_ADDRESS = 10, 100


def cookie_name(settings: Settings) -> str:
    """Cookies ignore ports, so the demo needs a name of its own beside a real library."""
    return "acinus_demo" if settings.demo else "acinus_session"


def verify(request: Request, username: str, password: str) -> User:
    library: Library = request.app.state.library
    who = {"username_sha256": tokens.digest(username.strip().lower())}
    where = {"address": request.client.host if request.client else ""}
    # The try is counted before it is checked, or many at once would all get through.
    with library.write() as db:
        db.execute(delete(SignInAttempt).where(SignInAttempt.at < now() - timedelta(minutes=WINDOW_MINUTES)))
        for match, most in ((who, MOST_FOR_A_USERNAME), (where, MOST_FROM_AN_ADDRESS)):
            if db.execute(select(func.count(SignInAttempt.id)).filter_by(**match)).scalar_one() >= most:
                raise Throttled(f"Too many wrong passwords. Try again in {WINDOW_MINUTES} minutes.")
        db.add(SignInAttempt(**who, **where))
        user = users.named(db, username)
    if not passwords.matches(user.password_hash if user else None, password) or user is None or user.disabled:
        raise AcinusError("The username or the password is wrong.")
    with library.write() as db:
        db.execute(delete(SignInAttempt).filter_by(**who))
    return user


def start_session(
    request: Request, db: Session, user: User, *, to: str = "/", notice: str | None = None
) -> Response:
    """Sign `user` in and send them on to a page of ours."""
    response = see_other(to, notice=notice)
    set_cookie(request, response, cookie_name(db.library.settings), tokens.issue(db, Purpose.SESSION, user))
    trail.record(db, user, "signed in", f"user:{user.id}")
    return response


def end_session(request: Request, db: Session) -> Response:
    name = cookie_name(db.library.settings)
    if session := tokens.find(db, Purpose.SESSION, request.cookies.get(name, "")):
        db.delete(session)
    response = see_other("/login")
    response.delete_cookie(name)
    response.headers["Clear-Site-Data"] = '"cache"'  # tiles and thumbnails
    return response
