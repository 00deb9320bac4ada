"""Regions of cubes that people have labelled, from which the classifier is trained."""

import shapely
from sqlalchemy import Select, func, select

from acinus.errors import AcinusError
from acinus.infrared.cell_types import CellType
from acinus.slides.regions import area_of
from app.accounts.tables import User
from app.audit import trail
from app.cases.tables import Case
from app.db import Session
from app.errors import NotFound
from app.infrared.schemas import RegionIn
from app.infrared.tables import InfraredImage, InfraredRegion
from app.jobs.service import enqueue
from app.jobs.tables import Job

MOST_REGIONS = 500  # on one cube
TRAINING = "model:infrared"


def add(db: Session, image: InfraredImage, region: RegionIn, *, by: User) -> InfraredRegion:
    if not image.file:
        raise AcinusError("Only a cube that has been read can be labelled.")
    if region.cell_type == CellType.EMPTY.word:
        raise AcinusError("Empty space needs no label: it is found by its lack of protein.")
    if len(image.regions) >= MOST_REGIONS:
        raise AcinusError(f"A cube may have at most {MOST_REGIONS} regions.")
    if (area_of(shapely.Polygon(region.points)) & shapely.box(0, 0, image.width, image.height)).area < 1:
        raise AcinusError("The region must enclose at least one pixel of the cube.")
    row = InfraredRegion(cell_type=region.cell_type, points=region.points, created_by_id=by.id)
    image.regions.append(row)
    db.flush()
    trail.record(db, by, "changed", image.case.subject, "infrared region labelled")
    return row


def remove(db: Session, image: InfraredImage, region_id: int, *, by: User) -> None:
    region = db.find(InfraredRegion, region_id, what="region")
    if region not in image.regions:
        raise NotFound("There is no such region.")
    image.regions.remove(region)
    trail.record(db, by, "changed", image.case.subject, "infrared region removed")


def labelled_images() -> Select[InfraredImage]:
    labelled = select(InfraredImage).join(Case).where(InfraredImage.regions.any(), Case.deleted_at.is_(None))
    return labelled.order_by(InfraredImage.id)


def counts(db: Session) -> dict[str, tuple[int, int]]:
    """For each cell type, its regions and the cubes that they lie on."""
    query = (
        select(InfraredRegion.cell_type, func.count(), func.count(InfraredImage.id.distinct()))
        .join(InfraredImage)
        .join(Case)
        .where(Case.deleted_at.is_(None))
        .group_by(InfraredRegion.cell_type)
        .order_by(InfraredRegion.cell_type)
    )
    return {word: (regions, cubes) for word, regions, cubes in db.execute(query)}


def request_training(db: Session, *, by: User) -> Job:
    found = counts(db)
    for word in dict.fromkeys([CellType.EPITHELIUM.word, CellType.STROMA.word, *found]):
        if (regions := found.get(word, (0, 0))[0]) < 2:
            raise AcinusError(
                f"Each cell type needs two regions, so that one can test what the other taught. "
                f"{word.capitalize()} has {regions}."
            )
    return enqueue(db, "infrared.train", subject=TRAINING, user_id=by.id)
