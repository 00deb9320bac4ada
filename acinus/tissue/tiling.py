"""Running a network over an image of any size, a tile at a time."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np

from acinus.arrays import ByteArray, FloatArray

if TYPE_CHECKING:
    from acinus.inference import Session

ALIGNMENT = 16  # the networks' coarsest stride: tiles that start on it see the same grid
TILE = 1536
HALO = 128  # wider than what the networks see around a pixel, so that seams leave no trace
_BLANK = 12  # darkness up to this is glass, which needs no network

# Each undoes itself: (transposed, turned by half a circle).
VIEWS = ((False, False), (True, True), (False, True), (True, False))


def pad(darkness: ByteArray, margin: int, *, mirror: bool) -> ByteArray:
    """With `margin` pixels all round, and more below and to the right to reach a multiple of ALIGNMENT."""
    below, right = (margin + -(side + 2 * margin) % ALIGNMENT for side in darkness.shape[:2])
    border = cv2.BORDER_REFLECT if mirror else cv2.BORDER_CONSTANT
    return np.asarray(cv2.copyMakeBorder(darkness, margin, below, margin, right, border), np.uint8)


def run(
    session: "Session", darkness: ByteArray, blanks: Sequence[tuple[int, FloatArray]], *, tile: int = TILE
) -> list[FloatArray]:
    """The network's maps of a padded image. `blanks` has, for each, its stride and its value on glass."""
    height, width = darkness.shape[:2]
    if height * width <= 2 * tile**2:  # a whole core, whose tiles would be a quarter halo
        return _whole(session, darkness)
    maps = [np.tile(blank, (height // stride, width // stride, 1)) for stride, blank in blanks]
    for (rows, kept_rows), (columns, kept_columns) in product(_spans(height, tile), _spans(width, tile)):
        window = darkness[rows, columns]
        if window.max() <= _BLANK:
            continue
        for whole, part, (stride, _) in zip(maps, _whole(session, window), blanks, strict=True):
            kept = (_coarser(kept_rows, stride), _coarser(kept_columns, stride))
            whole[_coarser(rows, stride), _coarser(columns, stride)][kept] = part[kept]
    return maps


def _whole(session: "Session", darkness: ByteArray) -> list[FloatArray]:
    return [maps[0] for maps in session.run(None, {"image": np.ascontiguousarray(darkness[None])})]


def _spans(length: int, tile: int) -> Iterator[tuple[slice, slice]]:
    """Windows along one axis, each with the part of it that is kept."""
    for start in range(0, length, tile):
        low = max(start - HALO, 0)
        yield slice(low, start + tile + HALO), slice(start - low, start - low + tile)


def _coarser(span: slice, stride: int) -> slice:
    return slice(span.start // stride, span.stop // stride)


def view(image: FloatArray | ByteArray, transposed: bool, turned: bool) -> Any:
    seen = cv2.transpose(image) if transposed else image
    return cv2.flip(seen, -1) if turned else seen
