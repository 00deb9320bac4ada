"""A linear Ranking-SVM, and the balanced pairs that it learns from."""

from typing import NamedTuple

import numpy as np

from acinus.arrays import FloatArray, IntArray

BANDS = 10
_LEAST_A_BAND, _MOST_A_BAND = 150, 2000
_MOST_STEPS = 50


class Preferences(NamedTuple):
    """In each row, `better` has a higher TMS to `query` than `worse` has."""

    query: IntArray
    better: IntArray
    worse: IntArray


def balanced_pairs(tms: FloatArray, rng: np.random.Generator) -> tuple[IntArray, IntArray]:
    """Rows and columns of equally many pairs from each of BANDS equal parts of the range of TMS.

    The paper takes as many as the smallest band holds. Here a tiny band gives all it has, and the others
    more. NaN is no pair.
    """
    values = tms.ravel()
    pairs = rng.permutation(np.flatnonzero(~np.isnan(values)))
    if len(pairs):
        edges = np.linspace(values[pairs].min(), values[pairs].max(), BANDS + 1)
        band = np.digitize(values[pairs], edges[1:-1])
        quota = np.clip(np.bincount(band, minlength=BANDS).min(), _LEAST_A_BAND, _MOST_A_BAND)
        pairs = np.concatenate([pairs[band == index][:quota] for index in range(BANDS)])
    return np.divmod(pairs, tms.shape[1])


def balanced_preferences(tms: FloatArray, *, rounds: int = 2) -> Preferences:
    """In each round, set every balanced pair against another of the same query."""
    rng = np.random.default_rng(0)
    query, case = balanced_pairs(tms, rng)
    orders = [np.lexsort((rng.random(len(query)), query)) for _ in range(rounds)]
    first, second = np.concatenate([o[:-1] for o in orders]), np.concatenate([o[1:] for o in orders])
    lead = tms[query[first], case[first]] - tms[query[second], case[second]]
    kept = (query[first] == query[second]) & (np.abs(lead) > 1e-6)
    better, worse = np.where(lead > 0, first, second)[kept], np.where(lead > 0, second, first)[kept]
    return Preferences(query[better], case[better], case[worse])


def fit_svm(differences: FloatArray, *, penalty: float, start: FloatArray | None = None) -> FloatArray:
    """Minimise penalty·|w|² + mean(max(0, 1 − differences·w)²) by Newton's method.

    A row of `differences` is the features of a better pair minus those of a worse one.
    """
    count, width = differences.shape
    ridge = penalty * max(count, 1)
    weights = np.zeros(width) if start is None else start

    def loss(w: FloatArray) -> float:
        return ridge * w @ w + np.square(np.maximum(1 - differences @ w, 0)).sum()

    for _ in range(_MOST_STEPS):
        violated = differences @ weights < 1
        rows = differences[violated]
        target = np.linalg.solve(rows.T @ rows + ridge * np.eye(width), rows.sum(axis=0))
        if np.array_equal(differences @ target < 1, violated):
            return target
        before, step = loss(weights), target - weights
        while loss(weights + step) > before:
            step /= 2
        weights = weights + step
    return weights
