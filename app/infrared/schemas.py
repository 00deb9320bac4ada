from datetime import datetime
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, WithJsonSchema

from acinus.infrared.cell_types import MOST_COLOURS, CellType
from acinus.sheets.cells import parse_number
from app.infrared.tables import ImageKind
from app.web.schemas import Input, Output

CELL_TYPES = {kind.word: kind for kind in CellType}


def _known(word: str) -> str:
    if word.lower() not in CELL_TYPES:
        raise ValueError(f"must be one of {', '.join(CELL_TYPES)}")
    return word.lower()


def _typed_number(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    return parse_number(value, units=("µm", "um")) if value.strip() else None


CellTypeWord = Annotated[str, AfterValidator(_known), WithJsonSchema({"enum": list(CELL_TYPES)})]
Colour = Annotated[str, Field(pattern="^#[0-9a-fA-F]{6}$"), AfterValidator(str.lower)]
PixelSize = Annotated[Annotated[float, Field(ge=0.2, le=200)] | None, BeforeValidator(_typed_number)]
Coordinate = Annotated[float, Field(ge=-1e6, le=1e6)]


class Settings(Input):
    """What is left out stays as it is."""

    pixel_um: PixelSize = None
    legend: dict[Colour, CellTypeWord] = Field(default={}, max_length=MOST_COLOURS)


class Attachment(Input):
    uploads: list[str] = Field(default=[], max_length=5000)
    pixel_um: PixelSize = None


class RegionIn(Input):
    cell_type: CellTypeWord
    points: list[tuple[Coordinate, Coordinate]] = Field(min_length=3, max_length=2000)


class Acceptance(Input):
    fit_id: int
    despite_poor_fit: bool = False


class Move(Input):
    """The map is turned about the centre of the case's image, and then shifted."""

    fit_id: int
    right_um: float = Field(0, ge=-20_000, le=20_000)
    down_um: float = Field(0, ge=-20_000, le=20_000)
    degrees: float = Field(0, ge=-360, le=360, description="Clockwise")


class RegionOut(Output):
    id: int
    cell_type: str
    points: list[tuple[float, float]]


class FitOut(Output):
    id: int
    classifier_id: int | None
    cell_types: list[str]
    matrix: list[list[float]]
    degrees: float
    mirrored: bool
    correlation: float
    margin: float
    least_margin: float
    coverage: float
    good: bool
    moved: bool = Field(description="By hand. The figures are then those of the position that was found.")
    accepted_at: datetime | None


class ImageOut(Output):
    kind: ImageKind
    checksum: str
    width: int
    height: int
    bands: str
    pixel_um: float | None
    colours: dict[str, float]
    legend: dict[str, str]
    regions: list[RegionOut]
    fit: FitOut | None
    needs: str | None = None
    job_id: int | None = None
