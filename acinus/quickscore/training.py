"""Moving the prior to a laboratory's own readings."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import isotonic_regression

from acinus.arrays import FloatArray
from acinus.ordinal.laplace import Parameters
from acinus.ordinal.regression import Fitted, fit
from acinus.quickscore.evaluation import Example, HeldOut, require_enough
from acinus.quickscore.model import (
    DAB_RANGE,
    FeatureMethod,
    Model,
    Ranker,
    input_sd,
    proportion_inputs,
    strength_inputs,
)
from acinus.quickscore.proportion import log_odds
from acinus.quickscore.score import why_unscorable

GRID_SIDE = {1: 64, 2: 40, 4: 10}  # by the number of inputs


def train(
    examples: Sequence[Example], method: FeatureMethod = FeatureMethod.NETWORK
) -> tuple[Model, list[HeldOut]]:
    """The model, and each example's leave-one-out posteriors. Spots that cannot be scored are passed over."""
    examples = [example for example in examples if not why_unscorable(example.measurement)]
    require_enough(len(examples))
    prior = Model.prior(method)
    measurements = [example.measurement for example in examples]
    qsp, qss = np.array([(example.qsp, example.qss) for example in examples]).T

    x = np.array([proportion_inputs(each, method) for each in measurements])
    fitted = _fit(prior.proportion, x, qsp, np.array([input_sd(each, method) for each in measurements]))
    proportion = _tabulate(fitted, x, log_odds(np.array([0.0, 100.0])))
    qsp_posteriors = fitted.leave_one_out()

    x, positive = np.array([strength_inputs(each) for each in measurements]), qss > 0
    strength = prior.strength
    if positive.any():
        fitted = _fit(strength, x[positive], qss[positive] - 1, 0)
        strength = _tabulate(fitted, x, np.log(DAB_RANGE))
    given_positive = np.array([strength.posterior(inputs) for inputs in x])
    if positive.any():
        given_positive[positive] = fitted.leave_one_out()

    rows = zip(examples, qsp_posteriors.tolist(), given_positive.tolist(), strict=True)
    return Model(method, proportion, strength, len(examples)), [HeldOut(*row) for row in rows]


def _fit(prior: Ranker, x: FloatArray, y: np.ndarray, known_sd: FloatArray | float) -> Fitted:
    """The latent function varies about the first input by about as much as the prior's noise."""
    start = Parameters(np.full(x.shape[1], 0.5), prior.noise_sd, prior.noise_sd, np.array(prior.thresholds))
    return fit(x, y, ranks=len(prior.thresholds) + 1, prior_mean=x[:, 0], known_sd=known_sd, start=start)


def _tabulate(fitted: Fitted, x: FloatArray, first_range: FloatArray) -> Ranker:
    """A table holds no spot's data, is read without SciPy, and can be made to rise with every input."""
    low, high = x.min(axis=0) - 1e-3, x.max(axis=0) + 1e-3
    low[0], high[0] = first_range
    grid = np.stack(np.meshgrid(*np.linspace(low, high, GRID_SIDE[len(low)]).T, indexing="ij"), axis=-1)
    shift, variance = (part.reshape(grid.shape[:-1]) for part in fitted.latent(grid.reshape(-1, len(low))))
    shift = _rising(grid[..., 0] + shift, 1 / (variance + 1e-9)) - grid[..., 0]
    parameters = fitted.parameters
    tables = [np.asarray(table).tolist() for table in (low, high, shift, variance)]
    return Ranker(parameters.thresholds.tolist(), float(parameters.noise_sd), *tables)


def _rising(values: FloatArray, weights: FloatArray) -> FloatArray:
    """Nearly the same table, never falling along any axis. Cells of low weight give way first."""
    values = values.copy()
    for axis in range(values.ndim):
        lines, line_weights = np.moveaxis(values, axis, -1), np.moveaxis(weights, axis, -1)
        for line in np.ndindex(lines.shape[:-1]):
            lines[line] = isotonic_regression(lines[line], weights=line_weights[line]).x
    # Mending one axis can upset another a little. Running maxima cannot.
    for axis in range(values.ndim):
        values = np.maximum.accumulate(values, axis=axis)
    return values
