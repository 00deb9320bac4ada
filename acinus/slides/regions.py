"""Shapes on a slide: mending them, and turning them into masks."""

import math

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from acinus.arrays import FloatArray, Mask
from acinus.slides.field import Box, Frame


def area_of(geometry: BaseGeometry) -> BaseGeometry:
    """The valid polygons that a drawn shape encloses; empty for points and lines.

    A stroke that crosses itself keeps all that it goes round, and parts that overlap are merged.
    """
    geometry = shapely.force_2d(geometry)
    if not geometry.is_valid:
        # Corners that differ only by rounding error defeat the mending.
        geometry = shapely.transform(geometry, lambda xy: xy.round(4))
        geometry = shapely.make_valid(geometry, method="structure", keep_collapsed=False)
    if geometry.is_valid and isinstance(geometry, shapely.Polygon | shapely.MultiPolygon):
        return geometry
    # Where a stroke goes back over itself, the mending leaves parts that share an edge.
    if isinstance(geometry, shapely.GeometryCollection | shapely.MultiPolygon) and not geometry.is_empty:
        return shapely.union_all([area_of(part) for part in geometry.geoms])
    return shapely.Polygon()


def rectangle(box: Box) -> shapely.Polygon:
    return shapely.box(box.x, box.y, box.x + box.width, box.y + box.height)


def bounding_box(geometry: BaseGeometry) -> Box:
    left, top, right, bottom = geometry.bounds
    x, y = math.floor(left), math.floor(top)
    return Box(x, y, max(1, math.ceil(right) - x), max(1, math.ceil(bottom) - y))


def contains(geometry: BaseGeometry, xy: FloatArray) -> Mask:
    """Which of the points (n, 2) lie inside a shape or on its edge."""
    shapely.prepare(geometry)
    return shapely.intersects_xy(geometry, xy[:, 0], xy[:, 1])


def rasterise(geometry: BaseGeometry, frame: Frame) -> Mask:
    """The pixels of a frame whose centres lie inside a shape given in slide pixels.

    Shapes that share an edge share no pixel, which OpenCV's and Pillow's fills don't promise.
    """
    rows, columns = frame.shape
    crossings = np.zeros((rows, columns + 1), np.uint8)
    for ring in shapely.get_rings(shapely.get_parts(area_of(geometry))):
        x, y = (frame.from_slide(shapely.get_coordinates(ring)) - 0.5).T
        # Each edge crosses the centre lines of `counts` rows, from `first` on. List every such crossing.
        first = np.ceil(np.minimum(y[:-1], y[1:])).clip(0, rows).astype(np.intp)
        counts = np.ceil(np.maximum(y[:-1], y[1:])).clip(0, rows).astype(np.intp) - first
        edge = np.repeat(np.arange(len(counts)), counts)
        row = np.arange(len(edge)) - np.repeat(np.cumsum(counts) - counts - first, counts)
        at = x[edge] + (row - y[edge]) * (x[edge + 1] - x[edge]) / (y[edge + 1] - y[edge])
        np.bitwise_xor.at(crossings, (row, np.ceil(at).clip(0, columns).astype(np.intp)), 1)
    # A pixel is inside if an odd number of crossings lie to its left.
    return np.bitwise_xor.accumulate(crossings[:, :-1], axis=1).astype(bool)
