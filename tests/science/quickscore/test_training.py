import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from acinus.errors import AcinusError
from acinus.quickscore.comparison import compare
from acinus.quickscore.evaluation import Example, evaluate, threshold_for
from acinus.quickscore.measure import measure
from acinus.quickscore.model import FeatureMethod, Model
from acinus.quickscore.score import DEFAULT_THRESHOLD_BITS, Policy, score
from acinus.quickscore.training import train
from tests.support.quickscore import nuclei_with, readings, spot


@pytest.fixture(scope="module")
def contrary_model():
    """From a reader who calls darker spots weaker, and dark ones negative."""
    examples = [replace(each, qss=each.qss and 4 - each.qss) for each in readings(80)]
    return train(
        [replace(each, qsp=0, qss=0) if each.measurement.strength_dab > 1 else each for each in examples]
    )[0]


def test_a_laboratorys_scores_move_both_scales_from_the_prior():
    examples = readings(100, seen=lambda percent: percent / 2, strength_bounds=(0.6, 0.9))
    model, held_out = train(examples)
    model = Model.from_json(json.loads(json.dumps(model.to_json())))
    before, after = score(spot(64, dab=0.75)), score(spot(64, dab=0.75), model)
    assert (before.qsp, before.qss, after.qsp, after.qss, after.calibrated) == (5, 3, 3, 2, True)
    evaluation = evaluate(examples, [each.score(model, Policy()) for each in held_out], Policy())
    assert max(evaluation.qsp.mean, evaluation.qss.mean) < 0.15


@pytest.mark.parametrize(("percent", "qsp", "qss"), [(0, 0, 0), (90, 6, 3)])
def test_a_few_readings_of_one_rank_leave_the_other_ranks_in_place(percent, qsp, qss):
    model, _ = train([Example(spot(percent, 0.9), qsp, qss)] * 5)
    assert [score(spot(each), model).qsp for each in (0, 2.5, 11, 30, 50, 95)] == [0, 1, 2, 3, 4, 6]


@given(st.lists(st.floats(0, 1.5), min_size=1, max_size=8), st.integers(0, 400), st.floats(1, 4))
def test_darker_dab_never_lowers_qss_trained_or_not(contrary_model, levels, negatives, factor):
    dab = np.array(levels * 20 + [0] * negatives)
    for model in (Model.prior(), contrary_model):
        before, after = (score(measure(nuclei_with(dab * by), mpp=0.5), model) for by in (1, factor))
        assert after.qss >= before.qss
        assert (after.qsp == 0) == (after.qss == 0)


def test_a_model_on_the_papers_features_scores_from_those():
    def with_paper(measurement):
        values = (measurement.percent, 0.5)
        return replace(spot(50), paper={"patch": values, "nuclei": values})

    examples = [replace(each, measurement=with_paper(each.measurement)) for each in readings(30)]
    model, _ = train(examples, FeatureMethod.BOTH)
    assert [score(with_paper(spot(percent)), model).qsp for percent in (0, 30, 92)] == [0, 3, 6]
    with pytest.raises(AcinusError, match="not been measured by the nuclei method"):
        score(spot(50), model)


def test_too_few_scorable_readings_are_refused():
    with pytest.raises(AcinusError, match="there are 2"):
        train([*readings(2), Example(spot(50, nuclei=5), 4, 2)])


def test_errors_are_weighted_by_the_chance_of_review():
    sure, doubtful = spot(95, dab=1), spot(40, dab=1)
    examples = [Example(sure, 6, 3, chance=0.1), Example(doubtful, 3, 3), Example(doubtful, 2, 3)]
    found = evaluate(examples, [score(each.measurement) for each in examples], Policy())
    assert found.qsp.mean == pytest.approx(3 / 12)
    assert [found.qsp.confusion[read][called] for read, called in ((6, 6), (3, 4), (2, 4))] == [1, 1, 1]
    assert [(at.share, at.qsp_error) for at in found.curve] == [
        pytest.approx((10 / 12, 0)),
        pytest.approx((1, 0.25)),
    ]
    low, high = (at.bits for at in found.curve)
    assert [threshold_for(target, found.curve, spots=100) for target in (0.2, 0.3)] == [low, high]
    assert threshold_for(0.2, found.curve[1:], spots=100) == 0
    assert threshold_for(0.2, found.curve, spots=3) == DEFAULT_THRESHOLD_BITS


def test_easy_spots_that_go_to_review_anyway_do_not_excuse_errors_in_the_accepted_ones():
    examples = [Example(spot(0, nuclei=150), 0, 0)] * 9 + [Example(spot(50, dab=1), 3, 3)]
    found = evaluate(examples, [score(each.measurement) for each in examples], Policy())
    assert found.entropy_curve[-1].qsp_error == pytest.approx(0.1)
    assert [(at.share, at.qsp_error) for at in found.curve] == [(0.1, 1)]
    assert threshold_for(0.3, found.curve, spots=100) == 0


def test_false_calls_are_counted_only_where_the_reading_settles_the_side():
    examples = [
        Example(spot(0), 1, 1),
        Example(spot(0), 1, 1, percent=3),
        Example(spot(50), 0, 0),
        Example(spot(9), 3, 2),
    ]
    cutoffs = evaluate(examples, [score(each.measurement) for each in examples], Policy()).cutoffs
    found = [
        (at.cutoff_percent, at.false_negatives, at.false_positives, at.unflagged, at.undetermined)
        for at in cutoffs
    ]
    assert found == [(0, 2, 1, 3, 0), (1, 1, 1, 2, 1), (10, 1, 1, 1, 0)]


def test_the_comparison_tells_good_features_from_useless_ones():
    examples, random = readings(40), np.random.default_rng(0)
    methods = ("network", "patch", "nuclei")
    features = [
        {
            "ROI": dict.fromkeys(methods, (each.measurement.percent, each.measurement.strength_dab)),
            "whole spot": dict.fromkeys(methods, tuple(random.random(2))),
        }
        for each in examples
    ]
    found = {(each.method, each.extent): each.qsp.mean for each in compare(examples, features)}
    assert len(found) == 8
    assert found["both", "ROI"] < 0.5 < 1.5 < found["both", "whole spot"]
