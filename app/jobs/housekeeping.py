"""Removing what has expired, even where nobody uses the feature again."""

from app.db import Session
from app.library import Library
from app.signals import Signal

INTERVAL_SECONDS = 3600

# Every worker sends it, so two may do so at once.
expiring: Signal[[Session], None] = Signal()


def remove_expired(library: Library) -> None:
    with library.write() as db:
        expiring.send(db)
