from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import ColumnElement, ForeignKey, Index, SmallInteger, and_, event, text
from sqlalchemy.ext.hybrid import hybrid_property
from sqlalchemy.orm import Mapped, mapped_column, relationship, validates

from acinus.retrieval.criteria import MORPHOLOGIC, Gleason
from acinus.slides.field import Box
from app.accounts.tables import User
from app.db import Base, Created, Id
from app.jobs.tables import Queue
from app.slides.tables import Analysis, Slide

_BINNED = text("deleted_at IS NOT NULL")


class Labelled:
    """The laboratory's own id. `P7` and `p7` are one."""

    label: Mapped[str]
    key: Mapped[str] = mapped_column(unique=True)

    @validates("label")
    def _set_key(self, _: str, label: str) -> str:
        self.key = label.casefold()
        return label


class Patient(Labelled, Base):
    __tablename__ = "patients"

    id: Mapped[Id]
    created_at: Mapped[Created]


class CaseState(StrEnum):
    WAITING = "waiting"
    NEEDS_SCALE = "needs_scale"
    WHOLE_SLIDE = "whole_slide"  # too large to match as one: its regions or cores become cases
    ANALYSED = "analysed"
    FAILED = "failed"


class Case(Labelled, Base):
    """One image, or one box of a slide. The box never changes, because readings are readings of it."""

    __tablename__ = "cases"
    __table_args__ = (
        # Only of the binned: SQLite would take a whole index for a good way to find those that are not.
        Index(None, "deleted_at", sqlite_where=_BINNED, postgresql_where=_BINNED),
        Index(None, "state", "id"),
        Index(None, "reference_reading_id", "state", "id"),
    )

    id: Mapped[Id]
    patient_id: Mapped[int] = mapped_column(ForeignKey("patients.id"), index=True)
    slide_id: Mapped[int] = mapped_column(ForeignKey("slides.id"), index=True)
    box_x: Mapped[int | None]
    box_y: Mapped[int | None]
    box_width: Mapped[int | None]
    box_height: Mapped[int | None]

    state: Mapped[CaseState] = mapped_column(default=CaseState.WAITING)
    failure: Mapped[str | None]
    queue: Mapped[Queue] = mapped_column(default=Queue.BATCH)  # for its analysis, once its slide is ready
    classical: Mapped[bool] = mapped_column(default=False)  # segmented by colour and shape, not the network
    analysis_id: Mapped[int | None] = mapped_column(
        ForeignKey("analyses.id", ondelete="SET NULL"), index=True
    )

    age: Mapped[int | None]
    surgery_type: Mapped[str | None]
    psa: Mapped[float | None]
    psa_bound: Mapped[str | None]  # such as "<", where the assay gave only a limit
    stage: Mapped[str | None]
    prior_treatment: Mapped[str | None]
    outcome: Mapped[str | None]
    other_data: Mapped[dict[str, Any]] = mapped_column(default=dict)
    version: Mapped[int] = mapped_column(default=1)  # of the ids and clinical data, which people edit

    # These two name readings without a foreign key, which would make a cycle.
    reference_reading_id: Mapped[int | None]  # the one that was signed off
    shown_reading_id: Mapped[int | None]  # that one, or else the newest
    signed_off_by_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))  # none: by a sheet
    signed_off_at: Mapped[datetime | None]
    readers_disagree: Mapped[bool] = mapped_column(default=False, index=True)  # and no sign-off has followed
    is_reference: Mapped[bool] = mapped_column(default=False)

    search_text: Mapped[str] = mapped_column(default="")
    created_at: Mapped[Created]
    deleted_at: Mapped[datetime | None]

    patient: Mapped[Patient] = relationship()
    slide: Mapped[Slide] = relationship()
    analysis: Mapped[Analysis | None] = relationship()
    signed_off_by: Mapped[User | None] = relationship()
    readings: Mapped[list["Reading"]] = relationship(order_by="Reading.id", passive_deletes="all")
    reference_reading: Mapped["Reading | None"] = relationship(
        primaryjoin="foreign(Case.reference_reading_id) == Reading.id", viewonly=True
    )
    shown_reading: Mapped["Reading | None"] = relationship(
        primaryjoin="foreign(Case.shown_reading_id) == Reading.id", viewonly=True
    )

    @property
    def box(self) -> Box | None:
        """None for the whole image."""
        if self.box_x is None or self.box_y is None or not self.box_width or not self.box_height:
            return None
        return Box(self.box_x, self.box_y, self.box_width, self.box_height)

    @box.setter
    def box(self, box: Box | None) -> None:
        self.box_x, self.box_y, self.box_width, self.box_height = box or (None,) * 4

    @property
    def psa_text(self) -> str | None:
        return None if self.psa is None else f"{self.psa_bound or ''}{self.psa:.10g}"

    @property
    def subject(self) -> str:
        """Its name among jobs and in the audit trail."""
        return f"case:{self.id}"

    @hybrid_property
    def in_library(self) -> bool:
        """Whether it can be offered as a match."""
        return self.is_reference and self.state is CaseState.ANALYSED and self.deleted_at is None

    @in_library.inplace.expression
    @classmethod
    def _in_library(cls) -> ColumnElement[bool]:
        return and_(cls.is_reference, cls.state == CaseState.ANALYSED, cls.deleted_at.is_(None))


