"""Tissue morphologic similarity (TMS): how close two readings lie in a library's distribution of scores."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from acinus.arrays import FloatArray, IntArray, Mask
from acinus.retrieval.criteria import CRITERIA, LEVELS, NOT_SCORED, Scores

MAXIMUM = float(len(CRITERIA))


@dataclass(frozen=True)
class Tms:
    """TMS for one reference library, whose counts are frozen here."""

    counts: IntArray  # (9, LEVELS): the library's cases at each score of each criterion

    @classmethod
    def of(cls, scores: Scores) -> Self:
        return cls(np.stack([np.bincount(s[s != NOT_SCORED], minlength=LEVELS) for s in scores.T]))

    @property
    def mid_ranks(self) -> FloatArray:
        return self.counts.cumsum(axis=1) - self.counts / 2

    @cached_property
    def tables(self) -> FloatArray:
        """(9, LEVELS, LEVELS): 1 − |difference of mid-ranks| / Z, clipped at 0, and 1 where Z is 0."""
        tables = np.ones((len(CRITERIA), LEVELS, LEVELS))
        for table, ranks, counts in zip(tables, self.mid_ranks, self.counts, strict=True):
            if np.count_nonzero(counts) > 1:
                table -= np.abs(ranks[:, None] - ranks) / np.ptp(ranks[counts > 0])
        return tables.clip(min=0)

    def by_criterion(self, a: Scores, b: Scores) -> FloatArray:
        """Similarity (..., 9) from 0 to 1 of readings that broadcast; NaN where either is not scored."""
        return np.where(shared(a, b), self.tables[np.arange(len(CRITERIA)), a, b], np.nan)

    def between(self, a: Scores, b: Scores, weights: FloatArray | None = None) -> FloatArray:
        """TMS from 0 to 9 of readings that broadcast, on the criteria that both have; NaN with none."""
        used = shared(a, b) * (1.0 if weights is None else weights)
        total = used.sum(axis=-1)
        similarity = (np.nan_to_num(self.by_criterion(a, b)) * used).sum(axis=-1)
        return MAXIMUM * similarity / np.where(total > 0, total, np.nan)

    def matrix(self, queries: Scores, references: Scores) -> FloatArray:
        return self.between(queries[:, None], references[None])


def shared(a: Scores, b: Scores) -> Mask:
    """Which criteria both readings have."""
    return (a != NOT_SCORED) & (b != NOT_SCORED)
