"""An H&E tissue microarray, de-arrayed into a case for each core."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

from sqlalchemy import select

from acinus.errors import AcinusError
from acinus.slides.field import Box
from acinus.tma import placing
from acinus.tma.entries import Entry
from acinus.tma.grid import Position, check_grid, position_name
from acinus.tma.maps import read_map
from app.accounts.tables import User
from app.audit import trail
from app.cases import service
from app.cases.forms import LABEL_LENGTH
from app.cases.tables import Case, CoreGrid
from app.db import Session
from app.errors import Conflict
from app.jobs import service as jobs
from app.jobs.tables import Job, JobState, Queue
from app.slides.service import require_viewable

FIND_CORES = "cases.find_cores"


@dataclass(frozen=True)
class Core:
    name: str
    box: Box
    patient: str | None
    control: bool


@dataclass(frozen=True)
class Layout:
    cores: list[Core]  # those with tissue
    doubt: str | None  # why the map may lie the wrong way round


def _require_whole(case: Case) -> None:
    require_viewable(case.slide)
    if case.box:
        raise AcinusError("This case is only a part of its slide. Open the case of the whole slide.")


def find_cores(db: Session, case: Case) -> Job:
    _require_whole(case)
    return jobs.enqueue(db, FIND_CORES, subject=case.subject, queue=Queue.INTERACTIVE, case_id=case.id)


def has_cores(db: Session, case: Case) -> bool:
    return db.get(CoreGrid, case.id) is not None


def grid_of(db: Session, case: Case) -> list[Position]:
    if (grid := db.get(CoreGrid, case.id)) is None:
        raise Conflict("The cores of this slide have not been found yet.")
    return [Position(**values) for values in grid.positions]


def set_grid(db: Session, case: Case, positions: Sequence[Position]) -> None:
    in_order = sorted(positions, key=lambda position: (position.row, position.column))
    db.merge(CoreGrid(case_id=case.id, positions=[asdict(position) for position in in_order]))


def edit_grid(db: Session, case: Case, positions: Sequence[Position], *, by: User) -> None:
    _require_whole(case)
    check_grid(positions)
    if (search := jobs.latest(db, case.subject, kind=FIND_CORES)) and search.is_open:
        jobs.end(db, search, JobState.CANCELLED, "The grid was laid out by hand.")
    set_grid(db, case, positions)
    trail.record(db, by, "changed the grid", case.subject)


def layout(db: Session, case: Case, tma_map: str, orientation: placing.Orientation) -> Layout:
    """The cores, with their patients unless the map is empty."""
    positions = grid_of(db, case)
    entries, doubt = {}, None
    if tma_map.strip():
        parsed = read_map(tma_map)
        entries = placing.place(parsed, positions, orientation)
        if better := placing.better_orientation(parsed, positions, orientation):
            doubt = f"The map's blanks fit the slide's gaps better when the map is {better}."
    cores = []
    for position in positions:
        entry = entries.get((position.row, position.column), Entry())
        if not position.missing and (box := position.box.intersection(case.slide.box)):
            cores.append(
                Core(position_name(position.row, position.column), box, entry.patient, bool(entry.control))
            )
    return Layout(cores, doubt)


def _same_core(one: Box, other: Box) -> bool:
    """A core stays the same when its circle is moved a little."""
    shared = one.intersection(other)
    return shared is not None and all(
        2 * shared.width * shared.height > b.width * b.height for b in (one, other)
    )


def add_cores(db: Session, case: Case, found: Layout, *, by: User) -> list[Case]:
    """A case for each core but the controls. One that exists, binned or not, takes the map's patient."""
    on_slide = select(Case).filter_by(slide_id=case.slide_id).order_by(Case.deleted_at.is_not(None), Case.id)
    earlier, cases = [(part, part.box) for part in db.scalars(on_slide) if part.box], []
    for core in (core for core in found.cores if not core.control):
        label = f"{case.label[: LABEL_LENGTH - 12]} {core.name}"
        made = next((part for part, box in earlier if _same_core(box, core.box)), None) or service.add(
            db,
            case.slide,
            core.box,
            label=service.free_label(db, f"{label}.", 2) if service.labelled(db, label) else label,
            patient=core.patient,
            classical=case.classical,
            queue=Queue.BATCH,
            by=by,
        )
        if core.patient and core.patient.casefold() != made.patient.key:
            db.refresh(made, with_for_update=True)
            service.set_clinical(db, made, service.clinical_of(made), patient=core.patient, by=by)
        cases.append(made)
    return [made for made in cases if made.deleted_at is None]
