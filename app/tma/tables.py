from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column, relationship

from acinus.quickscore.measure import Call, Measurement
from acinus.quickscore.score import Score
from acinus.slides.field import Box
from acinus.tma.entries import Control, Entry, TissueCall
from acinus.tma.grid import Position, position_name
from acinus.tma.rollup import Method
from app.accounts.tables import User
from app.cases.tables import Patient
from app.db import Base, Created, Id
from app.slides.tables import Slide


class Layout(StrEnum):
    UNDECIDED = "undecided"  # one image, which may be a spot or a whole array
    SLIDE = "slide"
    NAMED_SPOTS = "named spots"  # an image a core, whose file's name gave its position
    NUMBERED_SPOTS = "numbered spots"


class TissueArray(Base):
    """One stained section: a whole slide, or loose spots."""

    __tablename__ = "tma_arrays"

    id: Mapped[Id]
    name: Mapped[str]
    marker: Mapped[str] = mapped_column(index=True)
    antibody_clone: Mapped[str] = mapped_column(default="")
    staining_run: Mapped[str] = mapped_column(default="")
    layout: Mapped[Layout]
    slide_id: Mapped[int | None] = mapped_column(ForeignKey("slides.id"), index=True)
    failure: Mapped[str] = mapped_column(default="")  # why no grid was found
    grid_version: Mapped[int] = mapped_column(default=0)  # 0 until there is a grid
    sample_share: Mapped[float]  # of the unflagged cores, to be read blind
    rollup: Mapped[Method] = mapped_column(default=Method.POOLED)
    mapped_at: Mapped[datetime | None]
    released_controls: Mapped[list[Any]] = mapped_column(default=list)  # ids of the failed cores then
    release_reason: Mapped[str] = mapped_column(default="")
    released_by_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))
    signed_off_by_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))
    signed_off_at: Mapped[datetime | None]
    deleted_at: Mapped[datetime | None]
    created_at: Mapped[Created]

    slide: Mapped[Slide | None] = relationship()
    released_by: Mapped[User | None] = relationship(foreign_keys=released_by_id)
    signed_off_by: Mapped[User | None] = relationship(foreign_keys=signed_off_by_id)

    @property
    def subject(self) -> str:
        return f"array:{self.id}"


class CoreState(StrEnum):
    MISSING = "missing"
    WAITING = "waiting"
    MEASURED = "measured"
    FAILED = "failed"
    ERASED = "erased"  # with its patient; the position stays, so that its neighbours keep theirs


class Core(Base):
    """A position of an array. A loose spot is all of its own slide, and has no circle."""

    __tablename__ = "tma_cores"

    id: Mapped[Id]
    array_id: Mapped[int] = mapped_column(ForeignKey("tma_arrays.id", ondelete="CASCADE"), index=True)
    slide_id: Mapped[int] = mapped_column(ForeignKey("slides.id"), index=True)
    row: Mapped[int]
    column: Mapped[int]
    number: Mapped[int | None]  # of a loose spot with no position
    name_digest: Mapped[str | None] = mapped_column(index=True)  # finds a spot by its file's name, unkept
    x: Mapped[float] = mapped_column(default=0)
    y: Mapped[float] = mapped_column(default=0)
    radius: Mapped[float] = mapped_column(default=0)
    lot: Mapped[float]  # from 0 to 1, drawn before any score exists; the low ones are the blind sample
    state: Mapped[CoreState]
    failure: Mapped[str] = mapped_column(default="")
    analysis_id: Mapped[int | None] = mapped_column(
        ForeignKey("analyses.id", ondelete="SET NULL"), index=True
    )
    patient_id: Mapped[int | None] = mapped_column(ForeignKey("patients.id", ondelete="SET NULL"), index=True)
    control: Mapped[Control | None]
    tissue: Mapped[TissueCall | None]
    tissue_by_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))  # nobody: the map

    array: Mapped[TissueArray] = relationship()
    slide: Mapped[Slide] = relationship()
    patient: Mapped[Patient | None] = relationship()
    result: Mapped["Result | None"] = relationship(
        primaryjoin="and_(Result.core_id == Core.id, Result.current)", viewonly=True
    )
    readings: Mapped[list["CoreReading"]] = relationship(order_by="CoreReading.id", viewonly=True)

    @property
    def subject(self) -> str:
        return f"core:{self.id}"

    @property
    def name(self) -> str:
        return f"Spot {self.number}" if self.number else position_name(self.row, self.column)

    @property
    def has_tissue(self) -> bool:
        return self.state not in (CoreState.MISSING, CoreState.ERASED)

    @property
    def entry(self) -> Entry:
        return Entry(self.patient.label if self.patient else None, self.control, self.tissue)

    @property
    def position(self) -> Position:
        return Position(self.row, self.column, self.x, self.y, self.radius, not self.has_tissue)

    @property
    def box(self) -> Box:
        return self.position.box if self.radius else self.slide.box


