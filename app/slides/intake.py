"""Making slides of staged files and of uploads. An image that is already here is never added again."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import select

from acinus.errors import AcinusError
from acinus.slides import bundles
from app.accounts.tables import User
from app.db import Session
from app.errors import Conflict
from app.jobs.service import enqueue_all
from app.jobs.tables import Queue
from app.slides import service, staging, uploads
from app.slides.staging import Staged
from app.slides.tables import Slide, SlideState, Upload

MOST_WAITED_FOR = 4


class Claimed(NamedTuple):
    upload: Upload  # of its first file, whose name finds its row in a sheet and is never to be stored
    slide: Slide
    known: bool  # the same image was in the library already


def add(db: Session, staged: Staged, *, mpp: float | None = None) -> Slide:
    """The slide of what `staging.stage` gave: ready, or in need of a scale."""
    slide = db.scalar(staging.same_image(staged.columns["checksum"]).with_for_update())
    if slide is not None:
        if staged.stored and slide.files != staged.columns["files"]:
            db.after_commit(lambda: staging.discard(db.library, staged))
    elif not staged.stored:
        raise Conflict("The image was erased from the library while it was being added. Try again.")
    else:
        slide = Slide()
        settle(db, slide, staged)
    _apply_scale(db, slide, mpp, None, by=None)
    return slide


def settle(db: Session, slide: Slide, staged: Staged) -> None:
    """Fill in a slide from its files. A scale that a person gave stands."""
    given = {"mpp": slide.mpp, "mpp_source": slide.mpp_source} if slide.mpp else {}
    for name, value in (staged.columns | given).items():
        setattr(slide, name, value)
    slide.state = SlideState.NEEDS_SCALE
    if slide.mpp:
        slide.state, slide.problem = SlideState.READY, ""
    db.add_all([slide, *staged.stored])
    db.flush()


def claim_slides(
    db: Session, found: Sequence[Upload], *, by: User, mpp: float | None = None, objective: int | None = None
) -> list[Claimed]:
    """Make slides of finished uploads, joining the files of MIRAX, VMS and DICOM slides.

    It is quick whatever their size. A new slide is `PREPARING` until a job has looked at it.
    """
    service.given_scale(mpp, objective)
    sent = [upload for upload in found if not upload.server_path and not bundles.is_litter(Path(upload.name))]
    claimed = [_in_place(db, upload) for upload in found if upload.server_path]
    with staging.scratch_folder(db.library) as folder:
        for entry, parts in _grouped(db, sent, folder).items():
            checksums = {part: upload.sha256 or "" for part, upload in parts.items()}
            checksum = staging.checksum_of(checksums.values())
            slide = known = db.scalar(staging.same_image(checksum).with_for_update())
            if slide is None:
                staged = Staged({"checksum": checksum})
                uploads.remove_unless_committed(db, staged.stored)
                staging.store(db.library, staged, entry, checksums, link=True)
                slide = Slide(state=SlideState.PREPARING, **staged.columns)
                db.add_all([slide, *staged.stored])
            claimed.append(Claimed(parts[entry], slide, known is not None))
    if not claimed:
        raise AcinusError("None of the files is an image.")
    db.flush()
    queue = Queue.INTERACTIVE if len(claimed) <= MOST_WAITED_FOR else Queue.BATCH
    for each in claimed:
        _apply_scale(db, each.slide, mpp, objective, by=by)
    new = {slide.subject: {"slide_id": slide.id} for _, slide, is_known in claimed if not is_known}
    enqueue_all(db, "slides.prepare", new, queue=queue)
    uploads.discard(db, found)
    return claimed


def _grouped(db: Session, sent: Sequence[Upload], folder: Path) -> dict[Path, dict[Path, Upload]]:
    """Lay uploads out under their own names, and give each slide's entry with all of its files."""
    laid_out: dict[Path, Upload] = {}
    for upload in sent:
        target = folder / "sent" / upload.name
        try:
            _link(uploads.path(db.library, upload), target)
        except (FileExistsError, NotADirectoryError):  # two files of one name, from different folders
            _link(uploads.path(db.library, upload), target := folder / upload.id / target.name)
        laid_out[target] = upload
    groups = {
        entry: {part: laid_out[part] for part in bundles.slide_files(entry).values()}
        for entry in bundles.find_slides(folder)
    }
    # Anything else becomes a slide too, so that its sender is told what is wrong with it.
    used = {part for parts in groups.values() for part in parts}
    beside_mirax = {entry.with_suffix("") for entry in groups if entry.suffix.lower() == ".mrxs"}
    for path, upload in laid_out.items():
        if path not in used and path.parent not in beside_mirax:
            groups[path] = {path: upload}
    return {path: groups[path] for path in laid_out if path in groups}


def _link(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    target.hardlink_to(source)


def _in_place(db: Session, upload: Upload) -> Claimed:
    place = {
        "server_path": upload.server_path,
        "server_stamp": service.stamp(uploads.path(db.library, upload)),
    }
    if slide := db.scalar(select(Slide).filter_by(**place).with_for_update()):
        return Claimed(upload, slide, True)
    slide = Slide(state=SlideState.PREPARING, size=upload.size, files=[], **place)
    db.add(slide)
    return Claimed(upload, slide, False)


def _apply_scale(
    db: Session, slide: Slide, mpp: float | None, objective: int | None, *, by: User | None
) -> None:
    scale = service.given_scale(mpp, objective)
    if scale is None or (slide.mpp and math.isclose(slide.mpp, scale[0], rel_tol=0.01)):
        return
    if slide.mpp and not service.unused_among(db, [slide.id]):
        raise Conflict(
            f"This image is already in the library at {slide.mpp:.3g} µm/px, not {scale[0]:.3g}. "
            "Leave the scale out, or correct it on the image's page first."
        )
    service.set_scale(db, slide, mpp=mpp, objective=objective, by=by)
