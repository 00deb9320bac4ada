"""Fitting an ordinal Gaussian process, and predicting with it. Ranks count from 0."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from acinus.arrays import FloatArray, IntArray
from acinus.errors import AcinusError
from acinus.ordinal.laplace import Laplace, Parameters, Sample
from acinus.ordinal.posterior import rank_probabilities

# The cost is cubic in the rows, so past these counts a seeded random draw stands for the rest.
MOST_ROWS_FOR_PARAMETERS = 600
MOST_ROWS = 3000
PREDICTION_BATCH = 1000
# Normal priors on `Parameters.pack()`. On few rows the Laplace evidence rises falsely as the noise nears 0,
# and a rank with no example would vanish. The kernel's widths are left almost free.
RELEVANCE_SD, PARAMETER_SD = 2.0, 0.5


@dataclass(frozen=True)
class Fitted:
    centre: FloatArray
    spread: FloatArray
    sample: Sample
    used: IntArray  # the rows of `sample` behind `laplace`
    laplace: Laplace

    @property
    def parameters(self) -> Parameters:
        return self.laplace.parameters

    def latent(self, x: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The latent value's shift from the prior mean, and its variance, at each row of `x`."""
        return self._latent((x - self.centre) / self.spread)

    def predict(
        self, x: FloatArray, *, prior_mean: FloatArray | float = 0, known_sd: FloatArray | float = 0
    ) -> FloatArray:
        """The posterior over ranks, (rows, ranks)."""
        return self._posterior(*self.latent(x), prior_mean, known_sd)

    def leave_one_out(self) -> FloatArray:
        """Each training row's posterior had it been left out, at the fitted parameters, with no refitting."""
        shift, variance = np.empty((2, len(self.sample.y)))
        shift[self.used], variance[self.used] = self.laplace.cavities()
        if len(unused := np.setdiff1d(np.arange(len(shift)), self.used)):
            shift[unused], variance[unused] = self._latent(self.sample.x[unused])
        return self._posterior(shift, variance, self.sample.prior_mean, self.sample.known_sd)

    def _latent(self, x: FloatArray) -> tuple[FloatArray, FloatArray]:
        shifts, variances = [], []
        for start in range(0, len(x), PREDICTION_BATCH):
            k = self.parameters.kernel(self.laplace.sample.x, x[start : start + PREDICTION_BATCH])
            shifts.append(self.laplace.weights @ k)
            variances.append(self.laplace.variance_at(k))
        return np.concatenate(shifts), np.concatenate(variances)

    def _posterior(
        self, shift: FloatArray, variance: FloatArray, mean: FloatArray | float, known_sd: FloatArray | float
    ) -> FloatArray:
        sd = np.sqrt(variance + self.parameters.noise_sd**2 + known_sd**2)
        return rank_probabilities(mean + shift, sd, self.parameters.thresholds)


def fit(
    x: FloatArray,
    y: IntArray,
    *,
    ranks: int,
    ard: bool = False,
    prior_mean: FloatArray | float = 0,
    known_sd: FloatArray | float = 0,
    start: Parameters | None = None,
) -> Fitted:
    """Learn the kernel, noise and thresholds that maximise the evidence. Some ranks may have no example.

    `x` is (rows, inputs) and is standardised here. With `ard` each input has its own kernel width. The latent
    function varies about `prior_mean`, and each row may have noise of a `known_sd`. The parameters begin at
    `start` (by default Chu and Ghahramani's, and then shaped by `ard`), and a prior draws them to it.
    """
    x, y = np.asarray(x, float), np.asarray(y, int)
    if len(y) == 0 or y.min() < 0 or y.max() >= ranks or not np.isfinite(x).all():
        raise AcinusError(f"Ordinal regression needs rows of finite inputs, with ranks 0 to {ranks - 1}.")
    centre, spread = x.mean(axis=0), np.where(x.std(axis=0) > 1e-9, x.std(axis=0), 1)
    zeros = np.zeros(len(y))
    sample = Sample((x - centre) / spread, y, zeros + prior_mean, zeros + known_sd)
    if start is None:
        relevance = np.full(x.shape[1] if ard else 1, 1 / x.shape[1])
        start = Parameters(relevance, 1, 1, -1 + 2 / ranks * np.arange(ranks - 1))
    order = np.random.default_rng(0).permutation(len(y))
    parameters = _learn(sample.rows(order[:MOST_ROWS_FOR_PARAMETERS]), start)
    used = order[:MOST_ROWS]
    return Fitted(centre, spread, sample, used, Laplace(sample.rows(used), parameters))


def _learn(sample: Sample, start: Parameters) -> Parameters:
    origin = start.pack()
    precision = np.where(np.arange(len(origin)) < len(start.relevance), RELEVANCE_SD, PARAMETER_SD) ** -2
    weights = None

    def loss(move: FloatArray) -> tuple[float, FloatArray]:
        nonlocal weights
        laplace = Laplace(sample, start.unpack(origin + move), weights)
        weights = laplace.weights
        return precision @ move**2 / 2 - laplace.log_evidence, precision * move - laplace.gradient()

    # The bounds keep a wild trial step inside what floating point can factorise.
    bounds = [(-5, 5)] * len(origin)
    best = minimize(
        loss, np.zeros_like(origin), jac=True, bounds=bounds, options={"ftol": 1e-6, "maxiter": 100}
    )
    return start.unpack(origin + best.x)
