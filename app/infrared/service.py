"""From attaching an image to accepting its fit. Callers hold the case, so changes to its image take turns."""

from pathlib import PurePosixPath
from typing import Literal

import numpy as np
from sqlalchemy import select

from acinus.errors import AcinusError
from acinus.infrared.cell_types import IMAGE_SUFFIXES, check_legend
from app.accounts.tables import User
from app.audit import trail
from app.cases.analysis import request_analysis
from app.cases.tables import Case
from app.db import Session, now
from app.errors import Conflict, NotFound
from app.infrared.schemas import CELL_TYPES, Acceptance, Attachment, Move, Settings
from app.infrared.tables import MODEL_KIND, ImageKind, InfraredFit, InfraredImage
from app.jobs.service import enqueue
from app.jobs.tables import Queue
from app.learning import versions
from app.slides import uploads
from app.slides.staging import checksum_of
from app.slides.tables import SlideState
from app.storage import files

Need = Literal["reading", "pixel size", "legend", "classifier", "H&E"]


def of_case(db: Session, case: Case) -> InfraredImage | None:
    return db.scalar(select(InfraredImage).filter_by(case_id=case.id))


def find(db: Session, case: Case) -> InfraredImage:
    if image := of_case(db, case):
        return image
    raise NotFound("This case has no infrared image.")


def attach(db: Session, case: Case, attachment: Attachment, *, by: User) -> InfraredImage:
    if earlier := of_case(db, case):
        if earlier.picture:
            raise Conflict("This case already has an infrared image. Remove it first.")
        delete(db, earlier)
    found = uploads.finished(db, attachment.uploads, by=by)
    if len({upload.name.casefold() for upload in found}) < len(found):
        raise AcinusError("Two of the files have the same name. Choose the files of one cube.")
    coloured = len(found) == 1 and PurePosixPath(found[0].name).suffix.lower() in IMAGE_SUFFIXES
    parts = {upload.name: uploads.keep(db, upload, files.new_name("infrared")) for upload in found}
    image = InfraredImage(
        case_id=case.id,
        kind=ImageKind.COLOUR_CODED if coloured else ImageKind.CUBE,
        parts={name: stored.name for name, stored in parts.items()},
        checksum=checksum_of(stored.sha256 for stored in parts.values()),
        pixel_um=attachment.pixel_um,
    )
    db.add(image)
    db.flush()
    enqueue(db, "infrared.read", subject=image.subject, queue=Queue.INTERACTIVE, image_id=image.id)
    trail.record(db, by, "changed", case.subject, "infrared image attached")
    return image


def needs(db: Session, image: InfraredImage) -> Need | None:
    """The first thing that stands between the image and its registration."""
    if not image.picture:
        return "reading"
    if not image.pixel_um:
        return "pixel size"
    if image.kind is ImageKind.COLOUR_CODED and not image.legend:
        return "legend"
    if image.kind is ImageKind.CUBE and not versions.active(db, MODEL_KIND):
        return "classifier"
    return None if image.case.slide.state is SlideState.READY else "H&E"


def register_when_ready(db: Session, image: InfraredImage, *, queue: Queue = Queue.INTERACTIVE) -> None:
    """Replace a fit that nobody has accepted."""
    if image.in_use:
        return
    drop_fit(db, image)
    if not needs(db, image):
        enqueue(db, "infrared.register", subject=image.subject, queue=queue, image_id=image.id)


def configure(db: Session, image: InfraredImage, settings: Settings, *, by: User) -> None:
    """Set the pixel size or the legend, and register again."""
    if image.in_use:
        raise Conflict("This map is in use. Stop using it first.")
    if settings.legend:
        if image.kind is ImageKind.CUBE:
            raise AcinusError("A cube has no legend: its cell types come from the classifier.")
        check_legend({colour: CELL_TYPES[word] for colour, word in settings.legend.items()})
        image.legend = settings.legend
    image.pixel_um = settings.pixel_um or image.pixel_um
    register_when_ready(db, image)
    trail.record(db, by, "changed", image.case.subject, "infrared settings")


def _seen_fit(image: InfraredImage, fit_id: int) -> InfraredFit:
    if not image.fit or image.fit.id != fit_id:
        raise Conflict("The map has been registered again since you saw it. Look at the new overlay first.")
    return image.fit


def move(db: Session, image: InfraredImage, by_hand: Move, *, by: User) -> None:
    """A new fit takes the old one's place, because analyses and acceptances name a fit by its id."""
    fit, slide = _seen_fit(image, by_hand.fit_id), image.case.slide
    if image.in_use:
        raise Conflict("This map is in use. Stop using it first.")
    box = image.case.box or slide.box
    centre = np.array([box.x + box.width / 2, box.y + box.height / 2])
    cos, sin = np.cos(np.radians(by_hand.degrees)), np.sin(np.radians(by_hand.degrees))
    turn = np.array([[cos, -sin], [sin, cos]])
    matrix = turn @ np.array(fit.matrix)
    matrix[:, 2] += centre - turn @ centre + np.array([by_hand.right_um, by_hand.down_um]) / (slide.mpp or 1)
    same = (
        "file",
        "classifier_id",
        "cell_types",
        "mirrored",
        "correlation",
        "margin",
        "least_margin",
        "coverage",
    )
    moved = InfraredFit(
        **{name: getattr(fit, name) for name in same},
        matrix=matrix.tolist(),
        degrees=(fit.degrees + by_hand.degrees) % 360,
        good=False,
        moved=True,
    )
    image.fit = None
    db.flush()
    image.fit = moved
    db.flush()
    trail.record(db, by, "changed", image.case.subject, f"infrared fit {moved.id} placed by hand")


def accept(db: Session, image: InfraredImage, acceptance: Acceptance, *, by: User) -> None:
    """From now on the case's features use the map's epithelium and stroma."""
    fit = _seen_fit(image, acceptance.fit_id)
    if not fit.good and not acceptance.despite_poor_fit:
        doubt = "was placed by hand" if fit.moved else "is poor"
        raise AcinusError(f"The fit {doubt}. Confirm that the overlay is right to use it all the same.")
    if not fit.accepted_at:
        fit.accepted_at, fit.accepted_by_id = now(), by.id
        request_analysis(db, image.case)
        trail.record(db, by, "changed", image.case.subject, f"infrared fit {fit.id} accepted")


def withdraw(db: Session, image: InfraredImage, *, by: User) -> None:
    """Go back to the H&E's own epithelium and stroma."""
    if image.fit and image.in_use:
        image.fit.accepted_at = image.fit.accepted_by_id = None
        request_analysis(db, image.case)
        trail.record(db, by, "changed", image.case.subject, f"infrared fit {image.fit.id} withdrawn")


def remove(db: Session, image: InfraredImage, *, by: User) -> None:
    withdraw(db, image, by=by)
    trail.record(db, by, "deleted", image.case.subject, "infrared image")
    delete(db, image)


def drop_fit(db: Session, image: InfraredImage) -> None:
    if fit := image.fit:
        image.fit = None
        db.flush()
        files.release(db, [fit.file])


def delete(db: Session, image: InfraredImage) -> None:
    drop_fit(db, image)
    db.delete(image)
    db.flush()
    files.release(db, filter(None, [*image.parts.values(), image.file, image.picture]))
