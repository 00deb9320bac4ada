"""Readings, sign-off, and the reference library."""

from collections.abc import Iterable, Sequence
from itertools import combinations

from sqlalchemy import ColumnElement, exists, select

from acinus.errors import AcinusError
from acinus.retrieval.criteria import KEYS
from app.accounts.tables import User
from app.audit import trail
from app.cases import blind, changes
from app.cases.forms import Findings, findings_of
from app.cases.search_text import refresh_search_text
from app.cases.tables import Case, CaseState, Reading
from app.db import Session, now
from app.errors import NotFound


def record(db: Session, case: Case, findings: Findings, *, by: User, sign: bool = False) -> Reading:
    """Add a reading. With `sign`, it also becomes the reference, unless another reader disagrees with it."""
    reading = Reading(
        **findings_of(findings),
        reader_id=by.id,
        reader_name=by.name,
        saw_suggestion=blind.saw_suggestion(db, case, by),
    )
    add_all(db, [(case, reading)], by=by)
    if sign and not case.readers_disagree:
        sign_off(db, case, reading.id, by=by)
    return reading


def add_all(db: Session, made: Sequence[tuple[Case, Reading]], *, by: User | None) -> None:
    for case, reading in made:
        case.readings.append(reading)
    db.flush()
    for case, reading in made:
        _summarise(case, reading)
        trail.record(db, by, "scored", case.subject, f"reading:{reading.id}")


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
    ours, theirs = first.scores, second.scores
    pairs = {key: (ours[key], theirs[key]) for key in KEYS}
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
    return _next(db, ~read_by(user), after)


def next_to_sign_off(db: Session, user: User, *, after: int) -> Case | None:
    return _next(db, read_by(user) if blind.is_on(user) else Case.shown_reading_id.is_not(None), after)


def _next(db: Session, condition: ColumnElement[bool], after: int) -> Case | None:
    wanted = select(Case).where(
        Case.reference_reading_id.is_(None),
        Case.state == CaseState.ANALYSED,
        Case.deleted_at.is_(None),
        condition,
    )
    return db.scalar(wanted.where(Case.id > after).order_by(Case.id).limit(1)) or db.scalar(
        wanted.where(Case.id < after).order_by(Case.id).limit(1)
    )
