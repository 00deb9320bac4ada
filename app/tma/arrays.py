"""Adding an array, and taking it from an uploaded image to queued cores."""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from sqlalchemy import Select, func, or_, select
from sqlalchemy.orm import joinedload

from acinus.errors import AcinusError
from app.accounts.tables import User
from app.audit import trail
from app.cases.patients import patients_by_label
from app.db import Session
from app.errors import Conflict
from app.jobs.service import enqueue
from app.jobs.tables import Queue
from app.library import Library
from app.slides import intake
from app.slides import service as slides
from app.slides.schemas import ScaleIn
from app.slides.tables import Slide, SlideState
from app.tma import folders, scoring
from app.tma.access import cores_of, require_open
from app.tma.forms import ArrayDetails, ArrayIn
from app.tma.spot_names import name_digest, natural_order, places_in
from app.tma.tables import Core, CoreState, Layout, TissueArray

SURELY_A_SPOT_MM = 1.0
FEWEST_TO_SAMPLE = 10  # cores


@dataclass(frozen=True)
class Added:
    array: TissueArray
    known: bool  # every image was in this array already, so nothing was added


def add_uploads(library: Library, form: ArrayIn, *, by: User) -> Added:
    if form.slide_ids:
        with library.write() as db:
            return add(db, [(str(each), slides.find(db, each)) for each in form.slide_ids], form, by=by)
    with folders.receiving(library, form.uploads, by=by) as (db, found):
        claimed = intake.claim_slides(db, found, by=by, mpp=form.mpp, objective=form.objective)
        return add(db, [(each.upload.name, each.slide) for each in claimed], form, by=by)


def add(db: Session, named: Sequence[tuple[str, Slide]], form: ArrayIn, *, by: User | None) -> Added:
    """One whole slide, or an image a core. Each comes with its file's name, which is not stored."""
    folders.check_count(len(named))
    if form.whole_slide and len(named) > 1:
        raise AcinusError(f"These are {len(named)} images. Add whole slides one at a time.")
    if len({slide.id for _, slide in named}) < len(named):
        raise AcinusError("Two of these files are the same image. Leave one of them out.")
    if known := _holding(db, [slide for _, slide in named], form.marker):
        return Added(known, known=True)
    array = TissueArray(
        **form.model_dump(include=set(ArrayDetails.model_fields)),
        layout=Layout.SLIDE if form.whole_slide else Layout.UNDECIDED,
        sample_share=form.sample_percent / 100,
    )
    db.add(array)
    db.flush()
    array.name = array.name or f"Array {array.id}"
    if len(named) > 1 or form.whole_slide is False or form.names_are_patients:
        add_spots(db, array, named, names_are_patients=form.names_are_patients)
    else:
        array.slide = named[0][1]
        advance(db, array)
    db.flush()
    trail.record(db, by, "added", array.subject)
    return Added(array, known=False)


def advance(db: Session, array: TissueArray) -> None:
    """Once a lone image is ready, have its grid found, unless it is too small to be anything but a spot."""
    slide = array.slide
    if slide is None or array.grid_version or not slide.is_viewable:
        return
    if array.layout is Layout.UNDECIDED and slide.state is SlideState.NEEDS_SCALE:
        return
    if array.layout is Layout.UNDECIDED and side_mm(slide) <= SURELY_A_SPOT_MM:
        add_spots(db, array, [("", slide)])
    else:
        array.failure = ""
        enqueue(db, "tma.dearray", subject=array.subject, queue=Queue.INTERACTIVE, array_id=array.id)


def side_mm(slide: Slide) -> float:
    return max(slide.width, slide.height) * (slide.mpp or 0) / 1000


def add_spots(
    db: Session, array: TissueArray, named: Sequence[tuple[str, Slide]], *, names_are_patients: bool = False
) -> None:
    named = sorted(named, key=lambda pair: natural_order(pair[0]))
    stems = [PurePosixPath(name).stem for name, _ in named]
    places, columns = places_in(stems), math.ceil(math.sqrt(1.5 * len(named)))
    patients = patients_by_label(db, stems) if names_are_patients else {}
    array.layout, array.slide = Layout.NAMED_SPOTS if places else Layout.NUMBERED_SPOTS, None
    array.grid_version, array.failure = 1, ""
    cores = []
    for i, ((name, slide), lot) in enumerate(zip(named, draw_lots(len(named)), strict=True)):
        row, column = places[i] if places else (i // columns + 1, i % columns + 1)
        core = Core(array=array, slide=slide, row=row, column=column, lot=lot, state=CoreState.WAITING)
        core.number, core.patient = None if places else i + 1, patients.get(stems[i])
        core.name_digest = name_digest(name) if name else None
        cores.append(core)
    db.add_all(cores)
    db.flush()
    scoring.request(db, cores)


def draw_lots(count: int) -> list[float]:
    """Each lot is uniform, and together they are evenly spread, so the blind sample has a steady size."""
    if count < FEWEST_TO_SAMPLE:
        return [1.0] * count
    offset = random.random()
    return [(rank + offset) / count for rank in random.sample(range(count), count)]


def _holding(db: Session, images: Sequence[Slide], marker: str) -> TissueArray | None:
    """The array that already has all of these images."""
    same = select(Slide.id).where(
        or_(
            Slide.id.in_([s.id for s in images]),
            Slide.checksum.in_([s.checksum for s in images if s.checksum]),
        ),
        Slide.state != SlideState.FAILED,
    )
    held = select(func.count(Core.slide_id.distinct())).where(
        Core.array_id == TissueArray.id, Core.slide_id.in_(same)
    )
    has_all = or_(held.scalar_subquery() >= len(images), TissueArray.slide_id.in_(same) & (len(images) == 1))
    array = db.scalar(select(TissueArray).where(has_all, TissueArray.deleted_at.is_(None)).limit(1))
    if array and array.marker != marker:
        raise Conflict(f"This is already in array {array.id}, as {array.marker}. Change the marker there.")
    return array


def listed(*, search: str = "", in_bin: bool = False) -> Select[TissueArray]:
    query = select(TissueArray).where(TissueArray.deleted_at.is_not(None) == in_bin)
    for word in search.lower().split()[:10]:
        columns = (TissueArray.name, TissueArray.marker, TissueArray.antibody_clone, TissueArray.staining_run)
        query = query.where(or_(*(func.lower(column).contains(word, autoescape=True) for column in columns)))
    return query.options(joinedload(TissueArray.slide)).order_by(TissueArray.id.desc())


def change(db: Session, array: TissueArray, details: ArrayDetails, *, by: User) -> None:
    require_open(array)
    other_marker = details.marker != array.marker
    for name, value in details.model_dump(exclude_unset=True).items():
        setattr(array, name, value or array.name if name == "name" else value)
    if other_marker:
        scoring.request(db, cores_of(db, array))
    trail.record(db, by, "changed", array.subject)


def set_scale(db: Session, array: TissueArray, scale: ScaleIn, *, by: User) -> None:
    """One scale for all of the array's images that lack one."""
    images = {array.slide, *(core.slide for core in cores_of(db, array))}
    for slide in images:
        if slide and slide.state is SlideState.NEEDS_SCALE:
            slides.set_scale(db, slide, mpp=scale.mpp, objective=scale.objective, by=by)


def try_again(db: Session, array: TissueArray) -> None:
    require_open(array)
    advance(db, array)
    scoring.request(db, [core for core in cores_of(db, array) if core.state is CoreState.FAILED])
