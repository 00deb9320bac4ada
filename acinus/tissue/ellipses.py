"""The ellipse with the same second moments as each labelled object."""

from typing import NamedTuple

import numpy as np

from acinus.arrays import FloatArray, IntArray, Labels


class Ellipses(NamedTuple):
    """Row i has the label i + 1. Lengths are in pixels."""

    pixels: IntArray
    xy: FloatArray
    length: FloatArray
    width: FloatArray


def fit_ellipses(labels: Labels, *, count: int) -> Ellipses:
    inside = np.flatnonzero(labels.ravel() != 0)
    row = labels.ravel().take(inside).astype(np.intp) - 1
    ys, xs = np.divmod(inside, labels.shape[1])
    pixels = np.bincount(row, minlength=count)
    x, y, xx, xy, yy = (
        np.bincount(row, v, count) / pixels.clip(1) for v in (xs, ys, xs * xs, xs * ys, ys * ys)
    )
    # A pixel is a unit square, whose own variance is 1/12.
    var_x, var_y = xx - x * x + 1 / 12, yy - y * y + 1 / 12
    middle, spread = (var_x + var_y) / 2, np.hypot((var_x - var_y) / 2, xy - x * y)
    return Ellipses(
        pixels, np.column_stack([x, y]) + 0.5, 4 * np.sqrt(middle + spread), 4 * np.sqrt(middle - spread)
    )
