"""Blind mode, and remembering who has seen a case's suggestions."""

from collections.abc import Collection
from contextlib import suppress

from sqlalchemy import select
from sqlalchemy.exc import IntegrityError

from app.accounts.tables import User
from app.cases.tables import Case, Reading, SuggestionView
from app.db import Session
from app.errors import Forbidden


class Hidden(Forbidden):
    pass


def is_on(user: User) -> bool:
    """A viewer can never score, so would never see anything."""
    return user.blind and user.can_edit


def hidden_from(db: Session, user: User, case_ids: Collection[int]) -> set[int]:
    """Those of the cases whose matches, suggestions and readings blind mode keeps from `user`."""
    if not is_on(user):
        return set()
    read = select(Reading.case_id).where(Reading.case_id.in_(case_ids), Reading.reader_id == user.id)
    return set(case_ids) - set(db.scalars(read))


def hides(db: Session, case: Case, user: User) -> bool:
    return bool(hidden_from(db, user, [case.id]))


def require_sighted(db: Session, case: Case, user: User) -> None:
    if hides(db, case, user):
        raise Hidden("Blind mode hides this until you have scored the case.")


def saw_suggestion(db: Session, case: Case, user: User) -> bool:
    return db.get(SuggestionView, (case.id, user.id)) is not None


def note_suggestions_seen(db: Session, case_ids: Collection[int], user: User) -> None:
    """Remember that `user` had a hint of these cases' scores, for the readings that they make afterwards."""
    seen = select(SuggestionView.case_id).filter_by(user_id=user.id)
    unseen = select(Case.id).where(Case.id.in_(case_ids), ~seen.filter_by(case_id=Case.id).exists())

    def write() -> None:
        # Another tab may have been quicker, or the case erased.
        with suppress(IntegrityError), db.library.write() as writer:
            writer.add_all(
                SuggestionView(case_id=each, user_id=user.id) for each in writer.scalars(unseen).all()
            )

    if user.can_edit and db.scalar(unseen.limit(1)):
        db.after_commit(write)
