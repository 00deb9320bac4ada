"""What the pages and the API take in."""

from typing import Annotated, Any

from fastapi import UploadFile
from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field

from acinus.quickscore.measure import Call
from acinus.quickscore.scales import marker_name
from acinus.sheets.cells import parse_number
from acinus.slides.source import MAX_SIDE
from acinus.tma.entries import MAX_LABEL, Control, TissueCall
from acinus.tma.grid import MAX_POSITIONS
from acinus.tma.map_grids import Headings
from acinus.tma.placing import Orientation
from acinus.tma.rollup import Method
from app.db import LARGEST_ID
from app.slides.schemas import PositionIn, SlidesIn
from app.web.schemas import Input


def _typed_percent(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    return parse_number(value, low=0, high=100, units=("%",)) if value.strip() else None


Blankable = BeforeValidator(lambda value: None if value == "" else value)
Line = Annotated[str, Field(max_length=MAX_LABEL, pattern=r"^[^\x00-\x1f]*$")]
RowId = Annotated[int, Field(ge=1, le=LARGEST_ID)]
Pixels = Annotated[float, Field(ge=-MAX_SIDE, le=2 * MAX_SIDE)]


class ArrayDetails(Input):
    name: Line = ""
    marker: Annotated[Line, Field(min_length=1, max_length=40), AfterValidator(marker_name)]
    antibody_clone: Line = ""
    staining_run: Line = ""


class ArrayIn(ArrayDetails, SlidesIn):
    slide_ids: list[RowId] = Field([], max_length=MAX_POSITIONS, description="In place of uploads.")
    whole_slide: Annotated[bool | None, Blankable] = Field(None, description="Null: tell from the image.")
    names_are_patients: bool = Field(False, description="Keep each spot's file name as its patient's id.")
    sample_percent: float = Field(5, ge=0, le=100, description="Of the unflagged cores, to be read blind.")


class CorePositionIn(PositionIn):
    id: RowId | None = Field(None, description="The core that this is; null for a new one.")


class GridIn(Input):
    version: int = Field(description="The array's grid_version that was edited.")
    positions: list[CorePositionIn] = Field(min_length=1, max_length=MAX_POSITIONS)


class LayoutSource(Input):
    array_id: RowId


class MapIn(Input):
    """A file or pasted text. It is flipped first, and then rotated clockwise."""

    # A leading tab is an empty first cell.
    model_config = ConfigDict(str_strip_whitespace=False, str_max_length=1_000_000)

    file: Annotated[UploadFile | None, Blankable] = None
    text: str = ""
    headings: Headings = Headings.AUTO
    flip_left_right: bool = False
    flip_top_bottom: bool = False
    quarter_turns: int = Field(0, ge=0, le=3)
    confirm: str = Field("", description="The digest of the preview. Without it nothing is stored.")

    @property
    def orientation(self) -> Orientation:
        turns = self.quarter_turns + 2 * self.flip_top_bottom
        return Orientation(self.flip_left_right != self.flip_top_bottom, turns % 4)


class CoreChange(Input):
    """Fields that are left out stay as they are."""

    patient: Line = ""
    control: Annotated[Control | None, Blankable] = None


class TissueCalls(Input):
    core_ids: list[RowId] = Field([], max_length=MAX_POSITIONS)
    tissue: Annotated[TissueCall | None, Blankable] = None


class ReadingIn(Input):
    """One of: qsp and qss; unscorable_reason; accept."""

    qsp: int | None = None
    qss: int | None = None
    percent: Annotated[float | None, BeforeValidator(_typed_percent)] = None
    unscorable_reason: Line = ""
    accept: RowId | None = Field(None, description="The id of the result whose prediction is accepted.")
    second: bool = Field(False, description="A second reading, which measures agreement and decides nothing.")


class CorrectionIn(Input):
    x: Pixels
    y: Pixels
    call: Call


class Release(Input):
    reason: str = Field(min_length=1, max_length=500, pattern=r"^[^\x00]*$")


class RollupChoice(Input):
    method: Method
