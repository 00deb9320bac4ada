"""How far a counted percentage can be trusted."""

import numpy as np

from acinus.arrays import FloatArray

SOFTENING_PERCENT = 0.2  # keeps the log-odds of 0% and 100% finite


def log_odds(percent: FloatArray | float) -> FloatArray:
    """The axis on which the detector's error is about the same at every percentage."""
    return np.log((percent + SOFTENING_PERCENT) / (100 - percent + SOFTENING_PERCENT))


def percent_of(odds: FloatArray) -> FloatArray:
    return np.clip((100 + 2 * SOFTENING_PERCENT) / (1 + np.exp(-odds)) - SOFTENING_PERCENT, 0, 100)


def wilson(percent: float, nuclei: int, *, z: float) -> FloatArray:
    """Wilson's score interval, `z` standard deviations to each side, in percent."""
    share, weight = percent / 100, z * z / nuclei
    half = np.sqrt(weight * share * (1 - share) + weight**2 / 4)
    return 100 * np.clip((share + weight / 2 + np.array([-half, half])) / (1 + weight), 0, 1)


def counting_sd(percent: float, nuclei: int) -> float:
    """The counting error, in log-odds."""
    low, high = log_odds(wilson(percent, nuclei, z=1))
    return float(high - low) / 2


def interval(percent: float, nuclei: int, *, detector_sd: float) -> tuple[float, float]:
    """The 95% interval of the true percentage, from the counting error and the detector's together."""
    z = 1.96
    centre = log_odds(percent)
    reach = np.hypot(log_odds(wilson(percent, nuclei, z=z)) - centre, z * detector_sd)
    low, high = percent_of(centre + reach * (-1, 1))
    return float(low), float(high)
