"""Regions of a case's slide as queries of their own."""

from datetime import datetime
from typing import Any

from shapely.geometry import shape
from sqlalchemy import delete, func, select

from acinus.errors import AcinusError
from acinus.slides.errors import ScaleError
from app.accounts.tables import User
from app.cases.regions import SMALLEST_SIDE_UM
from app.cases.tables import Case
from app.db import Session, now
from app.errors import NotFound
from app.jobs import service as jobs
from app.jobs.running import Running
from app.jobs.tables import Job, Queue
from app.matching import describe
from app.matching.tables import StoredDescription
from app.slides import regions as slide_regions
from app.slides import service as slides
from app.slides.tables import Region, RegionKind, Slide

_SMALL_SIDE_UM = 150  # about two glands across


def of(db: Session, case: Case) -> list[Region]:
    return [
        region
        for region in slide_regions.on_slide(db, case.slide_id, case.box)
        if region.kind is RegionKind.ROI
    ]


def find(db: Session, case: Case, region_id: int) -> Region:
    region = db.find(Region, region_id, what="region")
    elsewhere = region.slide_id != case.slide_id or (case.box and not case.box.intersection(region.box))
    if elsewhere or region.removed_at or region.kind is not RegionKind.ROI:
        raise NotFound("This case has no such region.")
    return region


def draw(db: Session, case: Case, geometry: dict[str, Any], *, by: User) -> Region:
    """Keep a shape as a region of the slide, so that it can be searched by."""
    (region,) = slide_regions.add(db, case.slide, [slide_regions.drawn(geometry, RegionKind.ROI)], by=by)
    return region


def request(db: Session, case: Case, region_id: int) -> Job:
    region = find(db, case, region_id)
    if case.slide.mpp is None:
        raise ScaleError(case.slide.problem)
    if min(region.width, region.height) * case.slide.mpp < SMALLEST_SIDE_UM:
        raise AcinusError(f"A region must be at least {SMALLEST_SIDE_UM} µm each way to hold a pattern.")
    return jobs.enqueue(
        db,
        "matching.describe_region",
        subject=_subject(region_id),
        queue=Queue.INTERACTIVE,
        region_id=region_id,
    )


def is_small(case: Case, region: Region) -> bool:
    return shape(region.geometry).area * (case.slide.mpp or 0) ** 2 < _SMALL_SIDE_UM**2


def job_of(db: Session, region_id: int) -> Job | None:
    return jobs.latest(db, _subject(region_id))


def _subject(region_id: int) -> str:
    return f"region:{region_id}"


def forget_outdated(db: Session, slide: Slide) -> None:
    """Drop the descriptions of regions in which an exclusion has since been drawn or removed."""
    described = select(StoredDescription, Region).join(Region).where(Region.slide_id == slide.id)
    for stored, region in db.execute(described).all():
        if _exclusions_changed(db, region, since=stored.created_at):
            db.delete(stored)


def _exclusions_changed(db: Session, region: Region, *, since: datetime) -> bool:
    changed = select(Region.id).where(
        Region.slide_id == region.slide_id,
        Region.kind == RegionKind.EXCLUSION,
        Region.overlaps(region.box),
        func.coalesce(Region.removed_at, Region.created_at) >= since,
    )
    return db.scalar(changed.limit(1)) is not None


def describe_region(job: Running, region_id: int) -> None:
    from acinus.retrieval import regions  # onnxruntime stays out of the web process
    from acinus.retrieval.encoder import open_encoder
    from acinus.tissue.segment import model_version

    started = now()
    with job.library.read() as db:
        if (region := db.get(Region, region_id)) is None:
            return
        slide = db.get_one(Slide, region.slide_id)
        excluded = slide_regions.selection(db, slide.id, region.box).excluded
    geometry = shape(region.geometry) - excluded if excluded else shape(region.geometry)
    if geometry.is_empty:
        raise AcinusError("All of this region is excluded.")
    with slides.open_slide(job.library, slide) as pixels:
        described = regions.describe_region(pixels, geometry, open_encoder(job.library.settings.encoder))
    with job.finish() as db:
        db.execute(delete(StoredDescription).filter_by(region_id=region_id))
        if db.get(Region, region_id) and not _exclusions_changed(db, region, since=started):
            db.add(describe.pack(described, region_id=region_id, mpp=slide.mpp, segmentation=model_version()))
