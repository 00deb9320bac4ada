"""How similar a query is expected to be to cases whose scores are known."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from acinus.arrays import FloatArray, Mask
from acinus.retrieval.criteria import BENIGN, CRITERIA, LEVELS, NOT_SCORED, Scores
from acinus.retrieval.tms import MAXIMUM, Tms

_COLUMNS = np.arange(len(CRITERIA))


@dataclass(frozen=True)
class Expectation:
    """One query's posterior (9, LEVELS), seen through a library's TMS.

    Benign cases commonly have no score but that. Then their TMS rests on Gleason alone, and so does this.
    """

    posterior: FloatArray
    tms: Tms
    benign_is_scored: bool

    @cached_property
    def _tables(self) -> FloatArray:
        """By criterion, the similarity expected to each score. A last column, for NOT_SCORED, is chance."""
        tables = np.einsum("cq,cql->cl", self.posterior, self.tms.tables)
        chance = (tables * self.tms.counts).sum(axis=1) / np.maximum(self.tms.counts.sum(axis=1), 1)
        return np.column_stack([tables, chance]).astype(np.float32)

    @cached_property
    def _predicted(self) -> Mask:
        """False for a criterion that nobody had scored when the model was trained."""
        return np.any(self.posterior > 0, axis=1)

    def by_criterion(self, scores: Scores) -> FloatArray:
        """Expected similarities (cases, 9). What a cancer lacks counts as chance: gaps win no places.

        A criterion with no posterior takes the mean of those that have one, as TMS scales to nine.
        """
        similarity = np.empty(scores.shape[::-1], np.float32)
        for table, column, out in zip(self._tables, scores.T, similarity, strict=True):
            table.take(column, out=out, mode="wrap")
        gleason = scores[:, -1]
        if (benign := np.float32(self.posterior[-1, BENIGN])) and not self.benign_is_scored:
            if_benign = np.append(self.tms.tables[-1, BENIGN], 0).astype(np.float32)[gleason]
            similarity[:-1] += benign * (if_benign - similarity[:-1])
        np.copyto(similarity, similarity[-1].copy(), where=(gleason == BENIGN) & (scores.T == NOT_SCORED))
        if self._predicted.any() and not self._predicted.all():
            similarity[~self._predicted] = similarity[self._predicted].mean(axis=0)
        return similarity.T

    def tms_to(self, scores: Scores) -> tuple[FloatArray, FloatArray]:
        """The expected TMS to each case, on the criteria that both have, and a measure of its spread."""
        used = (scores != NOT_SCORED) & self._predicted
        count = np.maximum(used.sum(axis=1), 1)
        mean = MAXIMUM * (self.by_criterion(scores) * used).sum(axis=1) / count
        squares = np.einsum("cq,cql->cl", self.posterior, self.tms.tables**2)
        variances = (squares - self._tables[:, :LEVELS] ** 2).clip(min=0)[_COLUMNS, scores]
        variance = (MAXIMUM / count) ** 2 * (variances * used).sum(axis=1)
        if (benign := self.posterior[-1, BENIGN]) and not self.benign_is_scored:
            # If the query is benign, all nine move together.
            if_benign = MAXIMUM * self.tms.tables[-1, BENIGN, scores[:, -1]]
            variance += (count > 1) * benign / max(1 - benign, 1e-3) * (mean - if_benign) ** 2
        return mean, np.sqrt(variance)


def certain(scores: Scores) -> FloatArray:
    """A reading (9,) as a posterior without doubt."""
    return np.eye(LEVELS)[scores] * (scores != NOT_SCORED)[:, None]
