"""From the nuclei network's maps to one label a nucleus.

Each peak of the centre map is a nucleus. Each nuclear pixel points at its centre, and joins the nearest peak.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from acinus.arrays import FloatArray, Labels

OFFSET_UNIT = 4  # working pixels
_PEAK_WINDOW = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))
_FARTHEST_VOTE = (
    3.0  # map pixels; a pixel that points further from every peak is of a nucleus that was missed
)
_LEAST_COVER = -0.25  # logit; an even chance leaves outlines a little inside those that annotators draw
_CORE_RADIUS = 2.6  # working pixels that a nucleus has even where it is too faint to outline
_BAND_PIXELS = 4_000_000


@dataclass(frozen=True)
class NuclearMaps:
    """The network's view of an image of `shape`, on the working grid with `margin` pixels around it."""

    cover: FloatArray  # logit of lying in a nucleus
    centre: FloatArray  # logit of being a centre, at half resolution
    offset: FloatArray  # (x, y) to the centre in OFFSET_UNIT, at half resolution
    types: FloatArray  # logits of the four types, at a quarter
    shape: tuple[int, int]
    margin: int


def find_centres(maps: NuclearMaps, *, least_chance: float) -> FloatArray:
    """Centres (n, 2) on the working grid, in reading order."""
    height = cv2.GaussianBlur(maps.centre, (3, 3), 0.65)
    peaks = (height >= cv2.dilate(height, _PEAK_WINDOW)) & (
        height > np.log(least_chance / (1 - least_chance))
    )
    rows, columns = np.divmod(np.flatnonzero(peaks), peaks.shape[1])
    # The maps come in 256 steps, so two neighbours can tie. The later one yields.
    padded, first = np.pad(peaks, 2), np.ones(len(rows), bool)
    for down, across in np.argwhere(_PEAK_WINDOW)[: int(_PEAK_WINDOW.sum()) // 2]:
        first &= ~padded[rows + down, columns + across]
    xy = np.column_stack([columns, rows])[first] * 2.0 + 1 - maps.margin
    return np.clip(xy, 0.5, np.array(maps.shape[::-1]) - 0.5)


def draw_labels(maps: NuclearMaps, centres: FloatArray, shape: tuple[int, int]) -> Labels:
    """Labels on a grid of `shape` that spans the image. It is the maps that are resampled, not the labels."""
    labels = np.zeros(shape, np.int32)
    if not len(centres):
        return labels
    nearest = _nearest_centre(maps, centres)
    zoom: FloatArray = np.divide(maps.shape[::-1], shape[::-1], dtype=np.float32)
    band = max(1, _BAND_PIXELS // shape[1])
    for top in range(0, shape[0], band):
        part = labels[top : top + band]
        corner: FloatArray = np.array([0.5, top + 0.5], np.float32) * zoom + maps.margin
        inside = np.flatnonzero(_resampled(maps.cover, corner, zoom, part.shape) > _LEAST_COVER).astype(
            np.int32
        )
        rows, columns = np.divmod(inside, np.int32(shape[1]))
        x = (columns.astype(np.float32) * zoom[0] + corner[0]) / 2
        y = (rows.astype(np.float32) * zoom[1] + corner[1]) / 2
        offset = sample(maps.offset, x, y) * (OFFSET_UNIT / 2)
        vote_x = (x + offset[:, 0]).astype(np.int32).clip(0, nearest.shape[1] - 1)
        vote_y = (y + offset[:, 1]).astype(np.int32).clip(0, nearest.shape[0] - 1)
        part.ravel()[inside] = nearest.ravel().take(vote_y * nearest.shape[1] + vote_x)
    _stamp_cores(labels, centres / zoom, _CORE_RADIUS / float(zoom[0]))
    return labels


def sample(image: FloatArray, x: FloatArray, y: FloatArray) -> FloatArray:
    """Interpolated values (n, channels). A pixel's centre is its index + 0.5."""
    # OpenCV wants the points as an image, with sides under 32,767.
    spare = 1024 - len(x) % 1024
    grid_x, grid_y = (np.pad(axis - 0.5, (0, spare)).astype(np.float32).reshape(-1, 1024) for axis in (x, y))
    values = cv2.remap(image, grid_x, grid_y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(values, np.float32).reshape(len(x) + spare, -1)[: len(x)]


def _resampled(image: FloatArray, corner: FloatArray, zoom: FloatArray, shape: tuple[int, ...]) -> FloatArray:
    """`shape` pixels of size `zoom`, the first of them centred on `corner`."""
    left, top = np.maximum(corner - 2.5, 0).astype(int)
    if (zoom == 1).all():
        return image[int(corner[1]) :, int(corner[0]) :][: shape[0], : shape[1]]
    affine = np.column_stack([np.diag(zoom), corner - 0.5 - (left, top)])
    part = image[top : top + int(shape[0] * zoom[1]) + 6, left:]
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    return np.asarray(cv2.warpAffine(part, affine, (shape[1], shape[0]), flags=flags), np.float32)


def _nearest_centre(maps: NuclearMaps, centres: FloatArray) -> Labels:
    """At half resolution, the label of the nearest centre, or 0 far from any."""
    columns, rows = ((centres + maps.margin) / 2).astype(int).T
    nearest = np.zeros(maps.centre.shape, np.int32)
    steps = np.indices((9, 9)).reshape(2, -1).T - 4
    reach = np.hypot(*steps.T)
    numbers = np.arange(1, len(centres) + 1, dtype=np.int32)
    for index in np.argsort(-reach, kind="stable"):
        if reach[index] <= _FARTHEST_VOTE + 0.2:
            nearest[rows + steps[index, 0], columns + steps[index, 1]] = numbers
    return nearest


def _stamp_cores(labels: Labels, centres: FloatArray, radius: float) -> None:
    columns, rows = centres.astype(int).T
    numbers = np.arange(1, len(centres) + 1, dtype=np.int32)
    span = int(radius)
    for down, across in np.indices((2 * span + 1,) * 2).reshape(2, -1).T - span:
        if np.hypot(down, across) <= radius:
            at = (rows + down).clip(0, labels.shape[0] - 1), (columns + across).clip(0, labels.shape[1] - 1)
            labels[at] = np.where(labels[at] == 0, numbers, labels[at])
    labels[rows, columns] = numbers
