"""A library's scaled feature space: its kernel, its main axes, and how far apart its cases usually lie."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from acinus.arrays import FloatArray, IntArray
from acinus.errors import AcinusError
from acinus.morphology.features import SIZE_FREE
from acinus.retrieval.cases import Features, sample

FAR, FOREIGN = 1.15, 1.5  # the strangeness from which nothing is close, and an image is not of this kind
_CLIP = 3.0  # standard deviations; morphology has long tails, and another laboratory has longer ones
_MORPHOLOGY_SHARE = 0.1  # of squared distance, beside an embedding
_AXES = 48
_MOST_FOR_AXES = 1000
_LEAST_FOR_GAPS = 20  # patients; with fewer, nothing counts as strange


@dataclass(frozen=True)
class Scaler:
    mean: FloatArray
    spread: FloatArray

    @classmethod
    def fit(cls, values: FloatArray) -> Self:
        values = values[np.isfinite(values).all(axis=1)].astype(np.float32)
        mean, spread = values.mean(axis=0), values.std(axis=0)
        # What is constant in the library says nothing, whatever a query holds there.
        return cls(mean, np.where(spread > 1e-5 * np.abs(mean), spread, np.inf))

    def __call__(self, values: FloatArray) -> FloatArray:
        """Standard scores. A missing value counts as the mean."""
        scores = (values.astype(np.float32) - self.mean) / self.spread
        scores[np.isnan(scores)] = 0
        return scores.clip(-_CLIP, _CLIP, out=scores)


@dataclass(frozen=True)
class Space:
    morphology: Scaler
    embedding: Scaler
    landmarks: FloatArray  # the vectors of the cases that it was fitted to
    patients: IntArray  # of the landmarks
    axes: FloatArray
    usual_gap: float  # nineteen in twenty of those cases have another patient's case this close

    @classmethod
    def fit(cls, features: Features, patients: IntArray) -> Self:
        morphology, embedding = Scaler.fit(features.morphology), Scaler.fit(features.embedding)
        landmarks = _vectors(morphology(features.morphology), embedding(features.embedding))
        some = sample(len(features), _MOST_FOR_AXES)
        variances, directions = np.linalg.eigh(landmarks[some] @ landmarks[some].T)
        main = np.flatnonzero(variances > 1e-4)[::-1][:_AXES]
        axes = landmarks[some].T @ (directions[:, main] / np.sqrt(variances[main]))
        gaps = squared_distances(landmarks[some], landmarks)
        gaps[patients[some, None] == patients] = np.inf
        nearest = gaps.min(axis=1)
        usual = np.quantile(nearest, 0.95) if len(np.unique(patients)) >= _LEAST_FOR_GAPS else np.inf
        return cls(morphology, embedding, landmarks, patients, axes, float(np.sqrt(usual)))

    def vectors(self, features: Features) -> FloatArray:
        """Rows whose mean squared length in the library is about 1."""
        width = len(self.embedding.mean)
        embedding = np.zeros((len(features), width), np.float32)
        if width and features.embedding.size:
            if features.embedding.shape[1] != width:
                raise AcinusError("These images were described by another encoder than the model's.")
            embedding = self.embedding(features.embedding)
        return _vectors(self.morphology(features.morphology), embedding)

    def points(self, features: Features) -> FloatArray:
        """The vectors along the library's main axes: all that a search keeps of each reference's image."""
        return self.vectors(features) @ self.axes

    def kernel(self, vectors: FloatArray) -> FloatArray:
        """A Gaussian kernel against the landmarks, nearly linear at the library's own distances."""
        return np.exp(-squared_distances(vectors, self.landmarks).astype(float) / 4)

    def strangeness(self, features: Features, own_patients: Sequence[int] = ()) -> FloatArray:
        """The distance to the nearest landmark of another patient, as a multiple of the usual gap."""
        others = ~np.isin(self.patients, own_patients)
        nearest = squared_distances(self.vectors(features), self.landmarks).min(
            axis=1, where=others, initial=1e6
        )
        return np.sqrt(nearest) / max(self.usual_gap, 1e-3)


def _vectors(morphology: FloatArray, embedding: FloatArray) -> FloatArray:
    # Counts and totals would make every whole core unlike every small field.
    morphology = morphology[:, SIZE_FREE]
    share = _MORPHOLOGY_SHARE if embedding.shape[1] else 1
    morphology *= (share / morphology.shape[1]) ** 0.5
    embedding *= ((1 - share) / max(embedding.shape[1], 1)) ** 0.5
    return np.hstack([morphology, embedding])


def squared_distances(a: FloatArray, b: FloatArray) -> FloatArray:
    """Between every row of `a` and every row of `b`."""
    return (np.einsum("ij,ij->i", a, a)[:, None] + np.einsum("ij,ij->i", b, b) - 2 * a @ b.T).clip(min=0)
