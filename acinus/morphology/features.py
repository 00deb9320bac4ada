"""The named features of a segmented H&E field: `QUANTITY.STATISTIC`, then the whole-sample measures."""

import numpy as np

from acinus.arrays import FloatArray
from acinus.morphology.measure import measure_quantities, measure_totals
from acinus.morphology.quantities import QUANTITIES, TOTALS
from acinus.morphology.section import Section
from acinus.morphology.statistics import statistics_of, summarise
from acinus.slides.field import Field
from acinus.tissue.grids import resized
from acinus.tissue.result import Segmentation
from acinus.tissue.stains import optical_density, white_point

VERSION = "morphology-1"

_FEATURES = {
    f"{quantity.name}.{statistic.name}": (
        statistic.words.format(quantity.words),
        quantity.size_free and statistic.size_free,
    )
    for quantity in QUANTITIES
    for statistic in statistics_of(quantity)
} | {total.name: (total.words, total.size_free) for total in TOTALS}

FEATURE_NAMES = tuple(_FEATURES)

# True for the features that don't grow with the sample, by which a small field compares with a whole core.
SIZE_FREE = np.array([size_free for _, size_free in _FEATURES.values()])


def describe(name: str) -> str:
    """A feature in a pathologist's words, such as "average size of nuclei"."""
    return _FEATURES[name][0]


def extract(field: Field, segmentation: Segmentation) -> FloatArray:
    """The features in the order of `FEATURE_NAMES`, all finite. `field` covers the same box, at any scale."""
    height, width = segmentation.frame.shape
    rgb = resized(field.rgb, (height, width))
    density = optical_density(rgb, white_point(rgb))
    section = Section(segmentation)
    size_um = np.array([width, height]) * section.mpp

    measured = measure_quantities(section, density)
    values = measure_totals(section, density)
    for quantity in QUANTITIES:
        summary = summarise(measured[quantity.name], absent=quantity.absent, size_um=size_um)
        values |= {f"{quantity.name}.{statistic}": value for statistic, value in summary.items()}
    return np.array([values[name] for name in FEATURE_NAMES], float)
