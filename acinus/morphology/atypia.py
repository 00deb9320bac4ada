"""A rule of thumb for which regions of a slide to look at first. It is no diagnosis."""

import numpy as np

from acinus.morphology.section import DISTANT_UM, Section
from acinus.tissue.result import Segmentation

_ENOUGH_NUCLEI = 50


def atypia(segmentation: Segmentation) -> float:
    """From 0 to 1: the mean of nuclear enlargement, loss of lumens, and epithelium replacing stroma.

    A region with few epithelial nuclei scores less in proportion.
    """
    section = Section(segmentation)
    cells = section.epithelial
    if not len(cells):
        return 0.0
    enlargement = np.interp(np.percentile(cells.area_um2, 75), [25, 55], [0, 1])
    loss_of_lumens = np.mean(section.lumen_distance_um > DISTANT_UM)
    overgrowth = section.area_um2(section.epithelium) / section.area_um2(section.tissue)
    return float((enlargement + loss_of_lumens + overgrowth) / 3 * min(len(cells) / _ENOUGH_NUCLEI, 1))
