"""From the tissue network's logits to a map of glass, stroma, epithelium and lumen."""

import cv2
import numpy as np

from acinus.arrays import ByteArray, FloatArray, Mask, Rgb
from acinus.tissue.grids import coarser, morphed, resized, resized_classes, without_specks
from acinus.tissue.result import Stain, Tissue

# With no eosin, tissue is hardly darker than glass.
_DARKEST_GLASS = {Stain.HE: 232, Stain.IHC: 243}
_NARROWEST_GLASS_UM = {Stain.HE: 3, Stain.IHC: 7}
_SMALLEST_PART_UM2 = 80
_WIDE_SPACE_UM2 = 2500
_RIM_UM = 9


def tissue_map(balanced: Rgb, glands: FloatArray, stain: Stain) -> ByteArray:
    """Tissue values on the grid of `balanced`. The work is done at 1 µm/px."""
    shape = coarser(balanced.shape, 2)
    level = (_DARKEST_GLASS[stain],) * 3
    bright = cv2.inRange(cv2.blur(resized(balanced, shape), (3, 3)), np.array(level), np.full(3, 255)) > 0
    clear = morphed(bright, cv2.MORPH_OPEN, _NARROWEST_GLASS_UM[stain])
    gland, empty = (resized(np.ascontiguousarray(glands[..., index]), shape) > 0 for index in range(2))
    gland = without_specks(gland, _SMALLEST_PART_UM2)
    _settle_wide_spaces(clear, gland, empty)
    lumen = gland & (empty | clear & morphed(empty, cv2.MORPH_DILATE, 5))
    tissue = (~clear).astype(np.uint8)
    np.copyto(tissue, np.uint8(Tissue.EPITHELIUM), where=gland)
    np.copyto(tissue, np.uint8(Tissue.LUMEN), where=lumen)
    return resized_classes(tissue, balanced.shape)


def _settle_wide_spaces(clear: Mask, gland: Mask, empty: Mask) -> None:
    """The middle of a wide space is out of the network's sight, so its rim decides: lumen or glass."""
    wide = morphed(
        resized_classes(clear.view(np.uint8), coarser(clear.shape, 3)).view(bool), cv2.MORPH_OPEN, 5
    )
    count, spaces, stats, _ = cv2.connectedComponentsWithStats(wide.view(np.uint8))
    in_gland = resized_classes(gland.view(np.uint8), wide.shape)
    verdicts = np.zeros(wide.shape, np.uint8)
    for space in 1 + np.flatnonzero(stats[1:count, cv2.CC_STAT_AREA] * 9 > _WIDE_SPACE_UM2):
        x, y, width, height = stats[space, :4]
        window = np.s_[max(y - 4, 0) : y + height + 4, max(x - 4, 0) : x + width + 4]
        inside = spaces[window] == space
        grown = morphed(inside, cv2.MORPH_DILATE, 2 * _RIM_UM // 3 + 1)
        shallows = inside & ~morphed(inside, cv2.MORPH_ERODE, 2 * _RIM_UM // 3 + 1)
        sides = sum([x == 0, y == 0, x + width == wide.shape[1], y + height == wide.shape[0]])
        if not shallows.any():
            lumen = False
        elif sides == 0:
            lumen = in_gland[window][grown & ~inside].mean() > 0.6
        else:
            lumen = sides < 4 and in_gland[window][shallows].mean() > 0.6
        verdicts[window][grown] = Tissue.LUMEN if lumen else Tissue.STROMA
    verdict = resized_classes(verdicts, clear.shape)
    lumens = clear & (verdict == Tissue.LUMEN.value)
    gland &= ~(clear & (verdict == Tissue.STROMA.value))
    gland |= lumens
    empty |= lumens
