"""What the API gives out."""

from datetime import datetime
from typing import Any, Self

from pydantic import Field

from acinus.quickscore.measure import Call
from acinus.quickscore.score import Score
from acinus.tma.entries import Control, Entry, TissueCall
from acinus.tma.placing import Orientation
from acinus.tma.rollup import Method, PatientResult
from app.tma.outcomes import Outcome, Status, Values
from app.tma.standing import Standing
from app.tma.tables import Layout, Picked, ReadingKind
from app.web.schemas import Output


class ArrayOut(Output):
    id: int
    name: str
    marker: str
    antibody_clone: str
    staining_run: str
    layout: Layout
    slide_id: int | None
    failure: str
    grid_version: int
    sample_share: float
    rollup: Method
    mapped_at: datetime | None
    release_reason: str
    signed_off_at: datetime | None
    deleted_at: datetime | None
    created_at: datetime


class StandingOut(ArrayOut):
    counts: dict[Status, int]
    is_working: bool
    needs_scale: bool
    is_held: bool
    to_read: int

    @classmethod
    def of(cls, standing: Standing) -> Self:
        return cls(
            **dict(ArrayOut.model_validate(standing.array)) | {"failure": standing.failure},
            **{name: getattr(standing, name) for name in ("counts", "is_working", "needs_scale", "is_held")},
            to_read=len(standing.queue),
        )


class ReadingOut(Output):
    id: int
    core_id: int
    reader_name: str
    kind: ReadingKind
    qsp: int | None
    qss: int | None
    percent: float | None
    unscorable_reason: str | None
    saw_suggestion: bool
    picked: Picked
    chance: float
    result_id: int | None
    undone_at: datetime | None
    created_at: datetime


class ResultOut(Output):
    id: int
    current: bool
    score: Score
    uncorrected: Score | None
    checksum: str
    mpp: float
    box: list[int]
    region_ids: list[int]
    correction_ids: list[int]
    segmentation_model: str
    scoring_model: str
    created_at: datetime


class CorrectionOut(Output):
    id: int
    x: float
    y: float
    call: Call


class CoreIdentity(Output):
    id: int
    array_id: int
    slide_id: int
    name: str
    row: int
    column: int
    x: float
    y: float
    radius: float
    control: Control | None
    tissue: TissueCall | None


class CoreScores(Output):
    status: Status | None = None
    reason: str = ""
    is_invasive: bool = False
    control_passed: bool | None = None
    result: ResultOut | None = None
    machine: Values | None = None
    reader: Values | None = None
    decided_by: str = ""


class CoreOut(CoreScores, CoreIdentity):
    """A `hidden` core is to be read blind by whoever asks, and shows no scores."""

    patient: str | None
    hidden: bool
    final: Values | None = None
    readings: tuple[ReadingOut, ...] = ()

    @classmethod
    def of(cls, outcome: Outcome, standing: Standing, *, hidden: bool) -> Self:
        core = outcome.core
        values = {name: getattr(core, name) for name in CoreIdentity.model_fields}
        if not hidden:
            values |= {name: getattr(outcome, name) for name in CoreScores.model_fields}
            values |= {"final": standing.final(outcome), "readings": core.readings}
        return cls.model_validate(values | {"patient": core.patient and core.patient.label, "hidden": hidden})


class QueuedOut(Output):
    """A core to read, and what the viewer needs to show it."""

    id: int
    name: str
    blind: bool
    slide: dict[str, Any]
    box: list[int]
    circle: list[float]
    analysis: int | None


class PlacedOut(Output):
    core_id: int
    name: str
    entry: Entry | None


class PreviewOut(Output):
    digest: str
    confirmed: bool
    mismatch: str
    note: str
    warnings: list[str]
    better: Orientation | None = Field(description="A way to lay the map whose blanks fit the gaps better.")
    cores: list[PlacedOut]


class PatientOut(Output):
    patient: str
    core_ids: list[int]
    used_core_ids: list[int]
    result: PatientResult | None
    note: str
