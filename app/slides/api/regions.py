import json

from fastapi import APIRouter, Response, UploadFile

from acinus.slides.annotations import MAX_BYTES
from app.audit import trail
from app.slides import regions
from app.slides.access import VisibleSlide
from app.slides.schemas import RegionIn, RegionOut, ShapeIn
from app.slides.tables import Region
from app.web.dependencies import CurrentLibrary, Db, Pathologist, Viewer
from app.web.rendering import download

router = APIRouter(tags=["regions"])


@router.get("/slides/{slide_id}/regions", response_model=list[RegionOut])
def list_regions(slide: VisibleSlide, db: Db) -> list[Region]:
    return regions.on_slide(db, slide.id)


@router.post("/slides/{slide_id}/regions", status_code=201, response_model=RegionOut)
def add_region(slide: VisibleSlide, body: RegionIn, by: Pathologist, db: Db) -> Region:
    return regions.add(db, slide, [regions.drawn(body.geometry, body.kind, body.name)], by=by)[0]


@router.put("/slides/{slide_id}/regions/{region_id}", response_model=RegionOut)
def reshape_region(slide: VisibleSlide, region_id: int, body: ShapeIn, by: Pathologist, db: Db) -> Region:
    """The region that takes its place has a new id, and the same kind, name and class."""
    return regions.reshape(db, slide, region_id, body.geometry, by=by)


@router.delete("/slides/{slide_id}/regions", status_code=204)
def remove_regions(slide: VisibleSlide, by: Pathologist, db: Db) -> None:
    regions.remove_all(db, slide, by=by)


@router.delete("/slides/{slide_id}/regions/{region_id}", status_code=204)
def remove_region(slide: VisibleSlide, region_id: int, by: Pathologist, db: Db) -> None:
    regions.remove(db, slide, region_id, by=by)


@router.post(
    "/slides/{slide_id}/annotations",
    status_code=201,
    response_model=list[RegionOut],
    max_body_size=MAX_BYTES + 10**6,
)
def import_annotations(
    slide_id: int, file: UploadFile, by: Pathologist, library: CurrentLibrary
) -> list[Region]:
    """Add the areas of a QuPath GeoJSON, ASAP XML or ImageScope XML file as regions."""
    return regions.import_file(library, slide_id, file.file.read(), by=by)


@router.get("/slides/{slide_id}/annotations", responses={200: {"content": {"application/geo+json": {}}}})
def export_annotations(slide: VisibleSlide, by: Viewer, db: Db) -> Response:
    """The regions as GeoJSON that QuPath opens."""
    trail.record(db, by, "exported regions", slide.subject)
    content = json.dumps(regions.export(db, slide))
    return download(content, filename=f"slide-{slide.id}.geojson", media_type="application/geo+json")
