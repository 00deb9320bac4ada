"""The map of glass, stroma, epithelium and lumen. The work is done at 1 µm/px."""

import cv2
import numpy as np

from acinus.arrays import ByteArray, FloatArray, IntArray, Mask, Rgb
from acinus.tissue.grids import border, coarser, connected, morphed, resized, resized_classes, without_specks
from acinus.tissue.result import NucleusType, Tissue

_SMALLEST_GLAND_UM2 = 120
_SPACE_CELL_UM = 3  # the side of a pixel in the map of wide spaces
_WIDE_SPACE_UM2 = 1500
_RIM_UM = 9


def tissue_from_glands(balanced: Rgb, glands: FloatArray, epithelial: FloatArray) -> ByteArray:
    """Tissue values for H&E, from the tissue network's logits and the centres of the epithelial nuclei."""
    clear = _clear(balanced, darkest=232, narrowest_um=3)
    gland, empty = (resized(np.ascontiguousarray(glands[..., i]), clear.shape) > 0 for i in range(2))
    # Torn edges and debris can look like a gland, but hold no nucleus. One that the image cuts is spared.
    parts, nuclei = _points_in_parts(gland, epithelial / 2)
    nuclei[border(parts)] = 1
    gland &= (nuclei > 0).take(parts)
    empty |= clear & morphed(empty, cv2.MORPH_DILATE, 5)
    return resized_classes(_combined(clear, gland, empty), balanced.shape)


def tissue_from_nuclei(balanced: Rgb, centres: FloatArray, types: ByteArray) -> ByteArray:
    """Tissue values for an immunostain: gland is where the epithelial nuclei outvote the others."""
    # With no eosin, tissue is hardly darker than glass.
    clear = _clear(balanced, darkest=243, narrowest_um=7)
    votes = np.zeros(coarser(clear.shape, 3), np.float32)
    columns, rows = (centres * np.divide(votes.shape, balanced.shape[:2])[::-1]).astype(int).T
    np.add.at(votes, (rows, columns), np.where(types == NucleusType.EPITHELIAL, 1, -1))
    # The wider vote carries a gland over its tall cytoplasm, where there is no nucleus to vote.
    near, far = (cv2.GaussianBlur(votes, (0, 0), sigma_um / 3) for sigma_um in (5, 15))
    gland = resized(near + 0.4 * far, clear.shape) > 0.007
    gland |= _holes(gland, without=centres[types != NucleusType.EPITHELIAL] / 2)
    return resized_classes(_combined(clear, gland, clear.copy()), balanced.shape)


def _clear(balanced: Rgb, *, darkest: int, narrowest_um: int) -> Mask:
    smooth = cv2.blur(resized(balanced, coarser(balanced.shape, 2)), (3, 3))
    return morphed(
        cv2.inRange(smooth, np.full(3, darkest), np.full(3, 255)) > 0, cv2.MORPH_OPEN, narrowest_um
    )


def _holes(gland: Mask, *, without: FloatArray) -> Mask:
    """What glands enclose, if it holds at most one of the points `without`."""
    parts, points = _points_in_parts(~gland, without)
    enclosed = points <= 1
    enclosed[border(parts)] = False
    return enclosed.take(parts)


def _points_in_parts(mask: Mask, xy: FloatArray) -> tuple[IntArray, IntArray]:
    """The mask's connected parts, and the number of points in each."""
    count, parts = connected(mask, connectivity=4)
    columns, rows = np.minimum(xy.astype(int), np.array(mask.shape[::-1]) - 1).T
    return parts, np.bincount(parts[rows, columns], minlength=count)


def _combined(clear: Mask, gland: Mask, empty: Mask) -> ByteArray:
    verdict = _wide_spaces(clear, gland)
    wide_lumen = clear & (verdict == Tissue.LUMEN.value)
    gland = gland & ~(clear & (verdict == Tissue.STROMA.value)) | wide_lumen
    gland = without_specks(gland, _SMALLEST_GLAND_UM2)
    lumen = gland & (empty | wide_lumen)
    # Stroma is 1, epithelium 2 and lumen 3.
    return (~clear | gland).view(np.uint8) + gland.view(np.uint8) + lumen.view(np.uint8)


def _wide_spaces(clear: Mask, gland: Mask) -> ByteArray:
    """LUMEN on the wide clear spaces that glands line, STROMA on the others, and 0 elsewhere."""
    shape = coarser(clear.shape, _SPACE_CELL_UM)
    bare, in_gland = (resized_classes(mask.view(np.uint8), shape).view(bool) for mask in (clear, gland))
    beyond = _beyond_the_section(~bare)
    wide = morphed(bare & ~beyond, cv2.MORPH_OPEN, 5)
    _, spaces, stats, _ = cv2.connectedComponentsWithStats(wide.view(np.uint8))
    verdicts, rim = np.zeros(shape, np.uint8), _RIM_UM // _SPACE_CELL_UM
    for space in 1 + np.flatnonzero(stats[1:, cv2.CC_STAT_AREA] * _SPACE_CELL_UM**2 > _WIDE_SPACE_UM2):
        x, y, width, height = stats[space, :4]
        window = np.s_[max(y - rim, 0) : y + height + rim, max(x - rim, 0) : x + width + rim]
        inside = spaces[window] == space
        grown = morphed(inside, cv2.MORPH_DILATE, 2 * rim + 1)
        lining = (in_gland[window] & ~beyond[window])[grown & ~inside]
        verdicts[window][grown] = Tissue.LUMEN if lining.sum() > 0.7 * lining.size else Tissue.STROMA
    verdicts[beyond] = Tissue.STROMA
    return resized_classes(verdicts, clear.shape)


def _beyond_the_section(solid: Mask) -> Mask:
    """The glass around a core or a biopsy. Within a section, glass at the edge of a field may be lumen."""
    pieces = without_specks(solid, 0.01 * np.count_nonzero(solid))  # no dust, no scale bar
    if border(pieces).mean() > 0.35:
        return np.zeros(solid.shape, bool)
    hulls = np.zeros(solid.shape, np.uint8)
    for contour in cv2.findContours(pieces.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        cv2.fillConvexPoly(hulls, cv2.convexHull(contour), 1)
    return hulls == 0
