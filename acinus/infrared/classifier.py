"""Gaussian Bayes with one covariance shared by all classes, on spectral metrics."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from acinus.arrays import FloatArray, IntArray
from acinus.errors import AcinusError

_SHRINKAGE = 0.01  # toward independent metrics, so that the covariance can be inverted


@dataclass(frozen=True)
class Classifier:
    """The log posterior of each class is linear in the metrics, up to a constant."""

    metrics: tuple[str, ...]
    classes: IntArray
    weights: FloatArray  # (metrics, classes)
    offsets: FloatArray

    @classmethod
    def fit(cls, values: FloatArray, labels: IntArray, *, metrics: tuple[str, ...]) -> Self:
        """Priors are equal: how much of a class was labelled says nothing of how common it is."""
        classes, index = np.unique(labels, return_inverse=True)
        if len(classes) < 2:
            raise AcinusError("A classifier needs spectra of at least two cell types.")
        values = values.astype(float)
        members = [values[index == i] for i in range(len(classes))]
        means = np.array([member.mean(axis=0) for member in members])
        covariance = np.mean([np.cov(member, rowvar=False, bias=True) for member in members], axis=0)
        covariance += np.diag(_SHRINKAGE * np.diag(covariance) + 1e-12)
        weights = np.linalg.solve(covariance, means.T)
        return cls(metrics, classes, weights, -0.5 * np.sum(means.T * weights, axis=0))

    def predict(self, values: FloatArray) -> IntArray:
        """The most probable class of each spectrum (..., metrics)."""
        return self.classes[np.argmax(values @ self.weights + self.offsets, axis=-1)]

    def to_json(self) -> dict[str, Any]:
        return {name: np.asarray(value).tolist() for name, value in vars(self).items()}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls(
            tuple(stored["metrics"]), *(np.array(stored[name]) for name in ("classes", "weights", "offsets"))
        )


def held_out_predictions(
    values: FloatArray, labels: IntArray, groups: IntArray, *, folds: int = 10
) -> IntArray:
    """Each spectrum's class by a classifier that saw none of its group, such as the region that it lies in.

    A group has one class, and every class needs two groups.
    """
    _, first, group = np.unique(groups, return_index=True, return_inverse=True)
    # Dealing the groups out class by class leaves every class in every training set.
    fold = (np.argsort(np.argsort(labels[first], kind="stable")) % folds)[group]
    predicted = np.empty_like(labels)
    for held_out in (fold == number for number in np.unique(fold)):
        classifier = Classifier.fit(values[~held_out], labels[~held_out], metrics=())
        predicted[held_out] = classifier.predict(values[held_out])
    return predicted
