"""The outlines of lumens and glands, and measures of their shape."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from acinus.arrays import FloatArray, IntArray, Labels, Mask


def distance_px(target: Mask) -> FloatArray:
    """Distance from each pixel to the nearest pixel of `target`; vast if there is none."""
    return np.asarray(cv2.distanceTransform((~target).view(np.uint8), cv2.DIST_L2, 5), np.float32)


def nearest_object(labels: Labels) -> tuple[FloatArray, Labels]:
    """For each pixel, the distance in pixels to the nearest labelled pixel, and that pixel's label."""
    inside = labels > 0
    distance, source = cv2.distanceTransformWithLabels(
        (~inside).view(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    # OpenCV numbers the zero pixels from 1 in raster order.
    label_of_source = np.append(np.int32(0), labels[inside])
    return np.asarray(distance, np.float32), label_of_source.take(np.asarray(source, np.int32))


@dataclass(frozen=True)
class Objects:
    """The connected parts of a mask. Row i has the label i + 1."""

    labels: Labels
    area_um2: FloatArray
    xy_um: FloatArray
    outlines: list[IntArray]  # the (x, y) of each outer edge pixel, in order

    @classmethod
    def of(cls, mask: Mask, *, mpp: float, min_area_um2: float) -> Self:
        _, parts, stats, centres = cv2.connectedComponentsWithStats(mask.view(np.uint8))
        area_um2 = stats[:, cv2.CC_STAT_AREA] * mpp**2
        kept = area_um2 >= min_area_um2
        kept[0] = False
        labels = np.zeros(mask.shape, np.int32)
        outlines: list[IntArray] = []
        for label, part in enumerate(np.flatnonzero(kept).tolist(), start=1):
            x, y, width, height = stats[part, :4]
            window = np.s_[y : y + height, x : x + width]
            own = parts[window] == part
            labels[window][own] = label
            contours, _ = cv2.findContours(
                own.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE, offset=(x, y)
            )
            outlines.append(np.asarray(contours[0][:, 0], np.int32))
        return cls(labels, area_um2[kept], (centres[kept] + 0.5) * mpp, outlines)

    def __len__(self) -> int:
        return len(self.outlines)


def smoothed(outline: IntArray) -> FloatArray:
    """The outline without the staircase of its pixels, which would lengthen it by 5%."""
    points = outline.astype(np.float32)
    return np.mean([np.roll(points, shift, axis=0) for shift in (-2, -1, 0, 0, 1, 2)], axis=0)


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else 0.0


def _centred(outline: FloatArray) -> FloatArray:
    moments = cv2.moments(outline)
    if not moments["m00"]:
        return outline - outline.mean(axis=0)
    return outline - np.array([moments["m10"], moments["m01"]], np.float32) / moments["m00"]


def roundness(outline: FloatArray) -> float:
    """4π area / perimeter²: 1 for a circle, π/4 for a square."""
    return _ratio(4 * np.pi * cv2.contourArea(outline), cv2.arcLength(outline, True) ** 2)


def distortion(outline: FloatArray) -> float:
    """Standard deviation over mean of the distance from the centre to the edge: 0 for a circle."""
    radii = np.hypot(*_centred(outline).T)
    return _ratio(float(radii.std()), float(radii.mean()))


def bounding_circle_ratio(outline: FloatArray) -> float:
    """Area over that of the smallest enclosing circle: 1 for a circle, 2/π for a square."""
    return _ratio(cv2.contourArea(outline), np.pi * cv2.minEnclosingCircle(outline)[1] ** 2)


def convex_hull_ratio(outline: FloatArray) -> float:
    """Area over that of the convex hull: 1 for any convex shape."""
    return _ratio(cv2.contourArea(outline), cv2.contourArea(cv2.convexHull(outline)))


def symmetry(outline: FloatArray) -> float:
    """Overlap with itself after half a turn about its centre: 1 for an ellipse, ⅔ for a triangle."""
    side, bits = 128, 4
    centred = _centred(outline)
    points = (centred / np.abs(centred).max() + 1) * (side - 1) / 2
    shape = np.zeros((side, side), np.uint8)
    cv2.fillPoly(shape, [np.rint(points * 2**bits).astype(np.int32)], 1, shift=bits)
    return _ratio(int(np.count_nonzero(shape & shape[::-1, ::-1])), int(np.count_nonzero(shape)))
