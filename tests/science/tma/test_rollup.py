import pytest
from hypothesis import given
from hypothesis import strategies as st

from acinus.quickscore.scales import Category
from acinus.tma.rollup import CoreResult, Method, disagree, roll_up

CORES = [CoreResult(2, 1, 10.0, 900), CoreResult(3, 2, 30.0, 100), CoreResult(6, 3, 80.0, 1000)]


@pytest.mark.parametrize(
    ("method", "qsp", "qss", "percent"),
    [("pooled", 4, 3, 46), ("mean", 11 / 3, 2, 40), ("median", 3, 2, 30), ("maximum", 6, 3, 80)],
)
def test_each_method_gives_its_known_answer(method, qsp, qss, percent):
    result = roll_up(CORES, Method(method), marker="ER")
    assert (result.qsp, result.qss, result.percent) == pytest.approx((qsp, qss, percent))
    assert result.category is Category.POSITIVE


@pytest.mark.parametrize("core", [CoreResult(0, 0, 0.3, 1000), CoreResult(4, 2, 33.0, 1000)])
def test_pooling_keeps_a_qsp_that_is_not_the_bin_of_its_percentage(core):
    result = roll_up([core, core], Method.POOLED, marker="ER")
    assert (result.qsp, result.qss, result.percent) == (core.qsp, core.qss, core.percent)


def test_what_a_reading_cannot_determine_stays_empty():
    result = roll_up([CoreResult(2, 1, None, 500), CoreResult(1, 1, 3.0, 500)], Method.POOLED, marker="ER")
    assert (result.qsp, result.percent, result.category) == (None, None, None)


@given(st.integers(0, 6), st.sampled_from(Method), st.lists(st.none() | st.integers(1, 9999), min_size=1))
def test_cores_that_agree_give_their_own_score(qsp, method, counts):
    result = roll_up([CoreResult(qsp, min(qsp, 2), None, count) for count in counts], method, marker="PR")
    assert (result.qsp, result.qss, result.discordant) == (qsp, min(qsp, 2), False)


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (CoreResult(4, 2), CoreResult(5, 3), False),
        (CoreResult(3, 2), CoreResult(5, 2), True),
        (CoreResult(0, 0), CoreResult(1, 1), True),
        (CoreResult(2, 1, 8.0), CoreResult(2, 1, 15.0), True),
        (CoreResult(2, 1), CoreResult(2, 1, 15.0), False),
    ],
)
def test_cores_disagree_by_two_ranks_or_across_a_cutoff(first, second, expected):
    assert disagree([first, second], marker="ER") is expected
