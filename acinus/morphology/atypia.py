"""A rule of thumb for which regions of a slide to look at first. It is no diagnosis."""

import numpy as np

from acinus.morphology.section import DISTANT_UM, Section
from acinus.tissue.result import Segmentation

_ENOUGH_NUCLEI = 50


def atypia(segmentation: Segmentation) -> float:
    """From 0 to 1: the mean of nuclear enlargement, small lumens, loss of lumens, and overgrowth.

    A region with few epithelial nuclei scores less in proportion.
    """
    section = Section(segmentation)
    cells = section.epithelial
    if not len(cells):
        return 0.0
    enlargement = np.interp(np.percentile(cells.area_um2, 75), [25, 55], [0, 1])
    loss_of_lumens = np.mean(section.lumen_distance_um > DISTANT_UM)
    wide_lumen_um2 = np.percentile(section.lumens.area_um2, 90) if len(section.lumens) else 1
    small_lumens = np.interp(np.log(wide_lumen_um2), np.log([150, 2500]), [1, 0])
    overgrowth = section.area_um2(section.epithelium) / section.area_um2(section.tissue)
    return float(
        (enlargement + small_lumens + loss_of_lumens + overgrowth) / 4 * min(len(cells) / _ENOUGH_NUCLEI, 1)
    )
