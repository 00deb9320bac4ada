"""Round things in a map of tissue: their common radius, and their centres."""

from collections.abc import Collection
from dataclasses import dataclass

import cv2
import numpy as np

from acinus.arrays import FloatArray, Mask
from acinus.tma.presence import pieces

SMALLEST_RADIUS_PX = 3.0
RING = 1.3  # the glass round a core, in radii
SPREAD_PX = 0.8
CLEAR_COVER = 0.5
SPECK = 0.03  # of a core's area


@dataclass(frozen=True)
class Disc:
    x: float
    y: float
    radius: float
    cover: float  # the share of the disc that is tissue
    contrast: float  # that, less the share of the ring round it


def common_radius(tissue: FloatArray) -> tuple[float, int]:
    """The radius at which discs with glass round them explain most tissue, and how many are plain to see."""
    radii = np.exp(np.arange(np.log(SMALLEST_RADIUS_PX), np.log(max(min(tissue.shape) / 2, 4)), 0.08))
    explained, best, level = [], [], 1
    for radius in radii:
        zoom = min(1.0, 4 / radius)
        while level * zoom < 0.5:
            tissue, level = _shrunk(tissue, 0.5), level * 2
        small = _shrunk(tissue, level * zoom)
        inside, ring = _cover(small, radius * zoom)
        contrast = inside - ring
        peaks = contrast[_peaks(contrast, radius * zoom)]
        explained.append(np.sum(np.clip(peaks - 0.25, 0, None) ** 3) * radius**1.5)
        best.append(np.count_nonzero(peaks > 0.5))
    chosen = int(np.argmax(explained))
    return float(radii[chosen]), int(best[chosen])


def find_discs(tissue: FloatArray, radius: float) -> list[Disc]:
    """The discs that are cores wherever they lie: well filled, with glass round them."""
    giants = _giants(tissue, radius)
    inside, ring = _cover(_erased(tissue, giants), radius)
    return giants + _apart(
        inside - ring, inside, ring, (inside > CLEAR_COVER) & (inside - ring > 0.25), radius
    )


def find_fragments(tissue: FloatArray, radius: float, *, besides: Collection[Disc]) -> list[Disc]:
    """Discs centred on the tissue that lies outside the known cores, the fullest first.

    Specks don't count.
    """
    rest = _erased(tissue, besides)
    labels, stats = pieces(rest > 0.25)
    share = (stats[:, 4] / (np.pi * radius**2))[labels] * (labels > 0)
    window = (int(10 * radius),) * 2
    glass = cv2.blur(_erased(np.ones_like(rest), besides), window)
    dust = cv2.blur(rest * (share < 5 * SPECK), window) / np.maximum(glass, 0.1)
    rest *= share > SPECK
    inside = _cover(rest, radius)[0] - 2 * dust  # on dusty glass it takes more to be a core
    return _apart(
        np.asarray(cv2.GaussianBlur(rest, (0, 0), 0.6 * radius), np.float32),
        inside,
        inside,
        inside > SPECK,
        radius,
    )


def rim_radius(tissue: FloatArray, discs: Collection[Disc], radius: float) -> float:
    """Where the tissue of these discs ends, in all but a tenth of all directions."""
    distances = np.linspace(0.5, RING, 40) * radius
    rays = np.exp(2j * np.pi * np.arange(24) / 24)[:, None] * distances
    points = (np.array([complex(disc.x, disc.y) for disc in discs])[:, None, None] + rays).reshape(
        -1, len(distances)
    )
    rows, columns = (
        part.astype(int).clip(0, side - 1)
        for part, side in zip((points.imag, points.real), tissue.shape, strict=True)
    )
    profile = tissue[rows, columns].mean(axis=0)
    is_outside = profile <= profile.min() + 0.1 * np.ptp(profile)
    if np.ptp(profile) < 0.3:
        return radius
    # The map saturates, so its blur has spread each core outwards.
    return float(distances[profile.argmax() :][is_outside[profile.argmax() :].argmax()]) - SPREAD_PX


def _apart(fit: FloatArray, cover: FloatArray, ring: FloatArray, allowed: Mask, radius: float) -> list[Disc]:
    """Discs on the peaks of `fit`, the highest first, but for those that overlap a higher one by much."""
    discs, taken = [], np.zeros(fit.shape, np.uint8)
    ys, xs = np.nonzero(_peaks(fit, radius / 3) & allowed)
    for i in np.argsort(-fit[ys, xs], kind="stable"):
        y, x = int(ys[i]), int(xs[i])
        if not taken[y, x]:
            discs.append(
                Disc(*_summit(fit, x, y), radius, float(cover[y, x]), float(cover[y, x] - ring[y, x]))
            )
            cv2.circle(taken, (x, y), int(1.5 * radius), 1, -1)
    return discs


def _summit(fit: FloatArray, x: int, y: int) -> tuple[float, float]:
    """The middle of the top of a peak, to a fraction of a pixel."""
    left, top = max(x - 3, 0), max(y - 3, 0)
    moments = cv2.moments(np.clip(fit[top : y + 4, left : x + 4] - (fit[y, x] - 0.1), 0, None))
    return left + moments["m10"] / moments["m00"] + 0.5, top + moments["m01"] / moments["m00"] + 0.5


def _erased(tissue: FloatArray, discs: Collection[Disc]) -> FloatArray:
    rest = tissue.copy()
    for disc in discs:
        cv2.circle(rest, (int(disc.x), int(disc.y)), round(max(1.1 * disc.radius, disc.radius + 1.6)), 0, -1)
    return rest


def _giants(tissue: FloatArray, radius: float) -> list[Disc]:
    """Control cores are often punched larger than the rest, and would otherwise be read as several."""
    outlines, _ = cv2.findContours(
        (tissue > 0.5).astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    giants = []
    for outline in outlines:
        (x, y), reach = cv2.minEnclosingCircle(outline)
        if reach > 1.4 * radius and cv2.contourArea(outline) > 0.85 * np.pi * reach**2:
            inside = cv2.circle(np.zeros(tissue.shape, np.uint8), (int(x), int(y)), int(reach), 1, -1)
            if (cover := cv2.mean(tissue, inside)[0]) > 0.7:  # not an air bubble or a pen's ring
                giants.append(Disc(x + 0.5, y + 0.5, reach, cover, cover))
    return giants


def _shrunk(tissue: FloatArray, zoom: float) -> FloatArray:
    return np.asarray(cv2.resize(tissue, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA), np.float32)


def _cover(tissue: FloatArray, radius: float) -> tuple[FloatArray, FloatArray]:
    reach = int(RING * radius) + 1
    distance = np.hypot(*np.ogrid[-reach : reach + 1, -reach : reach + 1])
    disc = np.clip(radius + 0.5 - distance, 0, 1)
    ring = np.clip(RING * radius + 0.5 - distance, 0, 1) - disc
    inside, around = (
        cv2.filter2D(tissue, -1, kernel / kernel.sum(), borderType=cv2.BORDER_CONSTANT)
        for kernel in (disc, ring)
    )
    return np.asarray(inside, np.float32), np.asarray(around, np.float32)


def _peaks(response: FloatArray, reach: float) -> Mask:
    side = 2 * int(reach) + 1
    return (response == cv2.dilate(response, np.ones((side, side), np.uint8))) & (response > 0)
