import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

from acinus.ordinal.agreement import describe_kappa, weighted_kappa


@given(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 6))), st.sampled_from(["linear", "quadratic"]))
def test_kappa_equals_scikit_learns_on_the_whole_scale(pairs, weights):
    first, second = zip(*pairs, (0, 1), strict=True)
    expected = cohen_kappa_score(first, second, labels=range(7), weights=weights)
    assert weighted_kappa(first, second, weights=weights) == pytest.approx(expected)


@pytest.mark.parametrize("scores", [[], [2, 2, 2]])
def test_kappa_is_undefined_without_two_different_scores(scores):
    assert weighted_kappa(scores, scores) is None


def test_kappa_has_a_word():
    assert [describe_kappa(kappa) for kappa in (-0.1, 0.6, 0.61)] == [
        "no better than chance",
        "moderate",
        "substantial",
    ]
