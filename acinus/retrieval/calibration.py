"""From expected TMS to an estimate with an 80% interval, learnt on matches that were ranked high."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from acinus.arrays import FloatArray
from acinus.retrieval.tms import MAXIMUM

COVERAGE = 0.8
_LEAST_SPREAD = 0.3  # a posterior without doubt can still be wrong


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Calibration:
    line: FloatArray  # slope and intercept
    errors: FloatArray  # the median, low and high quantiles of the errors, in units of spread

    @classmethod
    def fit(cls, expected: FloatArray, spread: FloatArray, truth: FloatArray) -> Self:
        known = ~np.isnan(truth)
        if not known.any():
            return cls(np.array([1.0, 0.0]), np.array([0, -np.inf, np.inf]))
        design = np.column_stack([expected, np.ones(len(expected))])[known]
        # Fitted as a correction, so that where the data are silent the expectation stands.
        line = np.linalg.lstsq(design, truth[known] - expected[known], rcond=1e-4)[0] + [1, 0]
        errors = (truth[known] - design @ line) / (spread[known] + _LEAST_SPREAD)
        return cls(line, np.quantile(errors, [0.5, (1 - COVERAGE) / 2, (1 + COVERAGE) / 2]))

    def __call__(self, expected: FloatArray, spread: FloatArray) -> list[Estimate]:
        values = np.polyval(self.line, expected)[:, None] + (spread + _LEAST_SPREAD)[:, None] * self.errors
        return [Estimate(*row) for row in values.clip(0, MAXIMUM).tolist()]
