import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.stats import norm

from acinus.errors import AcinusError
from acinus.ordinal import regression
from acinus.ordinal.laplace import Laplace, Likelihood, Parameters, Sample
from acinus.ordinal.posterior import entropy_bits, median, rank_probabilities
from acinus.ordinal.regression import fit


def noisy_ranks(rows, *, seed=0, noise=0.25):
    """Five ranks that follow the first of three inputs."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, 3))
    return x, np.digitize(x[:, 0] + random.normal(0, noise, rows), [-1.2, -0.4, 0.4, 1.2])


def test_posterior_summaries_have_their_known_values():
    assert rank_probabilities(0, 1, np.array([-1.0, 1.0])) == pytest.approx(
        [0.158655, 0.682689, 0.158655], abs=1e-6
    )
    assert median(np.array([[0.4, 0.25, 0.35], [0.0, 0.1, 0.9]])).tolist() == [1, 2]
    assert entropy_bits(np.array([[0.25] * 4, [1, 0, 0, 0]])).tolist() == [2, 0]


def test_likelihood_keeps_its_precision_far_in_either_tail():
    like = Likelihood(np.array([0.5, -60.0, 61.0]), np.array([1, 1, 1]), np.array([0.0, 1.0]), np.ones(3))
    assert like.log_p == pytest.approx([np.log(norm.cdf(0.5) - norm.cdf(-0.5)), *[norm.logcdf(-60)] * 2])
    assert like.slope == pytest.approx([0, 60, -60], abs=0.1)


@pytest.mark.parametrize("relevance", [[0.4], [0.9, 0.2, 0.05]], ids=["one width", "ard"])
@pytest.mark.parametrize("known_sd", [0, 0.3])
def test_gradient_matches_finite_differences(relevance, known_sd):
    x, y = noisy_ranks(40)
    y[y == 2] = 3
    sample = Sample(x, y, 0.3 * x[:, 1], known_sd * np.abs(x[:, 2]))
    parameters = Parameters(np.array(relevance), 1.3, 0.4, np.array([-1.0, -0.3, 0.2, 1.1]))

    def evidence(vector):
        return Laplace(sample, parameters.unpack(vector)).log_evidence

    central = np.mean([approx_fprime(parameters.pack(), evidence, step) for step in (1e-3, -1e-3)], axis=0)
    assert Laplace(sample, parameters).gradient() == pytest.approx(central, rel=1e-3, abs=2e-3)


def test_ard_finds_the_input_that_matters_and_predicts_new_rows():
    fitted = fit(*noisy_ranks(120), ranks=5, ard=True)
    x, y = noisy_ranks(300, seed=1)
    assert fitted.parameters.relevance[0] > 5 * fitted.parameters.relevance[1:].max()
    assert np.abs(median(fitted.predict(x)) - y).mean() < 0.3


def test_the_units_of_the_inputs_do_not_matter():
    x, y = noisy_ranks(50)
    rescaled = x * [1000, 0.01, 1] + 7
    assert fit(rescaled, y, ranks=5).predict(rescaled) == pytest.approx(
        fit(x, y, ranks=5).predict(x), abs=1e-3
    )


@pytest.mark.parametrize("present", [[0, 1, 3, 4], [1, 2], [4]])
def test_ranks_with_no_example_keep_a_place_in_the_posterior(present):
    x, y = noisy_ranks(80)
    kept = np.isin(y, present)
    posterior = fit(x[kept], y[kept], ranks=5).predict(x[kept])
    assert posterior.shape == (kept.sum(), 5)
    assert posterior.sum(axis=1) == pytest.approx(1)
    assert np.abs(median(posterior) - y[kept]).mean() < 0.35


def test_far_from_its_data_the_model_returns_to_the_prior_mean():
    x, y = noisy_ranks(30)
    start = Parameters(np.ones(3), 0.3, 0.25, np.array([-1.2, -0.4, 0.4, 1.2]))
    fitted = fit(x, y, ranks=5, prior_mean=x[:, 0], start=start)
    far = np.array([[-2, 50, 50], [0, 50, 50], [2, 50, 50.0]])
    assert median(fitted.predict(far, prior_mean=far[:, 0])).tolist() == [0, 2, 4]


def test_fast_leave_one_out_agrees_with_refitting():
    x, y = noisy_ranks(60)
    fitted = fit(x, y, ranks=5)
    exact = []
    for row in range(60):
        rest = np.delete(np.arange(60), row)
        laplace = Laplace(fitted.sample.rows(rest), fitted.parameters)
        exact.append(
            regression.Fitted(fitted.centre, fitted.spread, fitted.sample, rest, laplace).predict(x[[row]])[0]
        )
    difference = np.abs(fitted.leave_one_out() - exact)
    assert difference.max() < 0.05
    assert difference.mean() < np.abs(fitted.predict(x) - exact).mean() / 5


def test_rows_past_the_limit_are_held_out_and_still_evaluated(monkeypatch):
    monkeypatch.setattr(regression, "MOST_ROWS_FOR_PARAMETERS", 40)
    monkeypatch.setattr(regression, "MOST_ROWS", 80)
    x, y = noisy_ranks(400)
    fitted = fit(x, y, ranks=5, ard=True)
    assert len(fitted.laplace.weights) == 80
    assert np.abs(median(fitted.leave_one_out()) - y).mean() < 0.35


@pytest.mark.parametrize(("x", "y"), [([[0.0]], [5]), ([[np.nan]], [1]), (np.empty((0, 1)), [])])
def test_bad_rows_are_refused(x, y):
    with pytest.raises(AcinusError, match="ranks 0 to 4"):
        fit(x, y, ranks=5)
