"""Random fields that give generated tissue its grain. Lengths are in pixels of the working grid."""

import cv2
import numpy as np

from acinus.arrays import FloatArray, Mask


def noise(rng: np.random.Generator, side: int, *, grain: float) -> FloatArray:
    """A smooth square field with mean 0 and a standard deviation near 1, which varies over `grain` pixels."""
    cells = int(side / grain) + 3
    coarse = rng.standard_normal((cells, cells), dtype=np.float32)
    size = round(cells * grain)
    return np.asarray(cv2.resize(coarse, (size, size), interpolation=cv2.INTER_CUBIC))[:side, :side] * 1.15


def blur(image: FloatArray | Mask, sigma: float) -> FloatArray:
    return np.asarray(cv2.GaussianBlur(image.astype(np.float32, copy=False), (0, 0), sigma))


def depth(mask: Mask) -> FloatArray:
    """Distance from each pixel of `mask` to the nearest pixel outside it."""
    return np.minimum(cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, 3), sum(mask.shape))


def contour_angle(surface: FloatArray, xy: FloatArray) -> FloatArray:
    """The direction of the level line of `surface` through each point, in radians."""
    x, y = np.clip(xy, 2, len(surface) - 3).astype(int).T
    return np.arctan2(surface[y, x + 2] - surface[y, x - 2], surface[y - 2, x] - surface[y + 2, x])


def fibres(rng: np.random.Generator, flow: FloatArray, *, gaps: float) -> FloatArray:
    """Relative density of collagen and muscle strands along the level lines of `flow`, with pale `gaps`."""
    side = len(flow)
    strands = np.full((side, side), 100, np.uint8)
    # Density in percent, thickness, and strands in 10,000 pixels.
    kinds = [
        (135, 5, 9),
        (70, 3, 14),
        (160, 2, 14),
        (115, 1, 40),
        (55, 1, 30),
        (15, 1, 12 * gaps),
        (10, 2, 3 * gaps),
    ]
    for density, thickness, rate in kinds:
        count = int(rate * side**2 / 1e4) + 1
        points = [rng.uniform(0, side, (count, 2))]
        stride = rng.uniform(2, 8, (count, 1))
        for _ in range(5):
            angle = contour_angle(flow, points[-1]) + rng.normal(0, 0.22, count)
            points.append(points[-1] + stride * np.column_stack([np.cos(angle), np.sin(angle)]))
        cv2.polylines(strands, list(np.stack(points, axis=1).astype(np.int32)), False, density, thickness)
    return blur(strands.astype(np.float32), 0.7) / 100
