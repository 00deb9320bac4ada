"""Regions of interest and exclusions, drawn on a slide or imported."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely
from shapely.geometry import shape
from shapely.geometry.base import BaseGeometry
from sqlalchemy import select

from acinus.arrays import FloatArray, Mask
from acinus.slides.annotations import EXCLUSION_CLASS, Annotation, parse_annotations, to_geojson
from acinus.slides.errors import AnnotationError
from acinus.slides.field import Box
from acinus.slides.regions import area_of, bounding_box, contains, rectangle
from app.accounts.tables import User
from app.audit import trail
from app.db import Session, now
from app.errors import NotFound
from app.library import Library
from app.slides import service, signals
from app.slides.tables import Region, RegionKind, Slide

MOST_ON_A_SLIDE = 5000
LONGEST_NAME = 200


@dataclass(frozen=True)
class Selection:
    """What the regions say about one box of a slide."""

    roi: BaseGeometry | None  # None where no region of interest reaches the box: then all of it counts
    excluded: BaseGeometry | None
    region_ids: list[int]

    def contains(self, xy: FloatArray) -> Mask:
        inside = np.ones(len(xy), bool) if self.roi is None else contains(self.roi, xy)
        return inside if self.excluded is None else inside & ~contains(self.excluded, xy)


def on_slide(db: Session, slide_id: int, box: Box | None = None) -> list[Region]:
    query = select(Region).filter_by(slide_id=slide_id, removed_at=None).order_by(Region.id)
    if box is None:
        return list(db.scalars(query))
    near = db.scalars(query.where(Region.overlaps(box)))
    return [region for region in near if shape(region.geometry).intersection(rectangle(box)).area > 0]


def selection(db: Session, slide_id: int, box: Box) -> Selection:
    found = on_slide(db, slide_id, box)

    def union(kind: RegionKind) -> BaseGeometry | None:
        shapes = [shape(region.geometry) for region in found if region.kind is kind]
        return shapely.union_all(shapes) if shapes else None

    return Selection(union(RegionKind.ROI), union(RegionKind.EXCLUSION), [region.id for region in found])


def drawn(geometry: dict[str, Any], kind: RegionKind, name: str = "") -> Annotation:
    classification = EXCLUSION_CLASS if kind is RegionKind.EXCLUSION else ""
    feature = {
        "type": "Feature",
        "geometry": geometry,
        "properties": {"name": name, "classification": classification},
    }
    shapes = parse_annotations(json.dumps(feature).encode())
    if len(shapes) != 1:
        raise AnnotationError("A region is one shape that encloses an area.")
    return shapes[0]


def import_file(library: Library, slide_id: int, data: bytes, *, by: User | None) -> list[Region]:
    """Add the areas of an annotation file. Reading it can take seconds, so that holds no transaction."""
    with library.read() as db:
        slide = service.find(db, slide_id)
    annotations = parse_annotations(data, origin=(slide.origin_x, slide.origin_y))
    with library.write() as db:
        return add(db, service.find(db, slide_id), annotations, by=by)


def add(db: Session, slide: Slide, annotations: Sequence[Annotation], *, by: User | None) -> list[Region]:
    """Add all of them or none. A shape that is there already is not added again."""
    service.require_viewable(slide)
    inside = [area_of(annotation.geometry.intersection(rectangle(slide.box))) for annotation in annotations]
    if outside := sum(area.is_empty for area in inside):
        raise AnnotationError(
            f"{outside} of the {len(inside)} shapes lie outside this image of "
            f"{slide.width:,} × {slide.height:,} pixels. Were they drawn on another slide?"
        )
    present = {(region.kind, shape(region.geometry).wkb): region for region in on_slide(db, slide.id)}
    regions, new = [], []
    for annotation, area in zip(annotations, inside, strict=True):
        kind = RegionKind.EXCLUSION if annotation.excludes else RegionKind.ROI
        area = shapely.normalize(area)
        if (kind, area.wkb) not in present:
            present[kind, area.wkb] = Region(
                slide_id=slide.id,
                **bounding_box(area)._asdict(),
                kind=kind,
                geometry=json.loads(json.dumps(area.__geo_interface__)),
                name=_printable(annotation.name),
                classification=_printable(annotation.classification),
                created_by=by and by.id,
            )
            new.append(present[kind, area.wkb])
        regions.append(present[kind, area.wkb])
    if len(present) > MOST_ON_A_SLIDE:
        raise AnnotationError(
            f"A slide may have {MOST_ON_A_SLIDE:,} regions, and these would make {len(present):,}."
        )
    db.add_all(new)
    _announce(db, slide, new, "added regions", by)
    return regions


def _find(db: Session, slide: Slide, region_id: int) -> Region:
    region = db.find(Region, region_id, what="region", lock=True)
    if region.slide_id != slide.id or region.removed_at:
        raise NotFound("There is no such region.")
    return region


def reshape(db: Session, slide: Slide, region_id: int, geometry: dict[str, Any], *, by: User) -> Region:
    """A new region takes its place, because stored results name the regions that they were counted in."""
    old = _find(db, slide, region_id)
    old.removed_at = now()
    outline = drawn(geometry, old.kind).geometry
    (new,) = add(db, slide, [Annotation(outline, old.name, old.classification)], by=by)
    _announce(db, slide, [old], "removed regions", by)
    return new


def remove(db: Session, slide: Slide, region_id: int, *, by: User | None) -> None:
    region = _find(db, slide, region_id)
    region.removed_at = now()
    _announce(db, slide, [region], "removed regions", by)


def remove_all(db: Session, slide: Slide, *, by: User | None) -> None:
    regions = on_slide(db, slide.id)
    for region in regions:
        region.removed_at = now()
    _announce(db, slide, regions, "removed regions", by)


def export(db: Session, slide: Slide) -> dict[str, Any]:
    return to_geojson(
        Annotation(shape(region.geometry), region.name, region.classification)
        for region in on_slide(db, slide.id)
    )


def _printable(text: str) -> str:
    return "".join(filter(str.isprintable, text[:LONGEST_NAME]))


def _announce(db: Session, slide: Slide, regions: Sequence[Region], action: str, by: User | None) -> None:
    if regions:
        db.flush()
        trail.record(db, by, action, slide.subject, str(len(regions)))
        extent = shapely.GeometryCollection([rectangle(region.box) for region in regions])
        signals.regions_changed.send(db, slide, bounding_box(extent))
