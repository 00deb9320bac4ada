"""Cases as a sheet that imports again. It names images by checksum: their files' names were never kept."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from sqlalchemy import Select
from sqlalchemy.orm import joinedload

from acinus.sheets.write import Cell
from acinus.tissue.result import WORKING_MPP
from app.accounts.tables import User
from app.audit import trail
from app.cases.blind import hidden_from
from app.cases.forms import Clinical, findings_of
from app.cases.sheet import COLUMNS, REGION
from app.cases.tables import Case
from app.console import progress_bar
from app.db import Session
from app.slides.service import open_slide

HEADINGS = [column.name for column in COLUMNS if not column.name.startswith("gleason_")]


def sheet(
    db: Session, chosen: Select[Case], *, images: Mapping[int, str] | None = None, by: User | None
) -> tuple[list[str], Iterator[list[Cell]]]:
    """Headings and rows. `images` names, by case, cut-outs at the working scale that go with the sheet."""
    own: dict[str, str] = {}
    for data in db.scalars(chosen.with_only_columns(Case.other_data).order_by(Case.id)):
        for name in data:
            own.setdefault(name.casefold(), name)
    trail.record(db, by, "exported", "cases")
    loaded = chosen.options(*map(joinedload, (Case.patient, Case.slide, Case.shown_reading)))

    def rows() -> Iterator[list[Cell]]:
        for cases in db.scalars(loaded.order_by(Case.id).execution_options(yield_per=1000)).partitions():
            hidden = hidden_from(db, by, [case.id for case in cases]) if by else set()
            for case in cases:
                cells = _cells(case, (images or {}).get(case.id), blind=case.id in hidden)
                others = {name.casefold(): text for name, text in case.other_data.items()}
                yield [*map(cells.get, HEADINGS), *map(others.get, own)]

    return [*HEADINGS, *own.values()], rows()


def _cells(case: Case, image: str | None, *, blind: bool) -> dict[str, Cell]:
    cells: dict[str, Cell] = {name: getattr(case, name) for name in Clinical.model_fields}
    cells |= {"case": case.label, "patient": case.patient.label, "image_checksum": case.slide.checksum}
    if case.psa_bound:
        cells["psa"] = case.psa_text
    if image:
        cells |= {"image": image, "mpp": WORKING_MPP}
    else:
        cells |= {"mpp": case.slide.mpp, **dict(zip(REGION, case.box or (), strict=False))}
    if not blind and (reading := case.shown_reading):
        cells |= findings_of(reading)
        cells |= {"reading_note": reading.note, "reader": reading.reader_name}
        cells |= {"signed_off": case.reference_reading_id is not None, "in_library": case.is_reference}
    return cells


def write_images(db: Session, chosen: Select[Case], folder: Path) -> dict[int, str]:
    """Each case's tissue as a PNG. The slides themselves stay here: their labels may name patients."""
    from PIL import Image

    folder.mkdir(parents=True, exist_ok=True)
    names = {}
    with progress_bar() as bar:
        for case in bar.track(db.scalars(chosen).all(), description="Writing images"):
            with open_slide(db.library, case.slide) as pixels:
                Image.fromarray(pixels.field(case.box).rgb).save(folder / f"{case.id}.png", compress_level=1)
            names[case.id] = f"{folder.name}/{case.id}.png"
    return names
