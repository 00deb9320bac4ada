"""What people tell us about a case. Pages, the API and sheets all pass through these models."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from acinus.errors import AcinusError
from acinus.retrieval.criteria import BENIGN, MORPHOLOGIC, Gleason
from acinus.sheets.cells import parse_number
from acinus.sheets.read import clean
from app.web.schemas import Input

LABEL_LENGTH = 100
TEXT_LENGTH = 200
NOTE_LENGTH = 2000
MAX_OTHER_FIELDS = 100
MAX_AGE = 120
MAX_PSA = 100_000
PSA_UNITS = ("ng/mL", "µg/L", "ug/L")
_BOUNDED = re.compile(r"([<>]=?|[≤≥])(.+)", re.DOTALL)


def _tidy(value: Any) -> Any:
    """Text as the sheet reader would give it, and None for a field that was left empty."""
    if not isinstance(value, str):
        return value
    return clean(value.replace("\0", "").encode(errors="replace").decode()) or None


def split_bound(text: str) -> tuple[str | None, str]:
    """The sign of a result that is only a limit, such as `<0.1` or `>= 100`, and its number."""
    if found := _BOUNDED.fullmatch(text.strip()):
        return {"<=": "≤", ">=": "≥"}.get(found[1], found[1]), found[2]
    return None, text


def _psa(value: Any) -> Any:
    value = _tidy(value)
    try:
        return parse_number(value, low=0, high=MAX_PSA, units=PSA_UNITS) if isinstance(value, str) else value
    except AcinusError as error:
        raise ValueError(str(error)) from error


def _gleason(text: str) -> str:
    try:
        return str(Gleason.parse(text))
    except AcinusError as error:
        raise ValueError(str(error)) from error


Tidy = BeforeValidator(_tidy)
Label = Annotated[str, Field(max_length=LABEL_LENGTH), Tidy]
OptionalLabel = Annotated[Annotated[str, Field(max_length=LABEL_LENGTH)] | None, Tidy]
Text = Annotated[Annotated[str, Field(max_length=TEXT_LENGTH)] | None, Tidy]
Note = Annotated[Annotated[str, Field(max_length=NOTE_LENGTH)] | None, Tidy]
Age = Annotated[Annotated[int, Field(ge=0, le=MAX_AGE)] | None, Tidy]
Psa = Annotated[Annotated[float, Field(ge=0, le=MAX_PSA)] | None, BeforeValidator(_psa)]
Flag = Annotated[bool | None, Tidy]
Score = Annotated[Annotated[int, Field(ge=0, le=3)] | None, Tidy]
Percent = Annotated[Annotated[int, Field(ge=0, le=100)] | None, Tidy]
GleasonText = Annotated[Annotated[str, Field(max_length=60), AfterValidator(_gleason)] | None, Tidy]


class Clinical(Input):
    age: Age = None
    surgery_type: Text = None
    psa: Psa = Field(None, description="ng/mL. Text such as <0.1 also sets `psa_bound`")
    psa_bound: Literal["<", "≤", ">", "≥"] | None = None
    stage: Text = None
    prior_treatment: Text = None
    outcome: Text = None
    other_data: dict[Label, Annotated[str, Field(max_length=NOTE_LENGTH), Tidy]] = Field(
        default_factory=dict, max_length=MAX_OTHER_FIELDS, description="The laboratory's own fields"
    )

    @model_validator(mode="before")
    @classmethod
    def _take_bound_from_psa(cls, values: Any) -> Any:
        if isinstance(values, dict) and isinstance(psa := values.get("psa"), str):
            bound, number = split_bound(psa)
            return values | {"psa": number, "psa_bound": bound or values.get("psa_bound")}
        return values


class CaseEdit(Clinical):
    label: Label
    patient: Annotated[str, Field(max_length=TEXT_LENGTH), Tidy]
    version: int = Field(ge=0, lt=2**31, description="The case's version when it was read")


class Findings(Input):
    """One reader's view of one image. A criterion is 0 for "not applicable", and null if not scored."""

    gland_crowding: Score = None
    gland_roundness: Score = None
    stromal_reaction: Score = None
    nuclear_grade: Score = None
    clefts: Score = None
    lumen_gland_ratio: Score = None
    gland_continuity: Score = None
    cell_separation: Score = None
    gleason: GleasonText = Field(None, examples=["3+4", "7", "benign"])
    percent_pattern_4: Percent = None
    cribriform_or_intraductal: Flag = None
    variant: Text = None
    benign_mimic: Text = None
    note: Note = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for criterion in MORPHOLOGIC:
            if (getattr(self, criterion.key) or 0) not in criterion.words:
                raise ValueError(f"{criterion.name} is scored from 0 to {max(criterion.words)}.")
        if self.gleason is None and all(getattr(self, each.key) is None for each in MORPHOLOGIC):
            raise ValueError("Give the Gleason score, or score at least one criterion.")
        if self.percent_pattern_4 and self.gleason and Gleason.parse(self.gleason).level == BENIGN:
            raise ValueError("Benign tissue has no pattern 4.")
        return self


def findings_of(source: object) -> dict[str, Any]:
    """The fields of `Findings`, from a form or from a stored reading."""
    return {name: getattr(source, name) for name in Findings.model_fields}
