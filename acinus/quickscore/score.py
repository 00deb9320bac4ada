"""A spot's Quickscore, and whether a person should look at it."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Any, Self

import numpy as np

from acinus.arrays import FloatArray
from acinus.ordinal.posterior import entropy_bits, median
from acinus.quickscore import proportion, scales
from acinus.quickscore.measure import FEWEST_SCORABLE, Measurement
from acinus.quickscore.model import DETECTOR_SD, NONE_BELOW_PERCENT, Model, percent_by

# A spot on the border of two ranks has 1 bit. Above this, a third rank is in play too.
DEFAULT_THRESHOLD_BITS = 1.2
# Among this many other cells, a few "epithelial" ones are as likely to be mistyped.
LEAST_EPITHELIAL_SHARE = 0.05
# So many of the positive nuclei should be as strong as their spot, and so many as weak.
LEAST_SHARE_AT_STRENGTH = 0.2
PRIOR = "prior"


class Status(StrEnum):
    SCORED = "scored"
    UNSCORABLE = "unscorable"


@dataclass(frozen=True)
class Policy:
    """When a spot needs review."""

    threshold_bits: float = DEFAULT_THRESHOLD_BITS
    cutoffs_percent: tuple[float, ...] = scales.RECEPTOR_CUTOFFS_PERCENT


@dataclass(frozen=True)
class Scorer:
    """All that a marker is scored with."""

    model: Model
    policy: Policy
    version: str = PRIOR  # stored and exported with each result
    validated: bool = False  # until a laboratory says so, its scores are provisional


@dataclass(frozen=True)
class Score:
    """An unscorable spot has a reason and no scores: it is never 0."""

    status: Status
    nuclei: int
    reason: str | None = None
    percent: float | None = None
    interval: tuple[float, float] | None = None
    qsp: int | None = None
    qss: int | None = None
    qsp_posterior: tuple[float, ...] = ()
    qss_posterior: tuple[float, ...] = ()
    qsp_entropy: float | None = None
    qss_entropy: float | None = None
    allred: int | None = None
    h_score: float | None = None
    review_reasons: tuple[str, ...] = ()
    calibrated: bool = False

    @property
    def needs_review(self) -> bool:
        return bool(self.review_reasons)

    @property
    def entropy(self) -> float:
        """The larger of the two entropies, in bits, which is what the threshold applies to."""
        return max(self.qsp_entropy or 0, self.qss_entropy or 0)

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        fields: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in stored.items()}
        fields["status"] = Status(stored["status"])
        return cls(**fields)


def score(measurement: Measurement, model: Model | None = None, policy: Policy | None = None) -> Score:
    """Score a spot; by default with the untrained prior and the cut-offs of ER and PR."""
    model, policy = model or Model.prior(), policy or Policy()
    if reason := why_unscorable(measurement):
        return Score(Status.UNSCORABLE, measurement.nuclei, reason)
    return from_posteriors(measurement, *model.posteriors(measurement), model, policy)


def from_posteriors(
    measurement: Measurement,
    qsp_posterior: FloatArray,
    given_positive: FloatArray,
    model: Model,
    policy: Policy,
) -> Score:
    """QSP and QSS share their chance of 0, so both are 0 or neither is."""
    qsp, none = int(median(qsp_posterior)), qsp_posterior[0]
    qss = 1 + int(median(given_positive)) if qsp else 0
    qss_posterior = np.append(none, (1 - none) * given_positive)
    qsp_entropy, qss_entropy = float(entropy_bits(qsp_posterior)), float(entropy_bits(qss_posterior))
    percent = percent_by(measurement, model.method)
    detector_sd = DETECTOR_SD[model.method.parts[0]]
    low, high = proportion.interval(percent, measurement.nuclei, detector_sd=detector_sd)
    each = 100 / measurement.nuclei

    reasons = []
    if (entropy := max(qsp_entropy, qss_entropy)) > policy.threshold_bits:
        reasons.append(f"entropy {entropy:.2f} bits")
    crossed = "near the {:g}% cut-off" if percent else "too few nuclei to rule out {:g}%"
    reasons += [crossed.format(cutoff) for cutoff in policy.cutoffs_percent if low < cutoff <= high]
    if qsp and _is_uneven(measurement):
        reasons.append("uneven strength")
    if qsp == 0 and percent + measurement.borderline * each >= NONE_BELOW_PERCENT:
        reasons.append("faint staining in a spot scored 0")
    if measurement.untyped:
        reasons.append("little epithelium found in the ROI, so other cells were counted")
    reasons += measurement.flags

    return Score(
        Status.SCORED,
        measurement.nuclei,
        percent=percent,
        interval=(low, high),
        qsp=qsp,
        qss=qss,
        qsp_posterior=tuple(qsp_posterior.tolist()),
        qss_posterior=tuple(qss_posterior.tolist()),
        qsp_entropy=qsp_entropy,
        qss_entropy=qss_entropy,
        allred=scales.allred(percent, qss),
        h_score=scales.h_score(
            weak_percent=measurement.weak * each,
            moderate_percent=measurement.moderate * each,
            strong_percent=measurement.strong * each,
        ),
        review_reasons=tuple(map(str, reasons)),
        calibrated=model.calibrated,
    )


def _is_uneven(measurement: Measurement) -> bool:
    """Whether the strength is not that of the usual positive nucleus.

    A few far the darkest can raise it. Where few are positive, a tint in all the rest can lower it.
    """
    counts = [measurement.weak, measurement.moderate, measurement.strong]
    at = int(np.digitize(measurement.strength_dab, [scales.MODERATE_DAB, scales.STRONG_DAB]))
    few_agree = min(sum(counts[at:]), sum(counts[: at + 1])) < LEAST_SHARE_AT_STRENGTH * measurement.positive
    return few_agree or measurement.moderate + 2 * measurement.strong > (at + 0.5) * measurement.positive


def why_unscorable(measurement: Measurement) -> str | None:
    found = measurement.nuclei + measurement.left_out
    if found == 0:
        return "no nuclei found"
    if measurement.nuclei < FEWEST_SCORABLE or measurement.nuclei < LEAST_EPITHELIAL_SHARE * found:
        return f"too little epithelium: {measurement.nuclei} of {found} nuclei"
    return None
