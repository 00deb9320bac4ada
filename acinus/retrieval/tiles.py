"""The few tiles of a field that an image encoder sees. A change here must raise the encoder's recipe."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from acinus.arrays import FloatArray, Mask, Rgb
from acinus.retrieval.dinov2 import PATCH
from acinus.tissue.grids import resized
from acinus.tissue.stains import optical_density, white_point

TILE = 336  # pixels of the working grid: 168 µm
MOST_TILES = 4
_STRIDE = 24
_LEAST_OF_FIRST = 0.4  # the share of the first tile's interest that a further one must exceed
_USUAL_DENSITY = np.array([0.17, 0.33, 0.2])
_LEAST_DENSITY = 0.065


def tiles_of(rgb: Rgb, interest: FloatArray | Mask) -> list[Rgb]:
    """The tiles richest in `interest`, restained. Both arrays lie on the working grid."""
    white, corners = white_point(rgb), choose_tiles(_at_least_a_tile(interest))

    def tile_at(y: int, x: int) -> Rgb:
        return restained(_at_least_a_tile(rgb[y : y + TILE, x : x + TILE]), white)

    tiles = [tile_at(*corner) for corner in corners]
    if len(corners) == 1:
        # The features depend on which way is up, and on where the encoder's patches fall.
        # A second view averages some of that out.
        shifted = np.minimum(np.add(corners[0], PATCH // 2), np.subtract(interest.shape, 1))
        tiles.append(tile_at(*shifted).transpose(1, 0, 2).copy())
    return tiles


def _at_least_a_tile(image: NDArray[Any]) -> NDArray[Any]:
    """Mirroring fills a small field with more of the same tissue, where white would look like lumen."""
    padding = [(0, max(TILE - side, 0) if axis < 2 else 0) for axis, side in enumerate(image.shape)]
    return np.pad(image, padding, "symmetric")


def restained(tile: Rgb, white: FloatArray) -> Rgb:
    """The tile on white glass, with the mean density of its tissue in each colour that of a usual H&E."""
    density = optical_density(tile, white)
    stained = density[density.mean(axis=-1) > _LEAST_DENSITY]
    if len(stained):
        density *= _USUAL_DENSITY / np.maximum(stained.mean(axis=0), _LEAST_DENSITY / 2)
    return (255 * 10**-density).round().astype(np.uint8)


def choose_tiles(interest: FloatArray | Mask) -> list[tuple[int, int]]:
    """The top left corners (y, x) of up to MOST_TILES tiles, each holding the most that earlier ones left."""
    height, width = (side // _STRIDE for side in interest.shape)
    left = resized(interest[: height * _STRIDE, : width * _STRIDE].astype(np.float32), (height, width))
    span = TILE // _STRIDE
    rows, columns = height - span + 1, width - span + 1
    corners, first = [], None
    for _ in range(MOST_TILES):
        held = cv2.blur(left, (span, span), anchor=(0, 0))[:rows, :columns]
        y, x = divmod(int(held.argmax()), columns)
        if first is None:
            first = held[y, x]
        elif held[y, x] <= _LEAST_OF_FIRST * first:
            break
        corners.append((y * _STRIDE, x * _STRIDE))
        left[y : y + span, x : x + span] = 0
    return corners
