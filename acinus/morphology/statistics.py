"""Statistics of one quantity, over the sample and over local windows."""

from dataclasses import dataclass

import numpy as np

from acinus.arrays import FloatArray
from acinus.morphology.quantities import Quantity
from acinus.morphology.section import Measured

WINDOW_UM = 60.0


@dataclass(frozen=True)
class Statistic:
    name: str
    words: str  # a template for the quantity's words
    size_free: bool = True  # sums grow with the sample, and so do extremes


_OVER_SAMPLE = (
    Statistic("mean", "average {}"),
    Statistic("sd", "variation in the {}"),
    Statistic("p10", "{}, at the low end"),
    Statistic("median", "typical {}"),
    Statistic("p90", "{}, at the high end"),
    Statistic("min", "least {}", size_free=False),
    Statistic("max", "greatest {}", size_free=False),
    Statistic("sum", "total {}", size_free=False),
)
_OVER_WINDOWS = (
    Statistic("local_mean", "{}, averaged area by area"),
    Statistic("local_sd", "variation between areas in the {}"),
    Statistic("local_min", "{} in the area with the least", size_free=False),
    Statistic("local_max", "{} in the area with the most", size_free=False),
    Statistic("within_mean", "variation within an area in the {}"),
    Statistic("within_max", "variation in the {} in the most varied area", size_free=False),
)


def statistics_of(quantity: Quantity) -> list[Statistic]:
    """Those that make sense for it."""
    senseless = {"min", "p10", "local_min"} if quantity.floored else set()
    if not quantity.additive:
        senseless.add("sum")
    candidates = _OVER_SAMPLE + _OVER_WINDOWS if quantity.local else _OVER_SAMPLE
    return [statistic for statistic in candidates if statistic.name not in senseless]


def summarise(measured: Measured, *, absent: float, size_um: FloatArray) -> dict[str, float]:
    """Every statistic by name. The sample, `size_um` wide and high, is cut into equal windows."""
    values, xy_um = measured if len(measured.values) else (np.array([absent]), np.zeros((1, 2)))
    values = values.astype(float)
    windows = np.maximum(np.rint(size_um / WINDOW_UM), 1)
    column, row = (xy_um / size_um * windows).astype(int).T
    _, window, count = np.unique(row * windows[0] + column, return_inverse=True, return_counts=True)
    means = np.bincount(window, values) / count
    spreads = np.sqrt(np.bincount(window, (values - means[window]) ** 2) / count)
    p10, median, p90 = np.percentile(values, [10, 50, 90])
    return {
        "mean": values.mean(),
        "sd": values.std(),
        "p10": p10,
        "median": median,
        "p90": p90,
        "min": values.min(),
        "max": values.max(),
        "sum": values.sum(),
        "local_mean": means.mean(),
        "local_sd": means.std(),
        "local_min": means.min(),
        "local_max": means.max(),
        "within_mean": spreads.mean(),
        "within_max": spreads.max(),
    }
