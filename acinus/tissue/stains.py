"""The slide's white, optical density, and the separation of stains (Ruifrok and Johnston 2001).

Densities are base-10, against the slide's own white.
"""

import cv2
import numpy as np

from acinus.arrays import ByteArray, FloatArray, Mask, Rgb
from acinus.tissue.grids import border, connected, morphed
from acinus.tissue.result import Stain

HAEMATOXYLIN = np.array([0.651, 0.701, 0.290], np.float32)
EOSIN = np.array([0.216, 0.801, 0.558], np.float32)
DAB = np.array([0.269, 0.568, 0.778], np.float32)
PURE_WHITE = np.full(3, 255, np.float32)  # the white of a balanced image

_SAMPLED_PIXELS = 40_000
_DARKEST_WHITE = 150


def white_point(rgb: Rgb) -> FloatArray:
    """The colour (3,) of bare glass: that of the brightest scanned pixels."""
    step = max(1, round((rgb.shape[0] * rgb.shape[1] / _SAMPLED_PIXELS) ** 0.5))
    sampled = rgb[::step, ::step]
    darkest = np.minimum(np.minimum(sampled[..., 0], sampled[..., 1]), sampled[..., 2])
    scanned = ~_white_margin(darkest, fringe=max(2, 10 // step))
    if not scanned.any():
        return PURE_WHITE
    bright, brightest = np.percentile(darkest[scanned], [93, 97])
    # Glass is even. If nothing within the margin is, then the margin is the glass, overexposed.
    if scanned.mean() < 0.9 and brightest - bright > 4:
        return PURE_WHITE
    white = np.median(sampled[scanned & (darkest >= brightest)], axis=0).astype(np.float32)
    # A field with no glass has only tissue to offer, which must not be bleached.
    return np.maximum(white, max(0.78 * white.max(), _DARKEST_WHITE))


def _white_margin(darkest: ByteArray, *, fringe: int) -> Mask:
    """Pure white that reaches the edge, as unscanned areas do, and the fringe that resampling gives it."""
    filled = morphed(darkest >= 253, cv2.MORPH_OPEN, 3)
    count, parts = connected(filled)
    outer = np.zeros(count, bool)
    outer[border(parts)] = True
    return morphed(filled & outer.take(parts), cv2.MORPH_DILATE, 2 * fringe + 1)


def balance(rgb: Rgb, white: FloatArray) -> Rgb:
    """The image as it would be on pure white glass."""
    table = np.minimum(np.arange(256)[:, None] * (255 / white) + 0.5, 255).astype(np.uint8)
    return np.asarray(cv2.LUT(rgb, table[None]), np.uint8)


def optical_density(rgb: Rgb, white: FloatArray) -> FloatArray:
    """Density of red, green and blue, never below 0, for pixels of any shape (..., 3)."""
    table = np.maximum(np.log10(white / np.maximum(np.arange(256), 1)[:, None]), 0).astype(np.float32)
    if not rgb.size:
        return np.zeros(rgb.shape, np.float32)
    return np.asarray(cv2.LUT(rgb.reshape(1, -1, 3), table[None]), np.float32).reshape(rgb.shape)


def deconvolve(density: FloatArray, stain: Stain) -> FloatArray:
    """Densities (..., 3) as amounts (..., 3) of haematoxylin, of eosin or DAB, and of neither."""
    second = EOSIN if stain is Stain.HE else DAB
    residual = np.cross(HAEMATOXYLIN, second)
    return density @ np.linalg.inv([HAEMATOXYLIN, second, residual / np.linalg.norm(residual)])
