"""The limit on guessing passwords."""

import math
from datetime import timedelta

from sqlalchemy import delete, select

from app.accounts.tables import SignInAttempt
from app.accounts.tokens import digest
from app.db import Session, now
from app.errors import Throttled

WINDOW = timedelta(minutes=15)
MOST_FOR_A_USERNAME, MOST_FROM_AN_ADDRESS = 10, 100


def _key(username: str) -> str:
    return digest(username.strip().lower())


def count_attempt(db: Session, username: str, address: str) -> None:
    """Commit this before checking the password, or many tries at once would all get through."""
    db.execute(delete(SignInAttempt).where(SignInAttempt.at < now() - WINDOW))
    for same, most in (
        (SignInAttempt.username_sha256 == _key(username), MOST_FOR_A_USERNAME),
        (SignInAttempt.address == address, MOST_FROM_AN_ADDRESS),
    ):
        newest_first = select(SignInAttempt.at).where(same).order_by(SignInAttempt.at.desc())
        if blocking := db.scalar(newest_first.offset(most - 1).limit(1)):
            minutes = math.ceil((blocking + WINDOW - now()) / timedelta(minutes=1))
            wait = f"{minutes} minutes" if minutes > 1 else "a minute"
            raise Throttled(f"Too many wrong passwords. Try again in {wait}.")
    db.add(SignInAttempt(username_sha256=_key(username), address=address))


def forgive(db: Session, username: str) -> None:
    db.execute(delete(SignInAttempt).filter_by(username_sha256=_key(username)))
