from enum import StrEnum
from typing import Annotated, Any

from fastapi import UploadFile
from pydantic import AfterValidator, Field

from acinus.quickscore.evaluation import DEFAULT_TARGET_ERROR, Evaluation
from acinus.quickscore.model import FeatureMethod
from acinus.quickscore.scales import marker_name
from acinus.quickscore.score import Policy
from app.tma.forms import Blankable, Line, RowId
from app.web.schemas import Input, Output

Marker = Annotated[Line, Field(min_length=1), AfterValidator(marker_name)]


class RetrainIn(Input):
    marker: Marker
    method: FeatureMethod = FeatureMethod.NETWORK


class SettingsIn(Input):
    marker: Marker
    target_error: Annotated[float, Field(ge=0, le=3)] = DEFAULT_TARGET_ERROR
    threshold_bits: Annotated[Annotated[float, Field(ge=0, le=3)] | None, Blankable] = None
    cutoff_percent: Annotated[Annotated[float, Field(gt=0, lt=100)] | None, Blankable] = None


class ValidationIn(Input):
    marker: Marker
    validated: bool


class SettingsOut(Output):
    target_error: float
    threshold_bits: float | None
    cutoff_percent: float | None


class MarkerOut(Output):
    marker: str
    model: str
    version_id: int | None
    validated: bool
    policy: Policy
    settings: SettingsOut


class ReportOut(Output):
    """A version's leave-one-out figures, under the marker's present settings."""

    version_id: int
    policy: Policy
    evaluation: Evaluation
    untrained_qsp_error: float
    untrained_qss_error: float
    comparison: dict[str, Any] | None


class PastScoresIn(Input):
    sheet: UploadFile
    marker: Marker
    array_id: Annotated[RowId | None, Blankable] = Field(None, description="Null: any array of the marker.")
    confirm: bool = False


class Effect(StrEnum):
    NEW = "new"
    UNCHANGED = "already imported"
    READ_HERE = "read in Acinus, and kept so"


class PastScore(Output):
    row: int
    array: str
    core: str
    qsp: int
    qss: int
    percent: float | None
    reader: str
    effect: Effect


class PastScoresOut(Output):
    columns: dict[str, str | None] = Field(description="Each heading, and what it was taken for.")
    scores: list[PastScore]
    new: int
    blank: int = Field(description="Rows without a score.")
    qsp_difference: float | None = Field(
        description="From the predictions, on average. A shifted sheet shows here."
    )
