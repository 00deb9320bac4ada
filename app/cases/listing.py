"""Searching the cases."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated, Any

from pydantic import Field
from sqlalchemy import ColumnElement, Select, and_, exists, func, or_, select
from sqlalchemy.orm import joinedload

from acinus.retrieval.criteria import Gleason
from app.accounts.tables import User
from app.cases import blind
from app.cases.clinical import ClinicalFilter
from app.cases.forms import Flag, GleasonText, Percent, Text, Tidy
from app.cases.readings import read_by
from app.cases.tables import Case, CaseState, Patient, Reading
from app.db import LARGEST_ID, Session

PAGE_SIZE = 40
COUNTED_AHEAD = 1000  # an exact count would make each page as slow as the library is large
MAX_WORDS = 8


class Show(StrEnum):
    LIBRARY = "library"
    UNSCORED = "unscored"
    UNREAD = "unread"
    UNSIGNED = "unsigned"
    DISAGREE = "disagree"
    ATTENTION = "attention"
    BIN = "bin"


SHOW_WORDS = {
    Show.LIBRARY: "Reference library",
    Show.UNSCORED: "Not scored",
    Show.UNREAD: "Not read by me",
    Show.UNSIGNED: "Awaiting sign-off",
    Show.DISAGREE: "Readers disagree",
    Show.ATTENTION: "Needs attention",
    Show.BIN: "Bin",
}


class CaseFilter(ClinicalFilter):
    """The diagnosis is that of the signed-off reading, or else of the newest."""

    q: Text = Field(None, description="A case's id, or words from its ids, clinical data and diagnosis")
    show: Annotated[Show | None, Tidy] = None
    patient: Text = None
    slide: Annotated[Annotated[int, Field(ge=1, le=LARGEST_ID)] | None, Tidy] = None
    gleason: GleasonText = Field(None, description="7 also finds 3+4 and 4+3")
    pattern_4_min: Percent = None
    pattern_4_max: Percent = None
    cribriform_or_intraductal: Flag = None
    variant: Text = None
    benign_mimic: Text = None


class CaseQuery(CaseFilter):
    page: int = Field(1, ge=1, le=1_000_000)


@dataclass(frozen=True)
class Found:
    items: list[Case]
    page: int
    total: int
    more: bool  # counting stopped at `total`

    @property
    def has_next(self) -> bool:
        return self.total > self.page * PAGE_SIZE


def search(db: Session, query: CaseQuery, *, user: User) -> Found:
    """A page of cases, newest first."""
    chosen = matching(db, query, user=user)
    skipped = (query.page - 1) * PAGE_SIZE
    order: list[ColumnElement[Any]] = [Case.deleted_at.desc()] if query.show is Show.BIN else []
    order.append(Case.id.desc())
    ids = chosen.with_only_columns(Case.id).order_by(*order).offset(skipped).limit(COUNTED_AHEAD + 1)
    ahead = db.scalars(ids).all()
    page = select(Case).where(Case.id.in_(ahead[:PAGE_SIZE])).order_by(*order)
    items = db.scalars(
        page.options(*map(joinedload, (Case.patient, Case.slide, Case.analysis, Case.shown_reading)))
    )
    before = (
        skipped if ahead or not skipped else db.scalar(select(func.count()).select_from(chosen.subquery()))
    )
    return Found(
        list(items), query.page, (before or 0) + len(ahead[:COUNTED_AHEAD]), len(ahead) > COUNTED_AHEAD
    )


def matching(db: Session, wanted: CaseFilter, *, user: User | None) -> Select[Case]:
    binned = Case.deleted_at.is_not(None)
    query = select(Case).where(binned if wanted.show is Show.BIN else Case.deleted_at.is_(None))
    query = query.where(*wanted.conditions(), *_shown(wanted.show, user), *_words(db, wanted.q, user))
    if wanted.patient:
        query = query.join(Patient).where(Patient.key == wanted.patient.casefold())
    if wanted.slide:
        query = query.where(Case.slide_id == wanted.slide)
    if diagnosis := _diagnosis(wanted):
        query = query.join(Reading, Reading.id == Case.shown_reading_id).where(*diagnosis)
        if user and blind.is_on(user):
            query = query.where(read_by(user))
    return query


def _words(db: Session, text: str | None, user: User | None) -> list[ColumnElement[bool]]:
    if not text:
        return []
    text = text.casefold()
    # A whole id is answered from the indexes: the case, or the patient's cases.
    patient = select(Patient.id).where(Patient.key == text).scalar_subquery()
    by_id = or_(Case.key == text, Case.patient_id == patient)
    if db.scalar(select(Case.id).where(by_id).limit(1)):
        return [by_id]
    words = text.split()[:MAX_WORDS]
    found = [Case.search_text.contains(word, autoescape=True) for word in words]
    if user and blind.is_on(user):
        found.append(read_by(user) | ~_diagnosis_has_any(words))
    return found


def _diagnosis_has_any(words: list[str]) -> ColumnElement[bool]:
    columns = (Reading.variant, Reading.benign_mimic, Reading.note)
    says = (func.lower(column).contains(word, autoescape=True) for column in columns for word in words)
    return exists().where(Reading.id == Case.shown_reading_id, or_(*says)).correlate(Case)


def _shown(show: Show | None, user: User | None) -> list[ColumnElement[bool]]:
    unsigned = Case.reference_reading_id.is_(None)
    match show:
        case Show.LIBRARY:
            return [and_(Case.in_library)]
        case Show.UNSCORED:
            return [unsigned, Case.shown_reading_id.is_(None)]
        case Show.UNREAD if user:
            return [~read_by(user)]
        case Show.UNSIGNED:
            return [unsigned, Case.shown_reading_id.is_not(None)]
        case Show.DISAGREE:
            return [Case.readers_disagree.is_(True)]
        case Show.ATTENTION:
            return [Case.state.in_([CaseState.NEEDS_SCALE, CaseState.FAILED])]
    return []


def _diagnosis(wanted: CaseFilter) -> list[ColumnElement[bool]]:
    found = []
    if wanted.gleason:
        grade = Gleason.parse(wanted.gleason)
        found.append(
            Reading.gleason == wanted.gleason if grade.primary else Reading.gleason_level == grade.level
        )
    if wanted.pattern_4_min is not None:
        found.append(Reading.percent_pattern_4 >= wanted.pattern_4_min)
    if wanted.pattern_4_max is not None:
        found.append(Reading.percent_pattern_4 <= wanted.pattern_4_max)
    if wanted.cribriform_or_intraductal is not None:
        found.append(Reading.cribriform_or_intraductal.is_(wanted.cribriform_or_intraductal))
    for column, text in ((Reading.variant, wanted.variant), (Reading.benign_mimic, wanted.benign_mimic)):
        if text:
            found += [column.is_not(None), func.lower(column).contains(text.lower(), autoescape=True)]
    return found
