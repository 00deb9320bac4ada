"""What the API and the forms of cases take in and give out."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from acinus.sheets.limits import MAX_BYTES
from acinus.slides.field import Box
from acinus.tma.grid import MAX_POSITIONS
from acinus.tma.placing import Orientation
from app.cases.forms import Findings, OptionalLabel, Tidy
from app.cases.listing import CaseFilter
from app.cases.tables import CaseState
from app.slides.schemas import AnalysisOut, PositionIn, SlideOut, SlidesIn
from app.web.schemas import Input, Output

Pixels = Annotated[int, Field(ge=-(10**7), le=10**7)]
Pasted = Annotated[str | None, Field(max_length=MAX_BYTES)]


class CasesIn(SlidesIn):
    """Finished uploads, or one slide that was added before."""

    slide_id: int | None = None
    label: OptionalLabel = None
    patient: OptionalLabel = None
    classical: bool = False


class ReadingIn(Findings):
    sign_off: bool = Field(False, description="Also sign it off, unless another reader disagrees")


class SignOffIn(Input):
    reading_id: int


class LibraryIn(Input):
    is_reference: bool


class MethodIn(Input):
    classical: bool = False


class BoxIn(Input):
    x: Pixels
    y: Pixels
    width: Pixels
    height: Pixels

    @property
    def box(self) -> Box:
        return Box(self.x, self.y, self.width, self.height)


class MapIn(Input):
    """An array's map as CSV or pasted text. It is first mirrored, if at all, and then turned clockwise."""

    map: Annotated[str, Field(max_length=500_000)] = ""
    mirrored: bool = False
    quarter_turns: int = Field(0, ge=0, le=3)

    # Empty cells at the start of a map are part of it.
    model_config = Input.model_config | {"str_strip_whitespace": False}

    @property
    def orientation(self) -> Orientation:
        return Orientation(self.mirrored, self.quarter_turns)


class CorePosition(PositionIn):
    model_config = Input.model_config | {"extra": "ignore"}


class CoreGridIn(Input):
    positions: list[CorePosition] = Field(min_length=1, max_length=MAX_POSITIONS)

    # The editor is that of breast arrays, whose grids also have ids and a version.
    model_config = CorePosition.model_config


class ImportIn(Input):
    sheet: Annotated[str | None, Tidy] = Field(None, description="The id of the sheet's finished upload")
    text: Pasted = Field(None, description="Or the sheet itself")
    uploads: list[str] = Field([], max_length=20_000, description="The ids of the images' uploads")

    model_config = MapIn.model_config


class ExportQuery(CaseFilter):
    format: Literal["csv", "xlsx"] = "csv"


class ErasureIn(Input):
    label: str = Field(description="The patient's id, typed again to confirm")


class PatientOut(Output):
    id: int
    label: str


class ReadingOut(Output):
    id: int
    reader_id: int | None
    reader_name: str
    scores: dict[str, int | None] = Field(
        description="0 is not applicable; Gleason is its sum, or 5 for benign"
    )
    gleason: str | None
    percent_pattern_4: int | None
    cribriform_or_intraductal: bool | None
    variant: str | None
    benign_mimic: str | None
    note: str | None
    saw_suggestion: bool | None
    created_at: datetime


class CaseOut(Output):
    id: int
    label: str
    patient: PatientOut
    slide: SlideOut
    box: Box | None = Field(description="x, y, width and height; null for the whole image")
    state: CaseState
    failure: str | None
    classical: bool
    analysis: AnalysisOut | None
    age: int | None
    surgery_type: str | None
    psa: float | None
    psa_bound: str | None = Field(description="<, ≤, > or ≥, where the PSA is only a limit")
    stage: str | None
    prior_treatment: str | None
    outcome: str | None
    other_data: dict[str, str]
    version: int
    shown_reading: ReadingOut | None = Field(description="Signed off, or else the newest; null in blind mode")
    reference_reading_id: int | None
    readers_disagree: bool
    is_reference: bool
    in_library: bool
    created_at: datetime
    deleted_at: datetime | None


class AddedOut(Output):
    case: CaseOut
    known: bool


class CasesOut(Output):
    items: list[CaseOut]
    page: int
    total: int
    more: bool = Field(description="Whether counting stopped at `total`")


class ProblemOut(Output):
    row: int | None
    column: str | None
    message: str


class ImportOut(Output):
    id: int
    state: Literal["checking", "refused", "ready", "analysing", "done"]
    summary: str
    columns: dict[str, str] = Field(default_factory=dict)
    problems: list[ProblemOut] = Field(default_factory=list)
    failed: int = Field(0, description="Analyses that failed")


class ErasureOut(Output):
    shared_slides: int = Field(description="Slides that stay, because other patients' tissue is on them")
