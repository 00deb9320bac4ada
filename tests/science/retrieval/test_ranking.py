from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.metrics import ndcg_score, roc_auc_score
from sklearn.svm import LinearSVC

from acinus.retrieval import metrics
from acinus.retrieval.ranking import best_first, symmetric_order
from acinus.retrieval.selection import Fold, select_features
from acinus.retrieval.svm import balanced_pairs, balanced_preferences, fit_svm


def brute_force(scores, count):
    """`scores[a, b]` scores b for a. The query is the last row and column."""
    query = len(scores) - 1
    forward = sorted(range(query), key=lambda case: -scores[query, case])

    def ranks(case):
        rivals = [other for other in range(query) if other != case]
        reverse = 1 + sum(scores[case, other] > scores[case, query] for other in rivals)
        return forward.index(case) + 1 + reverse, forward.index(case)

    return sorted(range(query), key=ranks)[:count]


def fast(scores, count):
    return symmetric_order(scores[-1, :-1], scores[:-1, -1], lambda a, b: scores[a, b], count).tolist()


@given(
    st.integers(2, 14).flatmap(
        lambda n: arrays(float, (n, n), elements=st.integers(0, 6), fill=st.nothing())
    ),
    st.integers(1, 15),
)
def test_symmetric_ranking_equals_brute_force(scores, count):
    assert fast(scores, count) == brute_force(scores, count)


def test_symmetric_ranking_is_exact_where_counting_stops_early():
    scores = np.random.default_rng(0).random((700, 700))
    assert fast(scores, 5) == brute_force(scores, 5)


def test_best_first_keeps_ties_in_order_and_drops_what_is_left_out():
    assert best_first(np.array([1, 3, -np.inf, 3, 2]), 2).tolist() == [1, 3]
    assert best_first(np.array([1, -np.inf, -np.inf]), 2).tolist() == [0]


def test_ndcg_uses_exponential_gain():
    tms = np.array([[3.0, 1, 2]])
    expected = (1 + 7 / np.log2(3)) / (7 + 3 / np.log2(3))
    assert metrics.ndcg(tms, np.array([[1, 0]])) == pytest.approx([expected])
    assert ndcg_score(2**tms - 1, [[2, 3, 1]], k=2) == pytest.approx(expected)


def test_chance_is_the_mean_over_all_choices():
    tms = np.arange(8.0)
    tops = list(combinations(range(8), 5))
    assert metrics.chance_of_good_matches(3, 8, 2) == pytest.approx(
        np.mean([sum(np.array(t) < 3) >= 2 for t in tops])
    )
    orders = [np.roll(np.arange(8), shift)[:5] for shift in range(8)]
    assert metrics.chance_ndcg(tms, 5) == pytest.approx(
        np.mean([metrics.ndcg(tms, order) for order in orders])
    )
    assert metrics.binomial_p(9, 10, 0.5) == pytest.approx(11 / 1024)
    assert metrics.auc(np.array([2, 3]), np.array([1, 2])) == roc_auc_score([1, 1, 0, 0], [2, 3, 1, 2])


def test_bands_are_balanced_and_a_tiny_or_empty_one_starves_no_other():
    tms = np.random.default_rng(0).uniform(0, 5.3, (80, 80))
    tms[0, :2], tms[1] = 9, np.nan
    counts = np.histogram(tms[balanced_pairs(tms, np.random.default_rng(0))], 10, (0, 9))[0]
    assert counts.tolist() == pytest.approx([150] * 6 + [0, 0, 0, 2], abs=1)
    query, better, worse = balanced_preferences(tms)
    assert len(query) > 500
    assert (tms[query, better] > tms[query, worse]).all()


def test_svm_reaches_the_optimum_that_liblinear_finds():
    rows = np.random.default_rng(0).normal(0.3, 1, (400, 6))
    signs = np.resize([1, -1], 400)
    peer = LinearSVC(C=1 / (2 * 0.03 * 400), fit_intercept=False, tol=1e-10).fit(rows * signs[:, None], signs)
    assert fit_svm(rows, penalty=0.03) == pytest.approx(peer.coef_[0], abs=1e-6)
    assert fit_svm(rows[:0], penalty=0.03).tolist() == [0] * 6


@pytest.fixture(scope="module")
def three_that_matter():
    points = np.random.default_rng(0).normal(size=(60, 30))
    tms = (9 - 1.3 * np.abs(points[:, None] - points)[..., [4, 11, 27]].sum(axis=-1)).clip(min=0)
    np.fill_diagonal(tms, np.nan)
    return points, tms


def test_selection_finds_the_features_that_similarity_depends_on(three_that_matter):
    selection = select_features(*three_that_matter, np.arange(60))
    assert {4, 11, 27} <= set(selection.features)
    assert len(selection.features) < 10
    assert selection.ndcg > 0.97


def test_screening_scores_candidates_nearly_as_refitting_does(three_that_matter):
    fold = Fold(*three_that_matter, held_out=np.arange(60) < 12)
    chosen = [4, 11, 0, 1]
    for screened, candidates in [
        (fold.with_each(chosen)[12:], [[*chosen, feature] for feature in range(12, 30)]),
        (fold.without_each(chosen), [[f for f in chosen if f != dropped] for dropped in chosen]),
        (fold.prefixes(list(range(4, 30))), [list(range(4, end)) for end in range(5, 31)]),
    ]:
        refitted = np.concatenate([fold.refitted(candidate) for candidate in candidates])
        assert np.abs(screened - refitted).mean() / 12 < 0.02
