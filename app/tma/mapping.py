"""Saying whose each core is, and what it holds: from a map, or by hand."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from acinus.errors import AcinusError
from acinus.sheets import limits
from acinus.sheets.cells import quoted
from acinus.sheets.read import clean
from acinus.tma import placing
from acinus.tma.entries import Entry
from acinus.tma.maps import TmaMap, read_map
from acinus.tma.placing import MapMismatch, Orientation
from app.accounts.tables import User
from app.audit import trail
from app.cases.patients import forget_unused, patients_by_label
from app.db import Session, now
from app.errors import Conflict
from app.library import Library
from app.tma.access import cores_of, cores_where, find_array, require_open
from app.tma.forms import CoreChange, MapIn, TissueCalls
from app.tma.spot_names import name_digest
from app.tma.tables import Core, CoreState, Layout, TissueArray


@dataclass(frozen=True)
class Preview:
    entries: dict[Core, Entry | None]
    note: str = ""  # how the sheet was understood
    mismatch: str = ""  # why it can't be confirmed
    warnings: list[str] = field(default_factory=list)
    better: Orientation | None = None  # a way to lay the map that fits the slide clearly better

    @property
    def digest(self) -> str:
        """Names what was shown, so that nothing else is confirmed."""
        shown = [(core.id, core.position, entry) for core, entry in self.entries.items()]
        return hashlib.sha256(repr(shown).encode()).hexdigest()[:16]


def preview(db: Session, array: TissueArray, tma_map: TmaMap, orientation: Orientation) -> Preview:
    cores = cores_of(db, array)
    if not cores:
        raise Conflict("This array has no cores yet.")
    try:
        shown = (
            _by_image(cores, tma_map) if tma_map.by_image else _by_place(array, cores, tma_map, orientation)
        )
    except MapMismatch as mismatch:
        return Preview(dict.fromkeys(cores), tma_map.note, str(mismatch))
    if blank := [core.name for core, entry in shown.entries.items() if core.has_tissue and not entry]:
        names = ", ".join(blank[:12]) + "…" * (len(blank) > 12)
        shown.warnings.append(f"There is tissue where the map is blank: {names}.")
    return replace(shown, note=tma_map.note)


def _by_place(array: TissueArray, cores: list[Core], tma_map: TmaMap, orientation: Orientation) -> Preview:
    if array.layout is Layout.NUMBERED_SPOTS:
        raise MapMismatch("These spots have no positions. Give a list with the columns image and patient.")
    is_as_drawn = orientation == Orientation()
    if array.layout is Layout.NAMED_SPOTS and tma_map.by_name and is_as_drawn:
        # Both sides name their positions, so nothing can shift, and a whole row of spots may be absent.
        return Preview({core: tma_map.by_name.get((core.row, core.column)) for core in cores})
    grid = [core.position for core in cores]
    placed = placing.place(tma_map, grid, orientation)
    warnings = []
    if tma_map.by_name and is_as_drawn and tma_map.by_name != placed:
        warnings.append("The map's own names are not the slide's, which has A-1 at the top left.")
    entries = {core: placed.get((core.row, core.column)) for core in cores}
    return Preview(entries, warnings=warnings, better=placing.better_orientation(tma_map, grid, orientation))


def _by_image(cores: list[Core], tma_map: TmaMap) -> Preview:
    digests = [core.name_digest for core in cores]
    by_digest: dict[str | None, Entry] = {}
    for name, entry in tma_map.by_image.items():
        digest = name_digest(name) if len(cores) > 1 or digests[0] else None
        if digests.count(digest) != 1 or digest in by_digest:
            how_many = "no image" if digest not in digests else "more than one image or row"
            raise MapMismatch(f"The map names {quoted(name)}, and there is {how_many} of that name.")
        by_digest[digest] = entry
    return Preview({core: by_digest.get(core.name_digest) for core in cores})


def confirm(db: Session, array: TissueArray, shown: Preview, *, digest: str, by: User) -> None:
    require_open(array)
    if shown.mismatch:
        raise MapMismatch(shown.mismatch)
    if digest != shown.digest:
        raise Conflict("The map or the grid has changed since the preview. Look at the preview again.")
    assign(db, array, shown.entries)
    trail.record(db, by, "confirmed the map", array.subject)


def lay(library: Library, array_id: int, form: MapIn, *, by: User) -> Preview:
    """Preview a map or, given the digest of its preview, confirm it."""
    upload = form.file.file.read(limits.MAX_BYTES + 1) if form.file else b""
    if bool(upload) == bool(form.text.strip()):
        raise AcinusError("Choose a file or paste a map" + (", but not both." if upload else "."))
    tma_map = read_map(upload or form.text, headings=form.headings)
    with library.write() if form.confirm else library.read() as db:
        array = find_array(array_id, db)
        shown = preview(db, array, tma_map, form.orientation)
        if form.confirm:
            confirm(db, array, shown, digest=form.confirm, by=by)
    return shown


def assign(db: Session, array: TissueArray, entries: Mapping[Core, Entry | None]) -> None:
    """A person's tissue call is about the tissue, so it outlasts any map."""
    # An erased patient must not come back with an old map.
    given = {core: entry or Entry() for core, entry in entries.items() if core.state is not CoreState.ERASED}
    patients = patients_by_label(db, [entry.patient for entry in given.values() if entry.patient])
    earlier = {core.patient_id for core in given}
    for core, entry in given.items():
        core.patient, core.control = patients.get(entry.patient or ""), entry.control
        if core.tissue_by_id is None:
            core.tissue = entry.tissue
    array.mapped_at = now()
    forget_unused(db, earlier)


def change_core(db: Session, core: Core, change: CoreChange, *, by: User) -> None:
    require_open(core.array)
    earlier = core.patient_id
    if "patient" in change.model_fields_set:
        label = clean(change.patient)
        core.patient = patients_by_label(db, [label])[label] if label else None
    if "control" in change.model_fields_set:
        core.control = change.control
    if core.control and core.patient:
        raise AcinusError("A control core is no patient's. Clear one or the other.")
    forget_unused(db, {earlier})
    trail.record(db, by, "changed", core.subject)


def call_tissue(db: Session, array: TissueArray, calls: TissueCalls, *, by: User) -> int:
    require_open(array)
    wanted = set(calls.core_ids)
    cores = [
        core for core in cores_where(db, Core.array_id == array.id, Core.id.in_(wanted)) if core.has_tissue
    ]
    if not wanted:
        raise AcinusError("Select some cores first.")
    if len(cores) < len(wanted):
        raise AcinusError("Some of these cores are missing, or are not of this array.")
    for core in cores:
        core.tissue, core.tissue_by_id = calls.tissue, by.id if calls.tissue else None
    trail.record(db, by, "called the tissue", array.subject, f"{len(cores)} {calls.tissue or 'uncalled'}")
    return len(cores)
