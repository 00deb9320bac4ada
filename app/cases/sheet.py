"""The sheet of cases: its columns, and its rows as checked values."""

from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from acinus.errors import AcinusError
from acinus.retrieval.criteria import MORPHOLOGIC, Gleason
from acinus.sheets.cells import is_unknown, parse_flag, parse_number, parse_whole, quoted
from acinus.sheets.read import Source
from acinus.sheets.table import Column, Record, Table, read_table
from acinus.slides.field import Box
from acinus.slides.scale import ENTERED_MPP
from app.cases.forms import (
    LABEL_LENGTH,
    MAX_AGE,
    MAX_PSA,
    PSA_UNITS,
    TEXT_LENGTH,
    Clinical,
    Findings,
    split_bound,
)
from app.cases.identifiers import is_identifier

Model = TypeVar("Model", bound=BaseModel)

REGION = ("region_x", "region_y", "region_width", "region_height")
COLUMNS = (
    Column("case", ("case id", "case number", "case no"), required=True),
    Column("patient", ("patient id", "patient number", "patient no")),
    Column("image", ("image file", "image path", "file", "file name")),
    Column("image_checksum"),
    Column(
        "mpp", ("microns per pixel", "µm/px", "um/px", "pixel size"), units=("µm/px", "um/px", "µm", "um")
    ),
    *(Column(name, units=("px",)) for name in REGION),
    *(Column(criterion.key, (criterion.name,)) for criterion in MORPHOLOGIC),
    Column("gleason", ("gleason score", "gleason grade", "gleason sum")),
    Column("gleason_primary", ("primary gleason", "primary pattern")),
    Column("gleason_secondary", ("secondary gleason", "secondary pattern")),
    Column("percent_pattern_4", ("% pattern 4", "pattern 4 percent"), units=("%",)),
    Column("cribriform_or_intraductal", ("cribriform", "cribriform/intraductal")),
    Column("variant"),
    Column("benign_mimic"),
    Column("reading_note"),
    Column("reader"),
    Column("signed_off"),
    Column("in_library"),
    Column("age", ("patient age",), units=("years", "yrs", "y")),
    Column("surgery_type", ("surgery", "type of surgery")),
    Column("psa", ("psa level",), units=PSA_UNITS),
    Column("stage"),
    Column("prior_treatment", ("previous treatment",)),
    Column("outcome"),
)
_USUAL = {"case", "patient", "image", "mpp", *Findings.model_fields, *Clinical.model_fields}
USUAL_HEADINGS = [column.name for column in COLUMNS if column.name in _USUAL]


@dataclass(frozen=True)
class CaseRow:
    record: Record
    label: str
    patient: str | None
    image: str | None
    checksum: str | None
    mpp: float | None
    box: Box | None
    clinical: Clinical
    findings: Findings | None  # None where nothing is scored
    reader: str | None
    signed_off: bool | None  # None where the sheet does not say
    in_library: bool | None


def read_cases(source: Source) -> tuple[Table, list[CaseRow]]:
    """The sheet and its rows. Problems are left in the table, so that the caller can add its own."""
    table = read_table(source, COLUMNS)
    rows = [_row(record) for record in table.records]
    first_row: dict[str, int] = {}
    for row in rows:
        first = first_row.setdefault(row.label.casefold(), row.record.row)
        if row.label and first != row.record.row:
            row.record.complain("case", f"{quoted(row.label)} is also in row {first}. A case has one row.")
    return table, rows


def _row(record: Record) -> CaseRow:
    return CaseRow(
        record=record,
        label=record.parse("case", _label) or "",
        patient=None
        if is_unknown(record.text("patient"))
        else record.parse("patient", partial(_label, most=TEXT_LENGTH)),
        image=record.text("image") or None,
        checksum=record.text("image_checksum").lower() or None,
        mpp=record.number("mpp", low=ENTERED_MPP[0], high=ENTERED_MPP[1]),
        box=_box(record),
        clinical=_clinical(record),
        findings=_findings(record),
        reader=record.parse("reader", _label),
        signed_off=record.parse("signed_off", parse_flag),
        in_library=record.parse("in_library", parse_flag),
    )


def _label(text: str, *, most: int = LABEL_LENGTH) -> str:
    if len(text) > most:
        raise AcinusError(f"this is longer than {most} characters.")
    return text


def _box(record: Record) -> Box | None:
    if not any(record.text(name) for name in REGION):
        return None
    x, y, width, height = (
        record.parse(name, lambda text: parse_whole(text, low=0, high=1e7)) for name in REGION
    )
    if x is None or y is None or not width or not height:
        record.complain("region_x", f"a region needs all of {', '.join(REGION)}.")
        return None
    return Box(x, y, width, height)


def _clinical(record: Record) -> Clinical:
    age = record.number("age", low=0, high=MAX_AGE)
    values: dict[str, Any] = {name: record.text(name) for name in Clinical.model_fields}
    values |= {
        "age": None if age is None else int(age),  # completed years
        "psa": _psa(record),
        "psa_bound": split_bound(record.text("psa"))[0],
        "other_data": {name: text for name, text in record.others().items() if not is_identifier(name)},
    }
    return _validated(Clinical, values, record) or Clinical()


def _psa(record: Record) -> float | None:
    if is_unknown(record.text("psa")):
        return None
    number = partial(
        parse_number, low=0, high=MAX_PSA, units=PSA_UNITS, decimal_mark=record.table.decimal_marks["psa"]
    )
    return record.parse("psa", lambda text: number(split_bound(text)[1]))


def _findings(record: Record) -> Findings | None:
    known_problems = len(record.table.problems)
    values: dict[str, Any] = {each.key: record.parse(each.key, each.parse) for each in MORPHOLOGIC}
    values["gleason"] = _gleason(record)
    percent = record.number("percent_pattern_4", low=0, high=100)
    if percent is not None and not percent.is_integer():
        record.complain("percent_pattern_4", "write a whole percentage, such as 40 or 40%.")
    values["percent_pattern_4"] = percent
    if not is_unknown(record.text("cribriform_or_intraductal")):
        values["cribriform_or_intraductal"] = record.parse("cribriform_or_intraductal", parse_flag)
    values |= {name: record.text(name) or None for name in ("variant", "benign_mimic")}
    if len(record.table.problems) > known_problems or all(value is None for value in values.values()):
        return None
    return _validated(Findings, values | {"note": record.text("reading_note")}, record)


def _gleason(record: Record) -> str | None:
    whole = record.parse("gleason", Gleason.parse)
    patterns = [record.parse(name, parse_whole) for name in ("gleason_primary", "gleason_secondary")]
    if patterns == [None, None]:
        return str(whole) if whole else None
    if None in patterns:
        record.complain("gleason_primary", "give both Gleason patterns, or neither.")
        return None
    parts = record.parse("gleason_primary", lambda _: Gleason.parse("{}+{}".format(*patterns)))
    if parts and whole and whole not in (parts, Gleason(parts.level)):
        record.complain("gleason", f"{whole} does not agree with the patterns, {parts}.")
    return str(parts) if parts else None


def _validated(model: type[Model], values: dict[str, Any], record: Record) -> Model | None:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        for problem in error.errors():
            place = [str(part) for part in problem["loc"] if part not in ("other_data", "[key]")]
            record.complain(place[0] if place else None, problem["msg"].removeprefix("Value error, "))
        return None
