"""Why two cases match, and what a query's scores are likely to be, in a pathologist's terms."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from acinus.arrays import FloatArray
from acinus.morphology.features import FEATURE_NAMES, SIZE_FREE, describe
from acinus.retrieval.criteria import CRITERIA, GLEASON, NOT_APPLICABLE, Criterion
from acinus.retrieval.model import Model, Query
from acinus.retrieval.space import Scaler

# Averages and whole-sample measures: one for each quantity, and the ones that can be seen down a microscope.
_PLAIN = np.flatnonzero(SIZE_FREE & [name.partition(".")[2] in ("", "mean") for name in FEATURE_NAMES])
_NOTABLE = 0.4  # standard deviations of the library
_MOST_ALIKE, _MOST_UNLIKE = 4, 2


@dataclass(frozen=True)
class Suggestion:
    score: int
    probability: float
    posterior: dict[int, float]  # over every score of the criterion


def suggest(model: Model, query: Query) -> dict[str, Suggestion]:
    """By criterion. None for the grade unless the model can tell benign from cancer."""
    if query.expectation is None:
        return {}
    return {
        criterion.key: _suggestion(criterion, posterior)
        for criterion, posterior in zip(CRITERIA, query.expectation.posterior, strict=True)
        if posterior.any() and (criterion is not GLEASON or model.knows_benign)
    }


def _suggestion(criterion: Criterion, posterior: FloatArray) -> Suggestion:
    """The likeliest score. "Not applicable" and "benign" must outweigh all the others together."""
    apart = min(criterion.words)
    score = apart if posterior[apart] > 0.5 else apart + 1 + int(posterior[apart + 1 :].argmax())
    return Suggestion(score, float(posterior[score]), {s: float(posterior[s]) for s in criterion.words})


class Agreement(StrEnum):
    AGREE = "agree"
    DIFFER = "differ"
    NOT_COMPARABLE = "not comparable"
    NOT_SCORED = "not scored"


def agreement(first: int | None, second: int | None) -> Agreement:
    if first is None or second is None:
        return Agreement.NOT_SCORED
    if first == second:
        return Agreement.AGREE
    return Agreement.NOT_COMPARABLE if NOT_APPLICABLE in (first, second) else Agreement.DIFFER


@dataclass(frozen=True)
class Measured:
    """One morphology feature of two images."""

    feature: str
    words: str
    relation: str  # such as "high in both"
    query: float
    match: float


def measured_likeness(
    scaler: Scaler, query: FloatArray, match: FloatArray
) -> tuple[list[Measured], list[Measured]]:
    """The features in which two images are most alike, above all where both are unusual; and most unlike."""
    varying = _PLAIN[np.isfinite(scaler.spread[_PLAIN])]
    a, b = scaler(np.stack([query, match]))[:, varying]
    gap, middle = np.abs(a - b), (a + b) / 2

    def measured(index: int, relation: str) -> Measured:
        column = varying[index]
        name = FEATURE_NAMES[column]
        return Measured(name, describe(name), relation, float(query[column]), float(match[column]))

    levels = np.select([middle > _NOTABLE, middle < -_NOTABLE], ["high", "low"], "typical")
    alike = [i for i in np.argsort(gap - 0.4 * np.abs(middle)) if gap[i] < 2 * _NOTABLE][:_MOST_ALIKE]
    unlike = [i for i in np.argsort(-gap) if gap[i] >= 2 * _NOTABLE][:_MOST_UNLIKE]
    return (
        [measured(i, f"{levels[i]} in both") for i in alike],
        [measured(i, f"{'higher' if b[i] > a[i] else 'lower'} in the match") for i in unlike],
    )
