"""The grid of a whole slide: the one that was found, one that a person edited, or another section's."""

import math
from collections.abc import Sequence
from dataclasses import asdict, replace

from acinus.errors import AcinusError
from acinus.tma.grid import Position, check_grid
from acinus.tma.sections import transfer
from app.accounts.tables import User
from app.audit import trail
from app.cases.patients import forget_unused
from app.db import Session
from app.errors import Conflict
from app.slides.service import require_viewable
from app.tma import mapping, scoring
from app.tma.access import cores_of, require_open
from app.tma.arrays import draw_lots
from app.tma.forms import CorePositionIn, GridIn
from app.tma.tables import Core, CoreState, Layout, TissueArray


def start(db: Session, array: TissueArray, grid: Sequence[Position]) -> None:
    _apply(db, array, [CorePositionIn(**asdict(position)) for position in grid])


def edit(db: Session, array: TissueArray, grid: GridIn, *, by: User) -> None:
    """Replace the grid. If cores are renumbered, the map is taken off."""
    require_open(array)
    if grid.version != array.grid_version:
        raise Conflict("Somebody has changed this grid since you opened it. Reload the page.")
    _apply(db, array, grid.positions)
    trail.record(db, by, "changed the grid", array.subject)


def reuse(db: Session, array: TissueArray, source: TissueArray, *, by: User) -> None:
    """Take the rows, columns, patients and controls of another section of the same block."""
    require_open(array)
    if source.id == array.id or source.layout is not Layout.SLIDE or not source.grid_version:
        raise AcinusError("Choose another whole slide that has a grid.")
    theirs, ours = cores_of(db, source), cores_of(db, array)
    grid = transfer([core.position for core in theirs], [core.position for core in ours])
    same_tissue = {(core.x, core.y): core.id for core in ours if core.has_tissue}
    _apply(db, array, [CorePositionIn(id=same_tissue.get((p.x, p.y)), **asdict(p)) for p in grid])
    # Tissue calls stay behind: a deeper section may have run out of tumour.
    entries = {(core.row, core.column): replace(core.entry, tissue=None) for core in theirs}
    if any(map(str, entries.values())):
        mapping.assign(
            db, array, {core: entries.get((core.row, core.column)) for core in cores_of(db, array)}
        )
    trail.record(db, by, "reused a layout", array.subject, source.subject)


def _apply(db: Session, array: TissueArray, positions: Sequence[CorePositionIn]) -> None:
    if array.slide is None:
        raise Conflict("Loose spots have no grid.")
    require_viewable(array.slide)
    cores = {core.id: core for core in cores_of(db, array)}
    _check(positions, cores)
    kept = {position.id: position for position in positions if position.id}
    renumbered = not kept or any(
        (cores[i].row, cores[i].column) != (new.row, new.column) for i, new in kept.items()
    )
    if renumbered and any(core.patient_id or core.control for core in cores.values()):
        mapping.assign(db, array, dict.fromkeys(cores.values()))
        array.mapped_at = None
    for core in [core for core in cores.values() if core.id not in kept]:
        _require_unread(core)
        scoring.forget_analysis(db, core)
        db.delete(core)
    forget_unused(db, {core.patient_id for core in cores.values()})
    lots, changed = draw_lots(len(positions)), []
    for position, lot in zip(positions, lots, strict=True):
        if position.id:
            core = cores[position.id]
        else:
            db.add(core := Core(array=array, slide=array.slide, lot=lot, state=CoreState.MISSING))
        if _move(db, core, position):
            changed.append(core)
    array.layout, array.failure, array.grid_version = Layout.SLIDE, "", array.grid_version + 1
    db.flush()
    scoring.request(db, changed)


def _check(positions: Sequence[CorePositionIn], cores: dict[int, Core]) -> None:
    check_grid([Position(**position.model_dump(exclude={"id"})) for position in positions])
    ids = [position.id for position in positions if position.id]
    if len(set(ids)) < len(ids) or not set(ids) <= cores.keys():
        raise AcinusError("Each id must be that of a core of this array, and appear once.")


def _move(db: Session, core: Core, to: CorePositionIn) -> bool:
    """Whether the core now needs scoring."""
    was = core.position if core.id else None
    core.row, core.column = to.row, to.column
    if core.state is CoreState.ERASED or (
        was and (was.x, was.y, was.radius, was.missing) == (to.x, to.y, to.radius, to.missing)
    ):
        return False
    if was:
        if to.missing or math.hypot(was.x - to.x, was.y - to.y) > was.radius:
            _require_unread(core)
            if core.tissue_by_id:
                core.tissue = core.tissue_by_id = None
        scoring.forget_analysis(db, core)
        scoring.retire_result(db, core)
    core.x, core.y, core.radius = to.x, to.y, to.radius
    core.state, core.failure = CoreState.MISSING if to.missing else CoreState.WAITING, ""
    return not to.missing


def _require_unread(core: Core) -> None:
    if any(not reading.undone_at for reading in core.readings):
        raise Conflict(
            f"{core.name} has been read, so it can't be removed or put on other tissue. Undo its readings "
            f"first."
        )
