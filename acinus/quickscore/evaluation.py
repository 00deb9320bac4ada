"""How well a model scores spots that it did not learn from, and which entropy it can be trusted up to.

Doubtful spots are read more often than others, so means weight a spot by 1 / its chance of being read.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from acinus.arrays import FloatArray, IntArray
from acinus.errors import AcinusError
from acinus.quickscore.measure import Measurement
from acinus.quickscore.model import Model
from acinus.quickscore.scales import QSP_RANKS, QSS_RANKS, QUICKSCORE
from acinus.quickscore.score import DEFAULT_THRESHOLD_BITS, Policy, Score, from_posteriors

DEFAULT_TARGET_ERROR = 0.30  # the intra-observer disagreement in Amaral et al.
FEWEST_EXAMPLES = 3
FEWEST_FOR_THRESHOLD = 30


@dataclass(frozen=True)
class Example:
    """A spot and a reader's own scores for it."""

    measurement: Measurement
    qsp: int
    qss: int
    percent: float | None = None
    chance: float = 1.0


@dataclass(frozen=True)
class HeldOut:
    example: Example
    qsp_posterior: list[float]
    given_positive: list[float]

    def score(self, model: Model, policy: Policy) -> Score:
        posteriors = np.array(self.qsp_posterior), np.array(self.given_positive)
        return from_posteriors(self.example.measurement, *posteriors, model, policy)

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        example = {
            **stored["example"],
            "measurement": Measurement.from_json(stored["example"]["measurement"]),
        }
        return cls(Example(**example), stored["qsp_posterior"], stored["given_positive"])


@dataclass(frozen=True)
class Errors:
    mean: float
    confusion: list[list[int]]  # rows are the reader's ranks, columns the predicted ones


@dataclass(frozen=True)
class Acceptance:
    """The spots whose entropy is at most `bits`."""

    bits: float
    share: float
    qsp_error: float
    qss_error: float


@dataclass(frozen=True)
class CutoffErrors:
    """A cut-off of 0 stands for any staining at all: QSP 0 against the rest."""

    cutoff_percent: float
    positives: int
    false_negatives: int
    negatives: int
    false_positives: int
    unflagged: int  # of the false ones
    undetermined: int  # the reader's QSP spans the cut-off


@dataclass(frozen=True)
class Evaluation:
    spots: int
    qsp: Errors
    qss: Errors
    clear_spots: int  # those that no rule but entropy flags, so that a threshold can accept them
    curve: list[Acceptance]  # of the clear spots
    entropy_curve: list[Acceptance]  # of all spots, as in the paper
    cutoffs: list[CutoffErrors]
    unflagged_share: float
    unflagged_qsp_error: float | None


def require_enough(examples: int) -> None:
    if examples < FEWEST_EXAMPLES:
        raise AcinusError(
            f"Retraining needs at least {FEWEST_EXAMPLES} scorable cores with a reader's own scores, "
            f"and there are {examples}. Predictions that were only accepted don't count."
        )


def errors(truth: IntArray, predicted: IntArray, weights: FloatArray, *, ranks: int) -> Errors:
    confusion = np.bincount(truth * ranks + predicted, minlength=ranks**2).reshape(ranks, ranks)
    return Errors(float(np.average(np.abs(truth - predicted), weights=weights)), confusion.tolist())


def evaluate(examples: Sequence[Example], scores: Sequence[Score], policy: Policy) -> Evaluation:
    """Compare readings with scores, none of which may be unscorable."""
    weights = np.array([1 / example.chance for example in examples])
    truth = np.array([(example.qsp, example.qss) for example in examples])
    predicted = np.array([(score.qsp, score.qss) for score in scores])
    missed = np.abs(truth - predicted)
    unflagged = weights * [not score.needs_review for score in scores]
    entropy, shares = np.array([score.entropy for score in scores]), weights / weights.sum()
    clear = np.array([len(score.review_reasons) for score in scores]) == (entropy > policy.threshold_bits)
    return Evaluation(
        spots=len(examples),
        qsp=errors(truth[:, 0], predicted[:, 0], weights, ranks=QSP_RANKS),
        qss=errors(truth[:, 1], predicted[:, 1], weights, ranks=QSS_RANKS),
        clear_spots=int(clear.sum()),
        curve=_curve(entropy[clear], missed[clear], shares[clear]),
        entropy_curve=_curve(entropy, missed, shares),
        cutoffs=[_at_cutoff(examples, scores, cutoff) for cutoff in (0, *policy.cutoffs_percent)],
        unflagged_share=float(unflagged.sum() / weights.sum()),
        unflagged_qsp_error=float(np.average(missed[:, 0], weights=unflagged)) if unflagged.any() else None,
    )


def threshold_for(target_error: float, curve: Sequence[Acceptance], *, spots: int) -> float:
    """The highest entropy at which both errors meet the target, or 0. Few spots keep the default."""
    if spots < FEWEST_FOR_THRESHOLD:
        return DEFAULT_THRESHOLD_BITS
    return max((at.bits for at in curve if max(at.qsp_error, at.qss_error) <= target_error), default=0.0)


def _curve(entropy: FloatArray, missed: IntArray, shares: FloatArray) -> list[Acceptance]:
    steps, step_of = np.unique(np.ceil(entropy * 100) / 100, return_inverse=True)
    accepted, qsp, qss = (np.cumsum(np.bincount(step_of, shares * each)) for each in (1, *missed.T))
    columns = np.column_stack([steps, accepted, qsp / accepted, qss / accepted])
    return [Acceptance(*row) for row in columns.tolist()]


def _at_cutoff(examples: Sequence[Example], scores: Sequence[Score], cutoff: float) -> CutoffErrors:
    rows = []
    for example, score in zip(examples, scores, strict=True):
        span = QUICKSCORE.span(example.qsp) if example.percent is None else (example.percent,)
        sides = {percent > 0 and percent >= cutoff for percent in span}
        if len(sides) == 1:
            rows.append(
                (*sides, (score.percent or 0) >= cutoff if cutoff else bool(score.qsp), score.needs_review)
            )
    truth, called, flagged = np.array(rows, bool).reshape(-1, 3).T
    kinds = (truth, truth & ~called, ~truth, ~truth & called, (truth != called) & ~flagged)
    positives, missed, negatives, overcalled, unflagged = (int(kind.sum()) for kind in kinds)
    return CutoffErrors(
        cutoff, positives, missed, negatives, overcalled, unflagged, len(examples) - len(rows)
    )
