"""Pictures of slides. No transaction is open while one is drawn."""

from typing import Annotated, Any

from fastapi import APIRouter, Path, Query, Response
from sqlalchemy import select

from acinus.errors import AcinusError
from acinus.slides.field import Box
from acinus.slides.source import MAX_SIDE
from app.db import LARGEST_ID
from app.library import Library
from app.slides import pictures, service, signals
from app.slides.overlays import Layer
from app.slides.tables import Analysis, Slide
from app.web.dependencies import CurrentLibrary, Viewer

router = APIRouter(tags=["pictures"])

Index = Annotated[int, Path(ge=0, le=10_000)]
Position = Annotated[int | None, Query(ge=-MAX_SIDE, le=MAX_SIDE)]
Length = Annotated[int | None, Query(ge=1, le=MAX_SIDE)]
Version = Annotated[str, Query(description="The slide's `version`. With it, a browser may keep the picture.")]


def _image(media_type: str) -> dict[str, Any]:
    return {"response_class": Response, "responses": {200: {"content": {media_type: {}}}}}


def _viewable(library: Library, slide_id: int) -> Slide:
    with library.read() as db:
        slide = service.find(db, slide_id)
    service.require_viewable(slide)
    return slide


def _respond(picture: bytes, media_type: str, *, lasting: bool) -> Response:
    return Response(
        picture,
        media_type=media_type,
        headers={"Cache-Control": "private, max-age=3600"} if lasting else None,
    )


@router.get("/slides/{slide_id}/tiles/{zoom}/{column}/{row}.jpg", **_image("image/jpeg"))
def get_tile(
    slide_id: int,
    zoom: Annotated[int, Path(ge=0, le=20)],
    column: Index,
    row: Index,
    library: CurrentLibrary,
    v: Version = "",
) -> Response:
    """A tile of 512 pixels, each of which covers 2^zoom pixels of the slide."""
    slide = _viewable(library, slide_id)
    return _respond(
        pictures.tile(library, slide, zoom, column, row), "image/jpeg", lasting=v == slide.version
    )


@router.get("/slides/{slide_id}/thumbnail.jpg", **_image("image/jpeg"))
def get_thumbnail(
    slide_id: int,
    library: CurrentLibrary,
    side: Annotated[int, Query(ge=16, le=2048)] = 320,
    x: Position = None,
    y: Position = None,
    width: Length = None,
    height: Length = None,
    v: Version = "",
) -> Response:
    """The whole slide, or a box of it, at most `side` pixels across."""
    slide = _viewable(library, slide_id)
    given = [value for value in (x, y, width, height) if value is not None]
    if len(given) not in (0, 4):
        raise AcinusError("A box needs all of x, y, width and height.")
    picture = pictures.thumbnail(library, slide, Box(*given) if given else slide.box, side)
    return _respond(picture, "image/jpeg", lasting=v == slide.version)


@router.get("/slides/{slide_id}/overlays/{layer}/{zoom}/{column}/{row}.png", **_image("image/png"))
def get_overlay(
    slide_id: int,
    layer: Layer,
    zoom: Annotated[int, Path(ge=-2, le=20)],
    column: Index,
    row: Index,
    by: Viewer,
    library: CurrentLibrary,
    analysis: Annotated[
        int | None, Query(ge=1, le=LARGEST_ID, description="By default, all of the slide's.")
    ] = None,
    v: Version = "",
) -> Response:
    """A transparent tile of nuclei, tissue or quality masks, on the same grid as the slide's tiles."""
    slide = _viewable(library, slide_id)
    query = select(Analysis).filter_by(slide_id=slide_id).order_by(Analysis.id)
    if analysis:
        query = query.filter_by(id=analysis)
    box = pictures.tile_box(zoom, column, row).intersection(slide.box) or slide.box
    with library.read() as db:
        found = db.scalars(query.where(Analysis.overlaps(box))).all()
        withheld = set().union(*signals.withheld.send(db, by, [one.id for one in found]))
    shown = [one for one in found if one.id not in withheld]
    picture = pictures.overlay(library, slide, shown, layer, zoom, column, row)
    return _respond(picture, "image/png", lasting=bool(analysis) and not withheld and v == slide.version)
