"""Pyramids for images that have none, so that any view of them costs the same."""

import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

from acinus.slides.field import Box
from acinus.slides.formats.detect import decoding, open_source
from acinus.slides.formats.streaming import TILE_SIDE, tile_array, tile_flat_image
from acinus.slides.reader import Slide
from acinus.slides.source import MAX_PIXELS_IN_MEMORY

MAX_PIXELS_WITHOUT_PYRAMID = 25_000_000
FIRST_REDUCTION = 4


def needs_pyramid(path: Path) -> bool:
    with closing(open_source(path)) as source:
        level = source.levels[0 if source.flat else -1]
        return level.width * level.height > MAX_PIXELS_WITHOUT_PYRAMID


def write_pyramid(path: Path, pyramid: Path) -> None:
    """Write the levels that an image lacks, for `open_slide` to use."""
    with closing(open_source(path)) as source:
        finest = source.levels[0]
        if not source.flat:
            _write_reduced_levels(Slide(source, ExitStack(), None), pyramid)
        elif finest.width * finest.height > MAX_PIXELS_IN_MEMORY:
            tile_flat_image(path, pyramid)
        else:  # libvips knows fewer kinds of file than the reader does
            with decoding():
                tile_array(finest.read(Box(0, 0, finest.width, finest.height)), pyramid)


def _write_reduced_levels(slide: Slide, pyramid: Path) -> None:
    """Write the levels below a tiled slide's coarsest."""
    import tifffile

    by = FIRST_REDUCTION * round(slide.width / slide.source.levels[-1].width)
    width, height = -(-slide.width // by), -(-slide.height // by)
    tiles = (
        slide.read(Box(x * by, y * by, TILE_SIDE * by, TILE_SIDE * by), (TILE_SIDE, TILE_SIDE))
        for y in range(0, height, TILE_SIDE)
        for x in range(0, width, TILE_SIDE)
    )
    with tempfile.TemporaryDirectory(dir=pyramid.parent) as scratch:
        reduced = Path(scratch, "reduced.tif")
        tile = (TILE_SIDE, TILE_SIDE)
        tifffile.imwrite(reduced, tiles, shape=(height, width, 3), dtype="uint8", tile=tile, bigtiff=True)
        tile_flat_image(reduced, pyramid)
