"""Distributions over ranks, along the last axis. NumPy alone, so that scoring starts quickly."""

import math

import numpy as np

from acinus.arrays import FloatArray, IntArray

_erfc = np.vectorize(math.erfc, otypes=[float])


def rank_probabilities(
    mean: FloatArray | float, sd: FloatArray | float, thresholds: FloatArray
) -> FloatArray:
    """The chance that a normal latent value falls between each pair of ordered thresholds."""
    z = (thresholds - np.asarray(mean)[..., None]) / np.asarray(sd)[..., None]
    return np.diff(_erfc(-z / math.sqrt(2)) / 2, prepend=0, append=1)


def median(posterior: FloatArray) -> IntArray:
    """The rank that minimises the expected absolute error; of two that tie, the higher."""
    return (np.cumsum(posterior, axis=-1) <= 0.5 + 1e-12).sum(axis=-1)


def entropy_bits(posterior: FloatArray) -> FloatArray:
    return np.abs((posterior * np.log2(np.where(posterior > 0, posterior, 1))).sum(axis=-1))