class Result(Base):
    """What the machine made of a core, and all that it came from. Earlier ones are kept."""

    __tablename__ = "tma_results"

    id: Mapped[Id]
    core_id: Mapped[int] = mapped_column(ForeignKey("tma_cores.id", ondelete="CASCADE"), index=True)
    current: Mapped[bool]
    measurement_json: Mapped[dict[str, Any]]
    score_json: Mapped[dict[str, Any]]
    uncorrected_json: Mapped[dict[str, Any] | None]  # the score without its corrections, if it has any
    checksum: Mapped[str]
    mpp: Mapped[float]
    box: Mapped[list[Any]]
    region_ids: Mapped[list[Any]]
    has_roi: Mapped[bool]
    correction_ids: Mapped[list[Any]]
    segmentation_model: Mapped[str]
    scoring_model: Mapped[str]
    created_at: Mapped[Created]

    @property
    def measurement(self) -> Measurement:
        return Measurement.from_json(self.measurement_json)

    @property
    def score(self) -> Score:
        return Score.from_json(self.score_json)

    @property
    def uncorrected(self) -> Score | None:
        return Score.from_json(self.uncorrected_json) if self.uncorrected_json else None


class ReadingKind(StrEnum):
    ENTERED = "entered"
    ACCEPTED = "accepted"  # the prediction, with no scores of the reader's own; it never trains the model
    IMPORTED = "imported"


class Picked(StrEnum):
    """How a core came to be read."""

    FLAGGED = "flagged"
    SAMPLE = "random sample"
    CHOSEN = "chosen by hand"
    SECOND = "second reading"  # measures agreement, and decides nothing


class CoreReading(Base):
    """A person's scores. It is never changed, but for being marked undone."""

    __tablename__ = "tma_readings"

    id: Mapped[Id]
    core_id: Mapped[int] = mapped_column(ForeignKey("tma_cores.id", ondelete="CASCADE"), index=True)
    reader_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))
    reader_name: Mapped[str]
    kind: Mapped[ReadingKind]
    qsp: Mapped[int | None]
    qss: Mapped[int | None]
    percent: Mapped[float | None]
    unscorable_reason: Mapped[str | None]
    saw_suggestion: Mapped[bool]
    picked: Mapped[Picked]
    chance: Mapped[float]  # that this core would be picked
    result_id: Mapped[int | None] = mapped_column(
        ForeignKey("tma_results.id", ondelete="SET NULL"), index=True
    )
    undone_at: Mapped[datetime | None]
    created_at: Mapped[Created]


class NucleusCorrection(Base):
    __tablename__ = "tma_corrections"

    id: Mapped[Id]
    core_id: Mapped[int] = mapped_column(ForeignKey("tma_cores.id", ondelete="CASCADE"), index=True)
    x: Mapped[float]
    y: Mapped[float]
    call: Mapped[Call]
    by_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    removed_at: Mapped[datetime | None]
    created_at: Mapped[Created]


class Sighting(Base):
    """This user has been shown this core's prediction."""

    __tablename__ = "tma_sightings"
    __table_args__ = (Index(None, "core_id", "user_id"),)

    id: Mapped[Id]
    core_id: Mapped[int] = mapped_column(ForeignKey("tma_cores.id", ondelete="CASCADE"))
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id", ondelete="CASCADE"))


class MarkerSettings(Base):
    __tablename__ = "marker_settings"

    marker: Mapped[str] = mapped_column(primary_key=True)
    target_error: Mapped[float]
    threshold_bits: Mapped[float | None]  # None: chosen for the target error
    cutoff_percent: Mapped[float | None]  # the laboratory's own, for markers other than ER and PR
    validated_model: Mapped[str | None]  # the `Scorer.version` that an admin validated
