"""A registered map's pixels, as a picture and in a case's segmentation."""

import imagecodecs
import numpy as np
from sqlalchemy import select

from acinus.arrays import ByteArray
from acinus.infrared.overlay import overlay_picture, with_cell_types
from acinus.slides.field import Frame
from acinus.tissue.result import Segmentation
from app.cases.tables import Case
from app.db import Session
from app.errors import NotFound
from app.infrared.tables import InfraredFit, InfraredImage
from app.library import Library
from app.storage import files

_OVERLAY_SIDE = 1600
_SOURCE = "infrared-"


def _types(library: Library, fit: InfraredFit) -> ByteArray:
    return imagecodecs.png_decode(files.path(library, fit.file).read_bytes())


def overlay_png(db: Session, image: InfraredImage) -> bytes:
    """The map over the case's box."""
    if not image.fit:
        raise NotFound("The map has not been registered.")
    box = image.case.box or image.case.slide.box
    zoom = min(1, _OVERLAY_SIDE / max(box.width, box.height))
    shape = (max(1, round(box.height * zoom)), max(1, round(box.width * zoom)))
    frame = Frame(box, shape, (image.case.slide.mpp or 1) / zoom)
    picture = overlay_picture(_types(db.library, image.fit), np.array(image.fit.matrix), frame)
    return bytes(imagecodecs.png_encode(picture, level=1))


def accepted_fit(db: Session, case: Case) -> InfraredFit | None:
    accepted = select(InfraredFit).join(InfraredImage).where(InfraredFit.accepted_at.is_not(None))
    return db.scalar(accepted.where(InfraredImage.case_id == case.id))


def apply(library: Library, fit: InfraredFit, segmentation: Segmentation) -> Segmentation:
    return with_cell_types(
        segmentation, _types(library, fit), np.array(fit.matrix), source=f"{_SOURCE}{fit.id}"
    )


def reflects(segmentation: Segmentation, fit: InfraredFit | None) -> bool:
    """Whether a segmentation was made with this map, or with none."""
    return segmentation.model.partition(_SOURCE)[2] == (str(fit.id) if fit else "")
