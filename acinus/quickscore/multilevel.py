"""Multi-level segmentation of nuclei on four derived images (Amaral et al., section 3.2).

The paper gives the scheme but not its limits of colour and shape, so those here are ours.
"""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from acinus.arrays import ByteArray, FloatArray, Labels, Mask, Rgb
from acinus.tissue.result import WORKING_MPP, Stain
from acinus.tissue.stains import PURE_WHITE, deconvolve, optical_density

Contour = NDArray[Any]

LEVELS = range(0, 256, 16)
AREA_UM2 = (10, 220)
LEAST_SOLIDITY = 0.85
MOST_ELONGATION = 2.5
LEAST_DENSITY = 0.03  # anything paler is safely background
HUE_SPAN = 100  # the pseudo-hue that maps to 255
BROWN_SHARE, UNDECIDED_MARGIN = 0.2, 0.05
DARKEST_QUANTILE = 0.2


@dataclass(frozen=True)
class Detected:
    """One row a nucleus. One near the boundary of the two classes is neither positive nor negative."""

    xy: FloatArray  # on the working grid
    positive: Mask
    negative: Mask
    intensity: FloatArray  # of its 20%-quantile darkest pixel

    def values(self, region: Mask) -> tuple[float, float]:
        """The percentage positive, and the darkness (0 to 1) of the 20%-quantile darkest."""
        columns, rows = self.xy.astype(int).T
        positive, negative = self.positive & region[rows, columns], self.negative & region[rows, columns]
        if not positive.any():
            return 0.0, 0.0
        darkness = 1 - np.quantile(self.intensity[positive], DARKEST_QUANTILE) / 255
        return float(100 * positive.sum() / (positive | negative).sum()), float(darkness)


def detect(balanced: Rgb) -> Detected:
    """Find and classify the nuclei of a white-balanced image on the working grid."""
    smooth = np.asarray(cv2.GaussianBlur(balanced, (0, 0), 1), np.uint8)
    amounts = deconvolve(optical_density(smooth, PURE_WHITE), Stain.IHC)
    haematoxylin, dab = amounts[..., 0], amounts[..., 1]
    brown = (dab > haematoxylin) & (dab > LEAST_DENSITY)
    blue = (dab <= haematoxylin) & (haematoxylin > LEAST_DENSITY)
    grey = cv2.cvtColor(smooth, cv2.COLOR_RGB2GRAY)
    hue = cv2.transform(smooth, np.array([[-1, -1, 2, HUE_SPAN]]) * 255 / (2 * HUE_SPAN))
    derived = [(grey, blue), (grey, brown), (hue, blue | brown), (255 - hue, blue | brown)]

    labels: Labels = np.zeros(grey.shape, np.int32)
    count = 0
    for image, kept in derived:
        for outline in regular_regions(np.where(kept, image, np.uint8(255))):
            left, top, width, height = cv2.boundingRect(outline)
            window = labels[top : top + height, left : left + width]
            filled = cv2.fillPoly(np.zeros(window.shape, np.uint8), [outline], 1, offset=(-left, -top)) > 0
            if not window[filled].any():
                count += 1
                window[filled] = count

    rows, columns = np.nonzero(labels)
    owner = labels[rows, columns] - 1
    sizes = np.bincount(owner, minlength=count)
    x, y, share = (
        np.bincount(owner, column, count) / sizes for column in (columns, rows, brown[rows, columns])
    )
    darkest_first = np.sort(owner * 256 + grey[rows, columns]) % 256
    intensity = darkest_first[np.cumsum(sizes) - sizes + (DARKEST_QUANTILE * sizes).astype(int)]
    positive, negative = share > BROWN_SHARE + UNDECIDED_MARGIN, share < BROWN_SHARE - UNDECIDED_MARGIN
    return Detected(np.column_stack([x, y]) + 0.5, positive, negative, intensity.astype(float))


def regular_regions(image: ByteArray) -> list[Contour]:
    """The darkest regular regions, each grown level by level while it stays regular and joins no other."""
    outlines: list[Contour] = []
    seeds: list[tuple[int, int]] = []
    growing: set[int] = set()
    for level in LEVELS:
        dark = (image <= level).view(np.uint8)
        regular = [outline for outline in _outer_outlines(dark) if is_regular(outline)]
        count, components = cv2.connectedComponents(dark)
        homes = components[tuple(np.array(seeds, int).reshape(-1, 2).T)]
        cores_in = np.bincount(homes, minlength=count)
        core_of = {homes[core]: core for core in growing}
        growing = set()
        for outline in regular:
            column, row = outline[0, 0]
            component = components[row, column]
            if cores_in[component] == 0:
                growing.add(len(outlines))
                outlines.append(outline)
                seeds.append((row, column))
            elif cores_in[component] == 1 and component in core_of:
                growing.add(core_of[component])
                outlines[core_of[component]] = outline
    return outlines


def is_regular(outline: Contour) -> bool:
    area = cv2.contourArea(outline)
    if not AREA_UM2[0] <= area * WORKING_MPP**2 <= AREA_UM2[1]:
        return False
    sides = cv2.minAreaRect(outline)[1]
    solidity = area / cv2.contourArea(cv2.convexHull(outline))
    return max(sides) <= MOST_ELONGATION * min(sides) and solidity >= LEAST_SOLIDITY


def _outer_outlines(mask: ByteArray) -> list[Contour]:
    outlines, tree = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    return [outlines[index] for index in np.flatnonzero(tree[0, :, 3] < 0).tolist()] if outlines else []
