"""What turns a spot's features into posteriors: the untrained prior, or that prior moved by a laboratory."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Any, Self

import numpy as np

from acinus.arrays import FloatArray
from acinus.errors import AcinusError
from acinus.ordinal.posterior import rank_probabilities
from acinus.quickscore.measure import Measurement
from acinus.quickscore.proportion import counting_sd, log_odds
from acinus.quickscore.scales import MODERATE_DAB, QUICKSCORE, STRONG_DAB


class FeatureMethod(StrEnum):
    NETWORK = "network"
    PATCH = "patch"
    NUCLEI = "nuclei"
    BOTH = "both"

    @property
    def parts(self) -> tuple["FeatureMethod", ...]:
        """The methods whose two values it takes. The first gives the percentage."""
        return (FeatureMethod.NUCLEI, FeatureMethod.PATCH) if self == FeatureMethod.BOTH else (self,)


# The root-mean-square error of each method's percentage, in log-odds. `python -m benchmarks quickscore`
# measures them on the training fields.
DETECTOR_SD = {FeatureMethod.NETWORK: 0.3, FeatureMethod.PATCH: 0.8, FeatureMethod.NUCLEI: 0.9}
# No public set has a reader's strength, so this is a convention: 15% of the density.
STRENGTH_SD = 0.15
# Below this, a few positive nuclei are more likely specks or miscounts than staining.
NONE_BELOW_PERCENT = 0.5
DAB_RANGE = (0.05, 2.5)


@dataclass(frozen=True)
class Ranker:
    """One ordinal score. Its latent value is the first input, plus a shift learnt from readings.

    `shift` and `variance` are the Gaussian process's posterior, on an even grid from `low` to `high`.
    """

    thresholds: list[float]
    noise_sd: float
    low: list[float] | None = None
    high: list[float] | None = None
    shift: list[Any] | None = None
    variance: list[Any] | None = None

    def posterior(self, inputs: FloatArray, *, input_sd: float = 0) -> FloatArray:
        mean = inputs[0] + self._look_up(self.shift, inputs)
        variance = self.noise_sd**2 + input_sd**2 + self._look_up(self.variance, inputs)
        return rank_probabilities(mean, np.sqrt(variance), np.array(self.thresholds))

    def _look_up(self, table: list[Any] | None, inputs: FloatArray) -> float:
        if table is None or self.low is None or self.high is None:
            return 0
        values = np.array(table)
        for value, low, high in zip(inputs, self.low, self.high, strict=True):
            place = np.interp(value, (low, high), (0, len(values) - 1))
            weights = np.maximum(1 - np.abs(np.arange(len(values)) - place), 0)
            values = np.tensordot(weights, values, axes=1)
        return float(values)


@dataclass(frozen=True)
class Model:
    method: FeatureMethod
    proportion: Ranker  # QSP, 0 to 6
    strength: Ranker  # QSS, 1 to 3, given that the spot is positive
    spots: int = 0  # how many readings moved it from the prior

    @classmethod
    def prior(cls, method: FeatureMethod = FeatureMethod.NETWORK) -> Self:
        """The scales' own bounds, widened by the detector's error."""
        bounds = log_odds(np.array([NONE_BELOW_PERCENT, *QUICKSCORE.bounds_percent]))
        return cls(
            method,
            Ranker(bounds.tolist(), DETECTOR_SD[method.parts[0]]),
            Ranker(np.log([MODERATE_DAB, STRONG_DAB]).tolist(), STRENGTH_SD),
        )

    @property
    def calibrated(self) -> bool:
        """Whether strength rests on a reader's scores, not on convention alone."""
        return self.strength.shift is not None

    def posteriors(self, measurement: Measurement) -> tuple[FloatArray, FloatArray]:
        """Over QSP 0 to 6, and over QSS 1 to 3 given that the spot is positive."""
        return (
            self.proportion.posterior(
                proportion_inputs(measurement, self.method), input_sd=input_sd(measurement, self.method)
            ),
            self.strength.posterior(strength_inputs(measurement)),
        )

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        rankers = Ranker(**stored["proportion"]), Ranker(**stored["strength"])
        return cls(FeatureMethod(stored["method"]), *rankers, stored["spots"])


def values_of(measurement: Measurement, part: FeatureMethod) -> tuple[float, float]:
    """One method's two values: the percentage positive, and a strength that rises with the stain."""
    if part == FeatureMethod.NETWORK:
        return measurement.percent, float(strength_inputs(measurement)[0])
    if part not in measurement.paper:
        raise AcinusError(f"This spot has not been measured by the {part} method. Score it again.")
    percent, strength = measurement.paper[part]
    return percent, strength


def percent_by(measurement: Measurement, method: FeatureMethod) -> float:
    return values_of(measurement, method.parts[0])[0]


def proportion_inputs(measurement: Measurement, method: FeatureMethod) -> FloatArray:
    pairs = [values_of(measurement, part) for part in method.parts]
    return np.array([value for percent, strength in pairs for value in (log_odds(percent), strength)])


def strength_inputs(measurement: Measurement) -> FloatArray:
    return np.log(np.clip([measurement.strength_dab], *DAB_RANGE))


def input_sd(measurement: Measurement, method: FeatureMethod) -> float:
    return counting_sd(percent_by(measurement, method), measurement.nuclei)
