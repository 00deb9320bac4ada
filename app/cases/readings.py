"""Readings, sign-off, and the reference library."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from itertools import combinations

from sqlalchemy import ColumnElement, exists, select
from sqlalchemy.exc import IntegrityError

from acinus.errors import AcinusError
from acinus.retrieval.criteria import KEYS
from app.accounts.tables import User
from app.audit import trail
from app.cases import changes
from app.cases.forms import Findings
from app.cases.search_text import refresh_search_text
from app.cases.tables import Case, CaseState, Reading, SuggestionView
from app.db import Session, now
from app.errors import Forbidden, NotFound


def record(db: Session, case: Case, findings: Findings, *, by: User, sign: bool = False) -> Reading:
    """Add a reading. With `sign`, it also becomes the reference, unless another reader disagrees with it."""
    saw_suggestion = _saw_suggestion(db, case, by)
    reading = add(
        db, case, findings, reader_name=by.name, reader_id=by.id, saw_suggestion=saw_suggestion, by=by
    )
    if sign and not case.readers_disagree:
        sign_off(db, case, reading.id, by=by)
    return reading


def add(
    db: Session,
    case: Case,
    findings: Findings,
    *,
    reader_name: str,
    reader_id: int | None = None,
    saw_suggestion: bool | None = None,
    by: User | None,
) -> Reading:
    values = {name: getattr(findings, name) for name in Findings.model_fields}
    reading = Reading(**values, reader_id=reader_id, reader_name=reader_name, saw_suggestion=saw_suggestion)
    case.readings.append(reading)
    db.flush()
    _summarise(case, reading)
    trail.record(db, by, "scored", case.subject, f"reading:{reading.id}")
    return reading


def _summarise(case: Case, newest: Reading) -> None:
    """Bring up to date what the case list shows and searches, after `newest` was added."""
    others = [reading for reading in latest_by_reader(case.readings) if reading.reader != newest.reader]
    if case.reference_reading_id is None:
        case.shown_reading_id = newest.id
        case.readers_disagree = bool(disputed([*others, newest]))
    else:
        # A sign-off settles what was said before it, so only what was said since counts against it.
        reference = next(reading for reading in case.readings if reading.id == case.reference_reading_id)
        since = [
            reading for reading in others if case.signed_off_at and reading.created_at > case.signed_off_at
        ]
        against = [reading for reading in [*since, newest] if reading.reader != reference.reader]
        case.readers_disagree = any(differences(reference, reading) for reading in against)
    refresh_search_text(case)


def latest_by_reader(readings: Iterable[Reading]) -> list[Reading]:
    """From readings in the order that they were made, the last of each reader."""
    return list({reading.reader: reading for reading in readings}.values())


def differences(first: Reading, second: Reading) -> list[str]:
    """The criteria that both scored, and differently. 3+4 differs from 4+3, and neither from a bare 7."""
    pairs = {key: (first.scores[key], second.scores[key]) for key in KEYS}
    if (one := first.grade) and (other := second.grade) and one.level == other.level:
        pairs["gleason"] = (one.primary, other.primary)
    return [key for key, (a, b) in pairs.items() if a is not None and b is not None and a != b]


def disputed(readings: Iterable[Reading]) -> set[str]:
    """The criteria on which any two of the readings differ."""
    return {key for pair in combinations(readings, 2) for key in differences(*pair)}


def sign_off(db: Session, case: Case, reading_id: int, *, by: User) -> None:
    """Make one of the case's readings its reference. With its first sign-off, a case joins the library."""
    if all(reading.id != reading_id for reading in case.readings):
        raise NotFound("This case has no such reading.")
    case.is_reference = case.is_reference or case.reference_reading_id is None
    make_reference(db, case, reading_id, by=by)
    trail.record(db, by, "signed off", case.subject, f"reading:{reading_id}")


def make_reference(db: Session, case: Case, reading_id: int, *, by: User | None) -> None:
    case.reference_reading_id = case.shown_reading_id = reading_id
    case.signed_off_by_id, case.signed_off_at = by.id if by else None, now()
    case.readers_disagree = False
    db.expire(case, ["reference_reading", "shown_reading", "signed_off_by"])
    refresh_search_text(case)
    changes.note(db, case)


def set_reference(db: Session, case: Case, is_reference: bool, *, by: User | None) -> None:
    """Join or leave the reference library."""
    if is_reference and case.reference_reading_id is None:
        raise AcinusError("Sign off a reading first: a reference needs known scores.")
    changes.note(db, case)
    case.is_reference = is_reference
    changes.note(db, case)
    trail.record(
        db, by, "changed", case.subject, "joined the library" if is_reference else "left the library"
    )


def read_by(user: User) -> ColumnElement[bool]:
    return exists().where(Reading.case_id == Case.id, Reading.reader_id == user.id).correlate(Case)


def next_unread(db: Session, user: User, *, after: int = 0) -> Case | None:
    """The next case that still needs reading and that `user` has not read, going round to the start."""
    wanted = select(Case).where(
        Case.reference_reading_id.is_(None),
        Case.state == CaseState.ANALYSED,
        Case.deleted_at.is_(None),
        ~read_by(user),
    )
    return db.scalar(wanted.where(Case.id > after).order_by(Case.id).limit(1)) or db.scalar(
        wanted.where(Case.id < after).order_by(Case.id).limit(1)
    )


def reads_blind(user: User) -> bool:
    """A viewer can never score, so would never see anything."""
    return user.blind and user.can_edit


def hidden_from(db: Session, user: User, case_ids: Collection[int]) -> set[int]:
    """Those of the cases whose matches, suggestions and readings blind mode keeps from `user`."""
    if not reads_blind(user):
        return set()
    read = select(Reading.case_id).where(Reading.case_id.in_(case_ids), Reading.reader_id == user.id)
    return set(case_ids) - set(db.scalars(read))


def is_blind(db: Session, case: Case, user: User) -> bool:
    return bool(hidden_from(db, user, [case.id]))


def _saw_suggestion(db: Session, case: Case, user: User) -> bool:
    return db.get(SuggestionView, (case.id, user.id)) is not None


def note_suggestion_seen(db: Session, case: Case, user: User) -> None:
    """Remember that `user` was shown matches or suggestions, for the readings that they make afterwards."""
    if not user.can_edit or _saw_suggestion(db, case, user):
        return

    def write() -> None:
        # Another tab may have been quicker, or the case erased.
        with suppress(IntegrityError), db.library.write() as writer:
            writer.add(SuggestionView(case_id=case.id, user_id=user.id))

    db.after_commit(write, key=(SuggestionView, case.id, user.id))


def require_sighted(db: Session, case: Case, user: User) -> None:
    if is_blind(db, case, user):
        raise Forbidden("Blind mode hides this until you have scored the case.")
