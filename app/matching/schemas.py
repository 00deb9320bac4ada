from enum import StrEnum
from typing import Annotated, Any, Self
from urllib.parse import urlencode

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from acinus.arrays import FloatArray
from acinus.errors import AcinusError
from acinus.retrieval.calibration import Estimate
from acinus.retrieval.criteria import KEYS
from acinus.retrieval.explanation import Agreement, Measured, Suggestion
from acinus.retrieval.model import Method
from app.cases.clinical import ClinicalFilter
from app.db import LARGEST_ID
from app.web.schemas import Input, Output

MOST_MATCHES = 200
Weight = Annotated[float, Field(ge=0, le=10, description="How much this criterion counts; 0 leaves it out.")]
RegionId = Annotated[
    Annotated[int, Field(ge=1, le=LARGEST_ID)] | None,
    BeforeValidator(lambda value: value or None),
    Field(description="A drawn region to search by, in place of the whole case."),
]


class Basis(StrEnum):
    IMAGE = "image"
    SCORES = "scores"  # the case's own, once it has been read


class Search(ClinicalFilter):
    top: int = Field(5, ge=1, le=MOST_MATCHES)
    region: RegionId = None
    by: Basis = Basis.IMAGE
    include_own: bool = Field(False, description="Also offer the same patient's cases, and the same image.")

    gland_crowding: Weight = 1
    gland_roundness: Weight = 1
    stromal_reaction: Weight = 1
    nuclear_grade: Weight = 1
    clefts: Weight = 1
    lumen_gland_ratio: Weight = 1
    gland_continuity: Weight = 1
    cell_separation: Weight = 1
    gleason: Weight = 1

    @property
    def query_string(self) -> str:
        return urlencode(self.model_dump(mode="json", exclude_defaults=True))

    def weights(self) -> FloatArray | None:
        """None where all criteria count alike."""
        weights = np.array([getattr(self, key) for key in KEYS], float)
        if not weights.any():
            raise AcinusError("Give at least one criterion a weight above 0.")
        return weights if np.ptp(weights) else None


class CriterionPair(Output):
    key: str
    name: str
    query: str
    match: str
    probability: float | None = Field(description="Of the query's score, where that is predicted.")
    agreement: Agreement


class Match(Output):
    case_id: int
    label: str
    thumbnail_url: str
    gleason: str | None
    clinical: list[tuple[str, str]]
    same_patient: bool
    same_image: bool
    estimate: Estimate | None = Field(description="Of the TMS, with its 80% interval; null before training.")
    tms: float | None = Field(description="The true TMS, once the query is scored.")
    criteria_used: int = Field(description="In `tms`, or else in the estimate.")
    criteria: list[CriterionPair]
    alike: list[Measured]
    unlike: list[Measured]
    better: bool
    hidden: bool = Field(False, description="Blind mode withholds its scores, and so its TMS.")


class Notice(Output):
    code: str
    text: str
    warning: bool = False


class Matches(Output):
    case_id: int
    region_id: int | None
    method: Method = Method.NEAREST
    version_id: int | None = None
    encoder: Annotated[str | None, Field(description="Null where morphology alone was used.")] = None
    references: Annotated[int, Field(description="How many were searched.")] = 0
    matches: list[Match] = Field(default_factory=list)
    other_grades: list[Match] = Field(default_factory=list, description="The closest of each plausible one.")
    set_aside: list[tuple[int, str]] = Field(default_factory=list, description="Those that you called worse.")
    grade: Annotated[Suggestion | None, Field(description="Needs benign and cancer references.")] = None
    cancer_probability: float | None = None
    notices: list[Notice]


class FeedbackIn(Input):
    better: bool | None = Field(None, description="False for a worse match; null takes a verdict back.")
    region: RegionId = None


class RegionIn(Input):
    geometry: dict[str, Any] | None = Field(None, description="A GeoJSON polygon, in the slide's pixels.")
    region: RegionId = None

    @model_validator(mode="after")
    def _one_of_them(self) -> Self:
        if (self.geometry is None) == (self.region is None):
            raise ValueError("give either a geometry or the id of a region")
        return self


class RegionSearch(Output):
    region: int
    job: int


class Readiness(Output):
    references: int
    patients: int
    patients_needed: int
    encoder: str | None = Field(description="Whose features training would use.")
    encoder_problem: str | None
    lacking: int = Field(
        description="Cases that today's features or the configured encoder have not described."
    )


class TrainingIn(Input):
    method: Annotated[Method, Field(description="`expected`, or `paper` for that of Kwak et al.")] = (
        Method.EXPECTED
    )
