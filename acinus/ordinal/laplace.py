"""The Laplace approximation to an ordinal Gaussian process: its mode, its evidence and that one's gradient.

The likelihood of rank y is Φ((b_y − f)/σ) − Φ((b_{y−1} − f)/σ) (Chu and Ghahramani 2005, equation 6). The
algebra is arranged around B = I + W½KW½, as in Rasmussen and Williams's algorithms 3.1 and 5.1, so that
neither K nor W is ever inverted.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular
from scipy.spatial.distance import cdist
from scipy.special import log_ndtr

from acinus.arrays import FloatArray, IntArray

NEWTON_STEPS = 100
NEWTON_TOLERANCE = 1e-9


@dataclass(frozen=True)
class Parameters:
    """The kernel is amplitude² × exp(−½ Σ relevance × distance²), with one relevance or one an input."""

    relevance: FloatArray
    amplitude: float
    noise_sd: float
    thresholds: FloatArray

    def kernel(self, a: FloatArray, b: FloatArray) -> FloatArray:
        scale = np.sqrt(self.relevance)
        return self.amplitude**2 * np.exp(-cdist(a * scale, b * scale, "sqeuclidean") / 2)

    def pack(self) -> FloatArray:
        """As a vector in which any value is valid: logarithms, and the first threshold."""
        positive = [*self.relevance, self.amplitude, self.noise_sd]
        return np.concatenate([np.log(positive), self.thresholds[:1], np.log(np.diff(self.thresholds))])

    def unpack(self, vector: FloatArray) -> Self:
        """The inverse of `pack`, for parameters shaped like these."""
        positive, first, gaps = np.split(vector, [len(self.relevance) + 2, len(self.relevance) + 3])
        *relevance, amplitude, noise_sd = np.exp(positive)
        return type(self)(np.array(relevance), amplitude, noise_sd, np.cumsum([*first, *np.exp(gaps)]))


@dataclass(frozen=True)
class Sample:
    x: FloatArray  # (n, d), standardised
    y: IntArray  # ranks from 0
    prior_mean: FloatArray
    known_sd: FloatArray  # noise that each row is known to have, beside the noise that is learnt

    def rows(self, chosen: IntArray) -> Self:
        return type(self)(self.x[chosen], self.y[chosen], self.prior_mean[chosen], self.known_sd[chosen])


class Likelihood:
    """The log likelihood of each row at latent values `f`, and its first two derivatives."""

    def __init__(self, f: FloatArray, y: IntArray, thresholds: FloatArray, sd: FloatArray) -> None:
        edges = np.array([-np.inf, *thresholds, np.inf])
        z = (edges[np.stack([y + 1, y])] - f) / sd  # the upper edge, then the lower
        # Differences of Φ are taken in its left tail, where they keep their precision.
        high, low = log_ndtr(np.where(z.sum(axis=0) > 0, -z[::-1], z))
        self.log_p = high + np.log(-np.expm1(low - high))
        # Rounding could overflow this at a wild trial step, which the search then rejects.
        density = np.exp(np.minimum(-(z**2) / 2 - self.log_p, 100)) / np.sqrt(2 * np.pi)
        self.dz = density * [[1], [-1]]  # d log_p / dz
        self.z = np.where(np.isfinite(z), z, 0)
        self.slope = -self.dz.sum(axis=0) / sd
        self.curvature = np.clip(self.slope**2 + (self.z * self.dz).sum(axis=0) / sd**2, 0, sd**-2)


class Laplace:
    """The posterior over `sample`'s latent values. `start` is a guess at `weights`, K⁻¹(f − prior mean)."""

    def __init__(self, sample: Sample, parameters: Parameters, start: FloatArray | None = None) -> None:
        self.sample, self.parameters = sample, parameters
        self.sd = np.hypot(parameters.noise_sd, sample.known_sd)
        self.k = parameters.kernel(sample.x, sample.x)
        guesses = [np.zeros(len(sample.y)), *([] if start is None else [start])]
        self._climb(max(guesses, key=lambda weights: self._objective(weights)[0]))

    def _objective(self, weights: FloatArray) -> tuple[float, FloatArray, Likelihood]:
        shift = self.k @ weights
        f = self.sample.prior_mean + shift
        likelihood = Likelihood(f, self.sample.y, self.parameters.thresholds, self.sd)
        return likelihood.log_p.sum() - weights @ shift / 2, shift, likelihood

    def _climb(self, weights: FloatArray) -> None:
        """Newton's method. The objective is concave, so halving a step that overshoots is enough."""
        value, shift, likelihood = self._objective(weights)
        for _ in range(NEWTON_STEPS):
            root = np.sqrt(likelihood.curvature)
            b = root[:, None] * self.k * root
            b.flat[:: len(b) + 1] += 1
            factor = cholesky(b.T, lower=True, overwrite_a=True, check_finite=False)
            residual = likelihood.slope - weights
            step = residual - root * cho_solve((factor, True), root * (self.k @ residual), check_finite=False)
            if residual @ self.k @ step < NEWTON_TOLERANCE:
                break
            while (trial := self._objective(weights + step))[0] < value - NEWTON_TOLERANCE:
                step = step / 2
            weights, (value, shift, likelihood) = weights + step, trial
        self.weights, self.shift, self.likelihood = weights, shift, likelihood
        self.root, self.factor = root, factor
        self.log_evidence = float(value - np.log(factor.diagonal()).sum())

    def variance_at(self, k: FloatArray) -> FloatArray:
        """The latent variance at points whose covariances with the sample are the columns of `k`."""
        explained = solve_triangular(self.factor, self.root[:, None] * k, lower=True, check_finite=False)
        return np.maximum(self.parameters.amplitude**2 - np.einsum("ij,ij->j", explained, explained), 0)

    @cached_property
    def variance(self) -> FloatArray:
        return self.variance_at(self.k)

    def cavities(self) -> tuple[FloatArray, FloatArray]:
        """Each row's latent shift and variance with that row's own Gaussian term divided out."""
        variance = self.variance / np.maximum(1 - self.variance * self.likelihood.curvature, 1e-12)
        return self.shift - variance * self.likelihood.slope, variance

    def gradient(self) -> FloatArray:
        """Of `log_evidence`, with respect to `parameters.pack()`, the mode's own movement included."""
        like, sd, variance, parameters = self.likelihood, self.sd, self.variance, self.parameters
        first, second = like.dz.sum(axis=0), (like.z * like.dz).sum(axis=0)
        first_dz = -like.dz * (like.z + first)
        curvature_dz = (2 * first * first_dz + like.dz * (1 - like.z**2 - second)) / sd**2

        inverse = self.root[:, None] * cho_solve((self.factor, True), np.diag(self.root), check_finite=False)
        by_mode = variance * curvature_dz.sum(axis=0) / (2 * sd)
        pull = by_mode - inverse @ (self.k @ by_mode)
        by_slope = self.k @ pull

        by_log_k = (np.outer(self.weights / 2 + pull, self.weights) - inverse / 2) * self.k
        x, margins = self.sample.x, by_log_k.sum(axis=0) + by_log_k.sum(axis=1)
        by_input = (x * (by_log_k @ x)).sum(axis=0) - margins @ x**2 / 2
        by_relevance = parameters.relevance * (by_input if len(parameters.relevance) > 1 else by_input.sum())

        by_z = like.dz - variance * curvature_dz / 2 - by_slope * first_dz / sd
        by_log_sd = variance * like.curvature - by_slope * like.slope - (like.z * by_z).sum(axis=0)
        by_noise = by_log_sd @ (parameters.noise_sd / sd) ** 2
        edges = np.concatenate([self.sample.y + 1, self.sample.y])
        by_edge = np.bincount(edges, (by_z / sd).ravel(), minlength=len(parameters.thresholds) + 2)[1:-1]
        by_gap = np.cumsum(by_edge[::-1])[::-1] * [1, *np.diff(parameters.thresholds)]
        return np.concatenate([by_relevance, [2 * by_log_k.sum(), by_noise], by_gap])
