"""The paper's two-stage feature selection, with NDCG@5 on five inner folds.

Refitting the SVM for every candidate is what took the paper 90 minutes. Once it is known which preferences
violate the margin, the SVM is a ridge regression, and the regressions with one feature more or less all
follow from one inverse. Candidates are screened that way, and the best few are refitted exactly.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from acinus.arrays import FloatArray, IntArray, Mask
from acinus.retrieval import metrics
from acinus.retrieval.cases import patient_folds
from acinus.retrieval.svm import balanced_preferences, fit_svm

PENALTY = 0.03
INNER_FOLDS = 5
_REFITTED = 3
_PREFIXES_AT_ONCE = 24
_LEAST_GAIN = 1e-3  # smaller gains are noise, and floating would chase them for long


@dataclass(frozen=True)
class Selection:
    features: list[int]
    ndcg: float  # on the inner folds, so optimistic
    tried: list[list[int]]  # every candidate set


def preference_rows(points: FloatArray, tms: FloatArray) -> FloatArray:
    """What the paper's SVM learns from. A pair's features are the absolute differences of its two cases'."""
    query, better, worse = balanced_preferences(tms)
    return (np.abs(points[query] - points[better]) - np.abs(points[query] - points[worse])).astype(float)


class Fold:
    """One inner fold: preferences to learn from, and held-out queries to judge by."""

    def __init__(self, points: FloatArray, tms: FloatArray, held_out: Mask) -> None:
        self.rows = preference_rows(points[~held_out], tms[~held_out][:, ~held_out])
        self.ridge = PENALTY * max(len(self.rows), 1)
        truth = tms[held_out][:, ~held_out]
        self.gains = metrics.gain(truth) / metrics.ideal_dcg(truth, metrics.TOP)[:, None]
        gaps = np.abs(points[held_out].T[:, :, None] - points[~held_out].T[:, None, :])
        self.gaps = gaps.reshape(points.shape[1], -1).astype(np.float32)  # (features, pairs)
        self.weights = np.zeros(points.shape[1])  # of the latest fit, from which the next one starts

    def total_ndcg(self, scores: FloatArray) -> FloatArray:
        """The sum over the held-out queries, for each row of scores (candidates, pairs)."""
        scores = scores.reshape(-1, *self.gains.shape)
        total = np.zeros(len(scores))
        for discount in metrics.discounts(min(metrics.TOP, self.gains.shape[1])):
            best = scores.argmax(axis=-1)
            total += discount * self.gains[np.arange(len(self.gains)), best].sum(axis=1)
            np.put_along_axis(scores, best[..., None], -np.inf, axis=-1)
        return total

    def fit(self, chosen: list[int]) -> FloatArray:
        weights = fit_svm(self.rows[:, chosen], penalty=PENALTY, start=self.weights[chosen])
        self.weights[:] = 0
        self.weights[chosen] = weights
        return weights

    def _scores(self, chosen: list[int], weights: FloatArray) -> FloatArray:
        return weights.T.astype(np.float32) @ self.gaps[chosen]

    def _violated(self, chosen: list[int]) -> FloatArray:
        return self.rows[self.rows[:, chosen] @ self.fit(chosen) < 1]

    def _hessian(self, rows: FloatArray) -> FloatArray:
        return rows.T @ rows + self.ridge * np.eye(rows.shape[1])

    def refitted(self, chosen: list[int]) -> FloatArray:
        return self.total_ndcg(self._scores(chosen, self.fit(chosen)))

    def with_each(self, chosen: list[int]) -> FloatArray:
        """Each feature added to `chosen`, by the Schur complement."""
        rows = self._violated(chosen)
        cross, sums = rows[:, chosen].T @ rows, rows.sum(axis=0)
        shift = np.linalg.solve(self._hessian(rows[:, chosen]), cross)
        novelty = np.einsum("ij,ij->j", rows, rows) + self.ridge - (cross * shift).sum(axis=0)
        added = (sums - sums[chosen] @ shift) / novelty
        scores = self._scores(chosen, self.weights[chosen, None] - shift * added)
        return self.total_ndcg(scores + added[:, None].astype(np.float32) * self.gaps)

    def without_each(self, chosen: list[int]) -> FloatArray:
        inverse = np.linalg.inv(self._hessian(self._violated(chosen)[:, chosen]))
        weights = self.weights[chosen]
        return self.total_ndcg(self._scores(chosen, weights[:, None] - inverse * weights / np.diag(inverse)))

    def prefixes(self, order: list[int]) -> FloatArray:
        """Each prefix of `order`. A Cholesky factor holds the factors of all its leading blocks."""
        ordered, first = self.rows[:, order], order[: _PREFIXES_AT_ONCE // 2]
        totals, latest = [], self.fit(first)
        for start in range(0, len(order), _PREFIXES_AT_ONCE):
            chosen = order[: start + _PREFIXES_AT_ONCE]
            rows = ordered[ordered[:, : len(latest)] @ latest < 1, : len(chosen)]
            inverse = np.linalg.inv(np.linalg.cholesky(self._hessian(rows)))
            weights = np.cumsum(inverse.T * (inverse @ rows.sum(axis=0)), axis=1)
            totals.append(self.total_ndcg(self._scores(chosen, weights[:, start:])))
            latest = weights[:, -1]
        return np.concatenate(totals)


def inner_folds(points: FloatArray, tms: FloatArray, patients: IntArray) -> list[Fold]:
    return [Fold(points, tms, held_out) for held_out in patient_folds(patients, INNER_FOLDS)]


def select_features(points: FloatArray, tms: FloatArray, patients: IntArray) -> Selection:
    """Choose among the columns of `points`, given the TMS of every pair of cases (NaN within a patient)."""
    folds = inner_folds(points, tms, patients)
    tried = [[feature] for feature in range(points.shape[1])]

    def mean(measure: Callable[[Fold, list[int]], FloatArray], chosen: list[int]) -> FloatArray:
        return np.sum([measure(fold, chosen) for fold in folds], axis=0) / len(points)

    def best_of(candidates: list[list[int]], screened: FloatArray) -> tuple[float, list[int]]:
        tried.extend(candidates)
        shortlist = [candidates[index] for index in np.argsort(-screened)[:_REFITTED]]
        return max(((mean(Fold.refitted, chosen).item(), chosen) for chosen in shortlist), default=(0, []))

    def add(chosen: list[int]) -> tuple[float, list[int]]:
        unused = sorted(set(range(points.shape[1])) - set(chosen))
        return best_of([[*chosen, feature] for feature in unused], mean(Fold.with_each, chosen)[unused])

    def remove(chosen: list[int]) -> tuple[float, list[int]]:
        smaller = [[feature for feature in chosen if feature != dropped] for dropped in chosen]
        return best_of(smaller, mean(Fold.without_each, chosen))

    order = np.argsort(-mean(Fold.with_each, []), kind="stable").tolist()
    ndcg, chosen = best_of([order[: end + 1] for end in range(len(order))], mean(Fold.prefixes, order))
    while (larger := add(chosen))[0] > ndcg + _LEAST_GAIN:
        ndcg, chosen = larger
        while len(chosen) > 1 and (smaller := remove(chosen))[0] > ndcg + _LEAST_GAIN:
            ndcg, chosen = smaller
    return Selection(chosen, ndcg, tried)
