"""Small operations on maps, by OpenCV, which is quick to import and to run."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from acinus.arrays import FloatArray, Labels, Mask


def resized(
    image: NDArray[Any], shape: tuple[int, ...], *, enlarging: int = cv2.INTER_LINEAR
) -> NDArray[Any]:
    """Averaged down, or interpolated up, to `shape` (rows, columns)."""
    rows, columns = shape[:2]
    # Averaging is many times quicker by exactly 2 than by any other factor.
    while image.shape[0] >= 1.99 * rows and image.shape[1] >= 1.99 * columns:
        even = image[: image.shape[0] // 2 * 2 or 1, : image.shape[1] // 2 * 2 or 1]
        image = cv2.resize(
            even, (max(even.shape[1] // 2, 1), max(even.shape[0] // 2, 1)), interpolation=cv2.INTER_AREA
        )
    if image.shape[:2] == (rows, columns):
        return image
    shrinking = image.shape[0] > 1.05 * rows
    return cv2.resize(image, (columns, rows), interpolation=cv2.INTER_AREA if shrinking else enlarging)


def resized_classes(classes: NDArray[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    return cv2.resize(classes, (shape[1], shape[0]), interpolation=cv2.INTER_NEAREST_EXACT)


def coarser(shape: tuple[int, ...], factor: int) -> tuple[int, int]:
    return max(shape[0] // factor, 1), max(shape[1] // factor, 1)


def morphed(mask: Mask, operation: int, diameter: int) -> Mask:
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (diameter, diameter))
    return cv2.morphologyEx(mask.view(np.uint8), operation, disc).view(bool)


def connected(mask: Mask, *, connectivity: int = 8) -> tuple[int, Labels]:
    """The number of parts, with the background, and their labels."""
    count, parts = cv2.connectedComponents(mask.view(np.uint8), connectivity=connectivity)
    return count, np.asarray(parts, np.int32)


def without_specks(mask: Mask, least_pixels: float) -> Mask:
    if not mask.any():
        return mask
    _, parts, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    return mask & (stats[:, cv2.CC_STAT_AREA] >= least_pixels).take(np.asarray(parts, np.int32))


def local_mean(values: FloatArray, where: Mask, window: int) -> FloatArray:
    """The mean of `values` over the pixels of `where` in each square window; 0 where there are none."""
    weight = where.astype(np.float32)
    return cv2.blur(values * weight, (window, window)) / (cv2.blur(weight, (window, window)) + 1e-3)


def border(image: NDArray[Any]) -> NDArray[Any]:
    return np.concatenate([image[0], image[-1], image[:, 0], image[:, -1]])
