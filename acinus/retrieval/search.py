"""One search: the best references for a query, as its reader has steered it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from acinus.arrays import FloatArray, IntArray, Mask
from acinus.errors import AcinusError
from acinus.retrieval.criteria import BENIGN, CRITERIA, LEVELS, Scores
from acinus.retrieval.metrics import TOP
from acinus.retrieval.model import Model, Query, References
from acinus.retrieval.ranking import best_first
from acinus.retrieval.space import squared_distances
from acinus.retrieval.tms import Tms

PLAUSIBLE = 0.1  # the posterior from which a grade is shown, even if no match has it
_NEIGHBOURS_FOR_GRADES = 20  # before training, their grades are the plausible ones
_RUNNERS_UP = 30  # how far down feedback reaches
_ALIKE = 7  # the TMS above which a case moves with a judged match; being unlike a worse one is no merit
_PULL = 0.35  # log rank for each unit of TMS above that, so that a rank at most halves or doubles
_TIE_BREAK = 1e-3


@dataclass(frozen=True)
class Found:
    """Rows of the references."""

    matches: list[int]
    other_grades: list[int]  # the closest case of each plausible grade that no match has


def search(
    model: Model,
    query: Query,
    references: References,
    *,
    count: int = TOP,
    eligible: Mask | None = None,
    weights: FloatArray | None = None,
    better: Sequence[int] = (),
    worse: Sequence[int] = (),
) -> Found:
    """With `weights` (9,), which need an expectation, the criteria alone decide, in those proportions.

    Rows judged `better` come first and those judged `worse` are left out. Both move the cases like them.
    """
    by_weights = _weighted_affinity(query, references, weights)
    affinity = model.affinity(query, references) if by_weights is None else by_weights
    if eligible is not None:
        affinity[~eligible] = -np.inf
    affinity[list(worse)] = -np.inf

    wanted = count + _RUNNERS_UP if better or worse else count
    rows = model.order(affinity, references, wanted) if by_weights is None else best_first(affinity, wanted)
    if better or worse:
        rows = _steered(rows, model.tms, references.scores, better, worse)
    first = sorted((row for row in better if affinity[row] > -np.inf), key=lambda row: -affinity[row])
    matches = list(dict.fromkeys([*first, *rows.tolist()]))[:count]
    return Found(matches, _other_grades(query, references, affinity, matches))


def _weighted_affinity(query: Query, references: References, weights: FloatArray | None) -> FloatArray | None:
    if weights is None or query.expectation is None:
        return None
    weights = np.asarray(weights, float)
    if weights.shape != (len(CRITERIA),) or not (weights.min() >= 0 and 0 < weights.sum() < np.inf):
        raise AcinusError("Give a weight of 0 or more for each of the nine criteria, at least one above 0.")
    similarity = query.expectation.by_criterion(references.scores) @ (weights / weights.sum()).astype(
        np.float32
    )
    gaps = squared_distances(query.point[None], references.points)[0]
    return similarity - _TIE_BREAK * gaps / (1 + gaps)


def _steered(
    rows: IntArray, tms: Tms, scores: Scores, better: Sequence[int], worse: Sequence[int]
) -> IntArray:
    """`rows` reordered: up for being like a better match, and down for being like a worse one."""
    likeness = np.nan_to_num(tms.matrix(scores[rows], scores[[*better, *worse]]))
    signs = np.repeat([1, -1], [len(better), len(worse)])
    pull = _PULL * (likeness - _ALIKE).clip(min=0) @ signs / len(signs)
    return rows[best_first(pull - np.log1p(np.arange(len(rows))), len(rows))]


def _other_grades(query: Query, references: References, affinity: FloatArray, shown: list[int]) -> list[int]:
    grades = references.scores[:, -1]
    if query.expectation:
        plausible = np.flatnonzero(query.expectation.posterior[-1] >= PLAUSIBLE).tolist()
    else:
        plausible = grades[best_first(affinity, _NEIGHBOURS_FOR_GRADES)].tolist()
    return [
        int(row)
        for grade in range(BENIGN, LEVELS)
        if grade in plausible and grade not in grades[shown]
        for row in best_first(np.where(grades == grade, affinity, -np.inf), 1)
    ]
