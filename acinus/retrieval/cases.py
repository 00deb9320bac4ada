"""What the rankers learn from: described images, their scores, and readers' verdicts on matches."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from acinus.arrays import FloatArray, IntArray, Mask
from acinus.retrieval.criteria import Scores
from acinus.retrieval.tms import Tms

Rows = NDArray[Any] | list[int] | slice


@dataclass(frozen=True)
class Features:
    """One row an image."""

    morphology: FloatArray  # in the order of acinus.morphology.features.FEATURE_NAMES
    embedding: FloatArray  # no columns without an encoder; NaN where only this image has none

    def __len__(self) -> int:
        return len(self.morphology)

    def __getitem__(self, rows: Rows) -> Self:
        return type(self)(self.morphology[rows], self.embedding[rows])

    def without_embedding(self) -> Self:
        return type(self)(self.morphology, self.embedding[:, :0])


@dataclass(frozen=True)
class Cases:
    features: Features
    scores: Scores
    patients: IntArray

    def __len__(self) -> int:
        return len(self.patients)

    def __getitem__(self, rows: Rows) -> Self:
        return type(self)(self.features[rows], self.scores[rows], self.patients[rows])

    @property
    def tms(self) -> Tms:
        return Tms.of(self.scores)


@dataclass(frozen=True)
class Verdicts:
    """One row each time that a reader called a match better or worse. The queries need no scores."""

    queries: Cases
    matches: Cases
    better: Mask

    def __len__(self) -> int:
        return len(self.better)

    def without(self, patients: IntArray) -> Self:
        kept = ~np.isin(self.queries.patients, patients) & ~np.isin(self.matches.patients, patients)
        return type(self)(self.queries[kept], self.matches[kept], self.better[kept])


def patient_folds(patients: IntArray, count: int, *, seed: int = 0) -> list[Mask]:
    """Which cases each fold holds out. A patient's cases stay together; few patients give fewer folds."""
    distinct, patient = np.unique(patients, return_inverse=True)
    fold = np.random.default_rng(seed).permutation(len(distinct))[patient] % count
    return [fold == index for index in range(min(count, len(distinct)))]


def sample(count: int, most: int) -> IntArray:
    """Up to `most` of `count` rows, in order, and the same ones every time."""
    return np.sort(np.random.default_rng(0).permutation(count)[:most])
