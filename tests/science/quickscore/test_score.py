import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from acinus.quickscore.measure import measure
from acinus.quickscore.proportion import interval
from acinus.quickscore.scales import QUICKSCORE
from acinus.quickscore.score import Policy, Score, score
from acinus.tissue.result import QualityFlag
from tests.support.quickscore import nuclei_with, spot


def test_a_clear_spot_is_scored_on_every_scale_and_needs_no_review():
    found = score(spot(90, dab=0.9))
    assert (found.status, found.qsp, found.qss, found.allred, found.h_score) == ("scored", 6, 3, 8, 270)
    assert found.interval[0] < found.percent == 90 < found.interval[1]
    assert not found.needs_review
    assert not found.calibrated
    assert Score.from_json(json.loads(json.dumps(found.to_json()))) == found


@pytest.mark.parametrize(("dab", "qss"), [(0.16, 1), (0.39, 1), (0.41, 2), (0.59, 2), (0.61, 3), (3, 3)])
def test_untrained_strength_follows_the_conventional_densities(dab, qss):
    assert score(spot(50, dab)).qss == qss


@given(st.floats(0, 100), st.floats(0.16, 2), st.integers(20, 3000))
def test_untrained_qsp_is_the_bin_of_the_percentage_and_is_zero_exactly_with_qss(percent, dab, nuclei):
    found = score(spot(percent, dab, nuclei))
    assert found.qsp == (QUICKSCORE.rank(found.percent) if found.percent >= 0.5 else 0)
    assert (found.qsp == 0) == (found.qss == 0) == (found.allred == 0)
    assert sum(found.qsp_posterior) == pytest.approx(1)
    assert sum(found.qss_posterior) == pytest.approx(1)


@pytest.mark.parametrize(("percent", "qsp"), [(0.5, 1), (5, 2), (20, 3), (40, 4), (60, 5), (80, 6)])
def test_a_percentage_on_a_bound_belongs_to_the_higher_rank(percent, qsp):
    assert score(spot(percent)).qsp == qsp


@pytest.mark.parametrize("percent", [0, 0.1])
def test_a_negative_tumour_is_an_unflagged_zero_even_with_a_speck(percent):
    found = score(spot(percent, nuclei=2000))
    assert (found.qsp, found.qss, found.needs_review) == (0, 0, False)


@pytest.mark.parametrize("dab", [0.06, 0.1, 0.14, 0.2])
@pytest.mark.parametrize("percent", [1, 2, 3])
def test_a_few_faint_nuclei_are_never_an_unflagged_zero_even_below_the_threshold(percent, dab):
    found = score(spot(percent, dab, nuclei=3000))
    assert found.qsp > 0 or "faint staining in a spot scored 0" in found.review_reasons


def test_too_little_epithelium_is_unscorable_and_never_zero():
    for measurement in (
        measure(nuclei_with([]), mpp=0.5),
        spot(0, nuclei=19),
        replace(spot(0, nuclei=60), left_out=3000),
    ):
        found = score(measurement)
        assert (found.status, found.qsp, found.qss, found.percent) == ("unscorable", None, None, None)
        assert found.reason


def test_each_reason_for_review_is_named_and_the_spot_keeps_its_score():
    assert score(spot(10.5)).review_reasons == ("near the 10% cut-off",)
    assert score(spot(1, 0.3, 3000)).review_reasons == ("near the 1% cut-off",)
    assert score(spot(10.5), policy=Policy(cutoffs_percent=(30,))).review_reasons == ()
    assert score(spot(40), policy=Policy(threshold_bits=0.5)).review_reasons[0].startswith("entropy 1.0")
    blurred = score(replace(spot(90), flags=(QualityFlag.BLUR,)))
    assert (blurred.qsp, blurred.review_reasons) == (6, ("blur",))


def test_a_small_negative_spot_says_that_it_is_too_small():
    assert score(spot(0, nuclei=200)).review_reasons == ("too few nuclei to rule out 1%",)


def test_a_strength_that_is_not_the_usual_nucleus_s_needs_review():
    nearly_black_duct = measure(nuclei_with([2.0] * 20 + [0.2] * 600 + [0] * 380), mpp=0.5)
    assert "uneven strength" in score(nearly_black_duct).review_reasons


def test_a_few_stained_nuclei_that_a_tint_in_the_rest_outweighs_need_review():
    stained = [0.3] * 10 + [0.5] * 10 + [0.7] * 10
    clean, tinted = (score(measure(nuclei_with(stained + [rest] * 970), mpp=0.5)) for rest in (0.1, 0.15))
    assert (clean.qss, clean.review_reasons) == (2, ())
    assert "uneven strength" in tinted.review_reasons


def test_fewer_nuclei_mean_more_doubt():
    assert score(spot(50, nuclei=30)).qsp_entropy > score(spot(50, nuclei=3000)).qsp_entropy


def test_with_a_perfect_detector_the_interval_is_wilsons():
    assert interval(10, 100, detector_sd=0) == pytest.approx((5.52, 17.44), abs=0.01)
