"""One search: the best references for a query, as its reader has steered it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from acinus.arrays import FloatArray, Mask
from acinus.retrieval.criteria import BENIGN, LEVELS
from acinus.retrieval.model import Model, Query, References
from acinus.retrieval.ranking import best_first
from acinus.retrieval.space import squared_distances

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
    count: int,
    eligible: Mask,
    weights: FloatArray | None = None,
    better: Sequence[int] = (),
    worse: Sequence[int] = (),
) -> Found:
    """With `weights` (9,), which need an expectation, the criteria alone decide, in those proportions.

    Rows judged `better` come first and those judged `worse` are left out. Both move the cases like them.
    """
    weighted = weights is not None and query.expectation is not None
    if weights is not None and query.expectation is not None:
        affinity = query.expectation.by_criterion(references.scores) @ (weights / weights.sum()).astype(
            np.float32
        )
        gaps = squared_distances(query.point[None], references.points)[0]
        affinity -= _TIE_BREAK * gaps / (1 + gaps)
    else:
        affinity = model.affinity(query, references)
    affinity[~eligible] = -np.inf
    affinity[list(worse)] = -np.inf

    wanted = count + _RUNNERS_UP if better or worse else count
    rows = best_first(affinity, wanted) if weighted else model.order(affinity, references, wanted)
    if better or worse:
        likeness = np.nan_to_num(
            model.tms.matrix(references.scores[rows], references.scores[[*better, *worse]])
        )
        signs = np.repeat([1, -1], [len(better), len(worse)])
        pull = _PULL * (likeness - _ALIKE).clip(min=0) @ signs / len(signs)
        rows = rows[best_first(pull - np.log1p(np.arange(len(rows))), len(rows))]
    first = sorted((row for row in better if eligible[row]), key=lambda row: -affinity[row])
    matches = list(dict.fromkeys([*first, *rows.tolist()]))[:count]
    return Found(matches, _other_grades(query, references, affinity, matches))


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
