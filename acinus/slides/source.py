"""What the decoder of each format gives the reader."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from acinus.arrays import Rgb
from acinus.slides.errors import SlideError
from acinus.slides.field import Box

MAX_SIDE = 1_000_000
MAX_FLAT_PIXELS = 4_000_000_000
MAX_PIXELS_IN_MEMORY = 120_000_000
# Tissue compresses to a few pixels a byte, and blank glass in a JPEG to about 60.
MAX_PIXELS_A_BYTE = 150


@dataclass(frozen=True)
class Level:
    """One resolution. `read` takes a box in the level's own pixels, which must lie inside it."""

    width: int
    height: int
    read: Callable[[Box], Rgb]


@dataclass(frozen=True)
class Source:
    format: str
    levels: list[Level]  # the finest first
    mpp: tuple[float, float] | None = None  # along x and y, as the file claims
    icc: bytes | None = None
    origin: tuple[int, int] = (0, 0)  # of the scanned area, in the scanner's own coordinates
    flat: bool = False  # no part can be decoded without the whole
    close: Callable[[], None] = lambda: None


def refuse_pixel_bomb(path: Path, width: int, height: int, *, streamable: bool) -> None:
    """Refuse a flat image that would take unreasonable memory or time, before any of it is decoded."""
    pixels = width * height
    if pixels <= MAX_PIXELS_IN_MEMORY:
        return
    if pixels > MAX_PIXELS_A_BYTE * path.stat().st_size:
        raise SlideError(
            f"The image claims {width:,} × {height:,} pixels, far more than a file of its size holds."
        )
    limit = MAX_FLAT_PIXELS if streamable else MAX_PIXELS_IN_MEMORY
    if pixels > limit:
        raise SlideError(
            f"The image has {width:,} × {height:,} pixels; the limit for its encoding is {limit:,}. "
            "Export it as a tiled TIFF."
        )


def white(width: int, height: int) -> Rgb:
    return np.full((height, width, 3), 255, np.uint8)


def crop(rgb: Rgb, box: Box) -> Rgb:
    return rgb[box.y : box.y + box.height, box.x : box.x + box.width]


def mosaic(box: Box, tile_size: tuple[int, int], tile: Callable[[int, int], Rgb | None]) -> Rgb:
    """Assemble a box from the tiles that `tile(column, row)` decodes. A missing tile is glass."""
    width, height = tile_size
    rgb = white(box.width, box.height)
    for row in range(box.y // height, (box.y + box.height - 1) // height + 1):
        for column in range(box.x // width, (box.x + box.width - 1) // width + 1):
            if (pixels := tile(column, row)) is None:
                continue
            x, y = column * width, row * height
            if part := box.intersection(Box(x, y, pixels.shape[1], pixels.shape[0])):
                crop(rgb, part.moved(-box.x, -box.y))[:] = crop(pixels, part.moved(-x, -y))
    return rgb
