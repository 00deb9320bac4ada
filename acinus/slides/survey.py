"""Finding the tissue on a whole slide, and cutting it into patches that can be analysed one by one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar

import cv2
import numpy as np

from acinus.arrays import ByteArray, FloatArray, Mask, Rgb
from acinus.slides.errors import DamagedError
from acinus.slides.field import Box, Frame
from acinus.slides.reader import Slide
from acinus.slides.source import white

OVERVIEW_MPP = 16.0
LARGEST_OVERVIEW = 6000
PATCH_UM = 1024.0
CONTEXT_UM = 64.0  # wider than any nucleus, and enough for a gland at the edge to be seen as one
LEAST_DARKENING = 0.03
WIDEST_SPECK_UM = 140.0
NARROWEST_CORE_UM = 350.0  # of a needle biopsy: a grey line that is thinner is the edge of a coverslip
LEAST_TINT = 0.035
SMALLEST_PIECE_UM2 = 100.0**2


@dataclass(frozen=True)
class Patch:
    box: Box
    tissue_share: float


AnyPatch = TypeVar("AnyPatch", bound="Covered")


class Covered(Protocol):
    @property
    def box(self) -> Box: ...
    @property
    def tissue_share(self) -> float: ...


def without_slivers(patches: Sequence[AnyPatch]) -> list[AnyPatch]:
    """Those with a third of the fullest patch's tissue, so that a thin needle core still has some."""
    areas = [patch.tissue_share * patch.box.width * patch.box.height for patch in patches]
    least = max(areas, default=0) / 3
    return [patch for patch, area in zip(patches, areas, strict=True) if area >= least]


def find_tissue(slide: Slide) -> tuple[Mask, Frame]:
    """Where a slide has tissue, on a coarse grid."""
    by = max(OVERVIEW_MPP / slide.require_mpp(), max(slide.width, slide.height) / LARGEST_OVERVIEW, 1)
    shape = max(1, round(slide.height / by)), max(1, round(slide.width / by))
    frame = Frame(slide.box, shape, by * slide.require_mpp())
    return tissue_mask(_overview(slide, frame), mpp=frame.mpp), frame


def tissue_mask(rgb: Rgb, *, mpp: float) -> Mask:
    """Tissue is darker than the slide's own glass, and either tinted or broad.

    Dust and coverslip edges are grey and thin. A faint counterstain is nearly grey too, and to miss it would
    leave only the positive tissue to be scored.
    """
    # Unscanned areas are pure white, and so brighter than glass that has yellowed.
    scanned = rgb[::2, ::2][cv2.inRange(rgb[::2, ::2], (253, 253, 253), (255, 255, 255)) == 0]
    glass = np.percentile(scanned, 95, axis=0) if len(scanned) else np.full(3, 255)
    if glass.min() < 170 or glass.max() - glass[1] > 20:  # no glass in view: this is the palest tissue
        glass = np.full(3, 255)
    red, green, blue = cv2.split(np.minimum(rgb / glass.astype(np.float32), 1))
    lightest, darkest = np.maximum(np.maximum(red, green), blue), np.minimum(np.minimum(red, green), blue)
    # No stain lets green through best, but green marker pen does.
    pen = green > np.maximum(red, blue) + 0.03
    dark = (darkest < 1 - LEAST_DARKENING) & ~pen
    tinted = _solid(dark & (lightest - darkest > LEAST_TINT), 3)
    solid = tinted | _solid(dark, max(3, round(WIDEST_SPECK_UM / mpp) | 1))
    _, pieces, stats, _ = cv2.connectedComponentsWithStats(solid)
    pixels = stats[:, cv2.CC_STAT_AREA]
    large = pixels * mpp**2 >= min(SMALLEST_PIECE_UM2, solid.size * mpp**2 / 10)
    length_um = stats[:, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]].max(axis=1) * mpp
    grey = np.bincount(pieces[tinted > 0].astype(np.intp), minlength=len(stats)) < 0.1 * pixels
    line = (length_um > 5000) & (pixels * mpp**2 < NARROWEST_CORE_UM * length_um)
    large &= ~(grey & line)
    large[0] = False
    return large[pieces.astype(np.int32)]


def survey(slide: Slide, *, side_um: float = PATCH_UM) -> list[Patch]:
    """The squares of a grid over the slide that hold tissue, row by row. They never overlap."""
    mask, frame = find_tissue(slide)
    # The coarse mask can stop a pixel short of the tissue's edge.
    reach = cv2.dilate(mask.view(np.uint8), np.ones((3, 3), np.uint8))
    windows = ((box, _window(frame, box)) for box in _squares(slide, side_um))
    return [Patch(box, float(mask[window].mean())) for box, window in windows if reach[window].any()]


def context_margin(mpp: float) -> int:
    """The slide pixels by which to grow a patch, so that segmenting it cuts no nucleus of its own."""
    return round(CONTEXT_UM / mpp)


def centred_in(box: Box, xy: FloatArray) -> Mask:
    """Which nuclei a patch counts. Its far edges belong to its neighbours, so each is counted once."""
    return np.logical_and.reduce((xy >= box[:2]) & (xy < np.add(box[:2], box[2:])), axis=1)


def _solid(mask: Mask, side: int) -> ByteArray:
    """The mask with its pinholes filled, less what is thinner than `side`."""
    closed = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    return np.asarray(cv2.morphologyEx(closed, cv2.MORPH_OPEN, np.ones((side, side), np.uint8)), np.uint8)


def _squares(slide: Slide, side_um: float) -> Iterator[Box]:
    side = round(side_um / slide.require_mpp())
    for y in range(0, slide.height, side):
        for x in range(0, slide.width, side):
            yield Box(x, y, min(side, slide.width - x), min(side, slide.height - y))


def _window(frame: Frame, box: Box) -> tuple[slice, slice]:
    (left, top), (right, bottom) = frame.from_slide(np.array([box[:2], np.add(box[:2], box[2:])], float))
    row, column = int(top), int(left)
    return slice(row, max(row + 1, round(bottom))), slice(column, max(column + 1, round(right)))


def _overview(slide: Slide, frame: Frame) -> Rgb:
    """The whole slide, small. What can't be decoded looks like tissue, so that its patch fails visibly."""
    try:
        return slide.read(slide.box, frame.shape[::-1])
    except DamagedError:
        if slide.source.flat:
            raise
    rgb = white(*frame.shape[::-1])
    for box in _squares(slide, PATCH_UM):
        target = rgb[_window(frame, box)]
        try:
            target[:] = slide.read(box, (target.shape[1], target.shape[0]))
        except DamagedError:
            target[:] = (200, 120, 180)
    return rgb
