"""Finding, opening, scaling and removing slides."""

import functools
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from sqlalchemy import ColumnElement, Select, bindparam, false, or_, select, true

from acinus.errors import AcinusError
from acinus.slides import reader
from acinus.slides.errors import ScaleError, SlideError
from acinus.slides.scale import ScaleSource, checked_mpp, objective_mpp
from app.accounts.tables import User
from app.audit import trail
from app.chunks import where_in
from app.db import LARGEST_ID, Session
from app.errors import Conflict, NotFound
from app.library import Library
from app.slides import signals
from app.slides.tables import Analysis, Slide, SlideState
from app.storage import files

Scale = tuple[float, ScaleSource]


def _owned(*, visibly: bool) -> ColumnElement[bool]:
    def owned_by(uses: Select[Any, Any]) -> ColumnElement[bool]:
        slide_id, visible = uses.selected_columns
        return uses.where(slide_id == Slide.id, visible if visibly else true()).correlate(Slide).exists()

    return or_(false(), *map(owned_by, signals.owners.send()))


@functools.cache
def is_unused() -> ColumnElement[bool]:
    return ~_owned(visibly=False)


def unused_among(db: Session, slide_ids: Iterable[int]) -> set[int]:
    return set(where_in(db, select(Slide.id).where(is_unused()), Slide.id, slide_ids))


@functools.cache
def is_visible() -> ColumnElement[bool]:
    """False for a slide whose owners are all in the bin."""
    return or_(_owned(visibly=True), is_unused())


@functools.cache
def _visible_by_id() -> Select[Slide]:
    return select(Slide).where(Slide.id == bindparam("slide_id"), is_visible())


def find(db: Session, slide_id: int) -> Slide:
    slide = db.scalar(_visible_by_id(), {"slide_id": slide_id if 0 < slide_id <= LARGEST_ID else 0})
    if slide is None:
        raise NotFound("There is no such slide.")
    return slide


def require_viewable(slide: Slide) -> None:
    if not slide.is_viewable:
        raise Conflict(slide.problem or "The slide is still being prepared.")


def stamp(path: Path) -> str:
    status = path.stat()
    return f"{status.st_size}:{int(status.st_mtime)}"


def locate(library: Library, slide: Slide) -> tuple[Path, Path | None]:
    """The file to open, and its pyramid if it has one."""
    pyramid = files.path(library, slide.pyramid) if slide.pyramid else None
    if slide.server_path is None:
        return files.path(library, slide.files[0]), pyramid
    path = Path(slide.server_path)
    if not path.is_file() or stamp(path) != slide.server_stamp:
        raise SlideError("This slide is read from a server folder, where its file has been moved or changed.")
    return path, pyramid


def open_slide(library: Library, slide: Slide) -> reader.Slide:
    """Open a slide's pixels, at its stored scale. For jobs and commands: a bad file can crash its decoder."""
    require_viewable(slide)
    path, pyramid = locate(library, slide)
    return reader.open_slide(path, mpp=slide.mpp, pyramid=pyramid)


def given_scale(mpp: float | None, objective: int | None) -> Scale | None:
    if mpp is not None and objective is not None:
        raise ScaleError("Give the microns per pixel or the objective, not both.")
    if objective is not None:
        return objective_mpp(objective), ScaleSource.OBJECTIVE
    return None if mpp is None else (checked_mpp(mpp), ScaleSource.ENTERED)


def required_scale(mpp: float | None, objective: int | None) -> Scale:
    if scale := given_scale(mpp, objective):
        return scale
    raise ScaleError("Give the microns per pixel, or choose the objective.")


def set_scale(
    db: Session, slide: Slide, *, mpp: float | None = None, objective: int | None = None, by: User | None
) -> None:
    set_scales(db, {slide: required_scale(mpp, objective)}, by=by)


def set_scales(db: Session, scales: Mapping[Slide, Scale], *, by: User | None) -> None:
    ids = [slide.id for slide in scales]
    locked = select(Slide).order_by(Slide.id).with_for_update().execution_options(populate_existing=True)
    held = list(where_in(db, locked, Slide.id, ids))
    unused, heeded = unused_among(db, ids), []
    for slide in held:
        if slide.state is SlideState.FAILED:
            raise AcinusError(slide.problem)
        former = slide.mpp
        slide.mpp, slide.mpp_source = scales[slide]
        trail.record(db, by, "set the scale", slide.subject, f"{slide.mpp:g} µm/px")
        if slide.mpp != former and slide.is_viewable:
            slide.state, slide.problem = SlideState.READY, ""
            if former or slide.id not in unused:  # otherwise nothing has been made of it yet
                heeded.append(slide)
    db.flush()
    for slide in heeded:
        signals.slide_changed.send(db, slide)


def release_files(db: Session, slide: Slide) -> None:
    files.release(db, [*slide.files, *filter(None, [slide.pyramid])])
    slide.files, slide.pyramid, slide.server_path = [], None, None


def remove_if_unused(db: Session, slide_id: int) -> bool:
    """Erase a slide with its files, analyses and regions, unless something still owns it."""
    db.flush()
    # The lock waits for anyone who is about to own it.
    slide = db.get(Slide, slide_id, with_for_update=True)
    if slide is None or not unused_among(db, [slide_id]):
        return False
    files.release(db, db.scalars(select(Analysis.file).filter_by(slide_id=slide_id)).all())
    release_files(db, slide)
    db.delete(slide)
    db.flush()
    return True