class Reading(Base):
    """One reader's scores at one moment. Never changed: a correction is a newer reading."""

    __tablename__ = "readings"

    id: Mapped[Id]
    case_id: Mapped[int] = mapped_column(ForeignKey("cases.id", ondelete="CASCADE"), index=True)
    reader_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"), index=True)  # none: from a sheet
    reader_name: Mapped[str]

    gland_crowding: Mapped[int | None] = mapped_column(SmallInteger)
    gland_roundness: Mapped[int | None] = mapped_column(SmallInteger)
    stromal_reaction: Mapped[int | None] = mapped_column(SmallInteger)
    nuclear_grade: Mapped[int | None] = mapped_column(SmallInteger)
    clefts: Mapped[int | None] = mapped_column(SmallInteger)
    lumen_gland_ratio: Mapped[int | None] = mapped_column(SmallInteger)
    gland_continuity: Mapped[int | None] = mapped_column(SmallInteger)
    cell_separation: Mapped[int | None] = mapped_column(SmallInteger)
    gleason: Mapped[str | None]
    gleason_level: Mapped[int | None] = mapped_column(SmallInteger)

    percent_pattern_4: Mapped[int | None] = mapped_column(SmallInteger)
    cribriform_or_intraductal: Mapped[bool | None]
    variant: Mapped[str | None]
    benign_mimic: Mapped[str | None]
    note: Mapped[str | None]
    saw_suggestion: Mapped[bool | None]  # not known of a sheet
    created_at: Mapped[Created]

    @validates("gleason")
    def _set_level(self, _: str, gleason: str | None) -> str | None:
        self.gleason_level = Gleason.parse(gleason).level if gleason else None
        return gleason

    @property
    def grade(self) -> Gleason | None:
        return Gleason.parse(self.gleason) if self.gleason else None

    @property
    def scores(self) -> dict[str, int | None]:
        """The nine criteria by key, with Gleason as its level."""
        return {each.key: getattr(self, each.key) for each in MORPHOLOGIC} | {"gleason": self.gleason_level}

    @property
    def reader(self) -> int | str:
        """What the readings of one reader have in common."""
        return self.reader_id or self.reader_name


class CoreGrid(Base):
    """The cores that were found on a case's slide, where that is a tissue microarray."""

    __tablename__ = "core_grids"

    case_id: Mapped[int] = mapped_column(ForeignKey("cases.id", ondelete="CASCADE"), primary_key=True)
    positions: Mapped[list[Any]]


class SheetImport(Base):
    """A sheet that waits to be confirmed. Once it is, only the batch of its analyses is kept."""

    __tablename__ = "sheet_imports"

    id: Mapped[Id]
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"), index=True)
    sheet: Mapped[bytes | None]
    images: Mapped[dict[str, Any]] = mapped_column(default=dict)  # the id of each uploaded name's slide
    batch: Mapped[str | None]
    outcome: Mapped[str] = mapped_column(default="")
    created_at: Mapped[Created]


class SuggestionView(Base):
    """A user has seen a case's matches or suggested scores."""

    __tablename__ = "suggestion_views"

    case_id: Mapped[int] = mapped_column(ForeignKey("cases.id", ondelete="CASCADE"), primary_key=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"), primary_key=True)


class ReferenceChange(Base):
    """A log, in the order of commits, of the cases that matching must read again. It outlives them."""

    __tablename__ = "reference_changes"

    id: Mapped[Id]
    case_id: Mapped[int]


@event.listens_for(Reading, "before_update")
def _refuse_to_change_a_reading(*_: object) -> None:
    raise RuntimeError("A reading is never changed: add a new one.")
