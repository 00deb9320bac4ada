from datetime import datetime
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from acinus.slides.scale import ScaleSource
from acinus.tissue.result import Stain
from acinus.tma.grid import MAX_LINES
from app.slides.tables import RegionKind, SlideState
from app.web.schemas import Input, Output


def _typed_number(value: Any) -> Any:
    """A scale never has thousands, so a comma in one is a decimal comma."""
    return (value.strip().replace(",", ".") or None) if isinstance(value, str) else value


class ScaleIn(Input):
    """The microns per pixel, or the objective's power."""

    mpp: Annotated[float | None, BeforeValidator(_typed_number)] = None
    objective: Annotated[int | None, BeforeValidator(_typed_number)] = None


class SlidesIn(ScaleIn):
    """Finished uploads. The scale is for files that have none, or a wrong one."""

    uploads: list[str] = Field([], max_length=20_000)


class SlideOut(Output):
    id: int
    state: SlideState
    problem: str
    checksum: str | None
    size: int
    format: str
    width: int
    height: int
    mpp: float | None
    mpp_source: ScaleSource | None
    version: str
    created_at: datetime


class BoxOut(Output):
    x: int
    y: int
    width: int
    height: int


class AnalysisOut(BoxOut):
    id: int
    slide_id: int
    checksum: str
    mpp: float
    stain: Stain
    method: str
    model: str
    flags: list[str]
    nuclei: int
    created_at: datetime


class ShapeIn(Input):
    geometry: dict[str, Any] = Field(description="A GeoJSON Polygon or MultiPolygon, in slide pixels.")


class RegionIn(ShapeIn):
    kind: RegionKind = RegionKind.ROI
    name: str = Field("", max_length=200)


class RegionOut(BoxOut):
    id: int
    kind: RegionKind
    name: str
    classification: str
    geometry: dict[str, Any]


class PositionIn(Input):
    """A place in an array's grid."""

    row: int = Field(ge=1, le=MAX_LINES)
    column: int = Field(ge=1, le=MAX_LINES)
    x: float = Field(ge=-1e7, le=1e7)
    y: float = Field(ge=-1e7, le=1e7)
    radius: float = Field(ge=2, le=1e7)
    missing: bool = False


class SurveyIn(Input):
    stain: Stain = Stain.HE


class PatchOut(BoxOut):
    id: int
    tissue_share: float
    analysis_id: int | None
    failure: str


class ProgressOut(Output):
    started: bool
    running: bool
    patches: int
    analysed: int
    failed: int
    nuclei: int
    failure: str


class SurveyOut(Output):
    progress: ProgressOut
    patches: list[PatchOut]
