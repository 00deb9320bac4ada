import pytest

from acinus.errors import AcinusError
from acinus.quickscore import scales
from acinus.quickscore.scales import ALLRED, ER, KI67, PR, QUICKSCORE


@pytest.mark.parametrize(
    ("percent", "qsp", "allred"),
    [
        *[(0, 0, 0), (0.01, 1, 1), (0.99, 1, 1), (1, 1, 2), (4.99, 1, 2), (5, 2, 2), (10, 2, 2), (11, 2, 3)],
        *[
            (19.99, 2, 3),
            (20, 3, 3),
            (33.9, 3, 3),
            (34, 3, 4),
            (40, 4, 4),
            (60, 5, 4),
            (67, 5, 5),
            (80, 6, 5),
        ],
        (100, 6, 5),
    ],
)
def test_bins_are_half_open_on_the_unrounded_percentage(percent, qsp, allred):
    assert (QUICKSCORE.rank(percent), ALLRED.rank(percent)) == (qsp, allred)


def test_totals():
    assert [scales.allred(70, 3), scales.allred(0.5, 1), scales.allred(0.2, 0)] == [8, 2, 0]
    assert scales.h_score(weak_percent=10, moderate_percent=20, strong_percent=30) == 140


def test_only_er_has_low_positive_and_only_receptors_have_a_category():
    words = {
        marker: [scales.category(percent, marker) for percent in (0.99, 1, 10, 10.1)]
        for marker in (ER, PR, KI67)
    }
    assert words[ER] == ["negative", "low positive", "low positive", "positive"]
    assert words[PR] == ["negative", "positive", "positive", "positive"]
    assert words[KI67] == [None] * 4


def test_a_reading_determines_only_what_its_whole_bin_agrees_on():
    found = [scales.determined_by(qsp, 2 if qsp else 0, ER) for qsp in range(7)]
    assert [each.allred for each in found] == [0, None, None, None, 6, None, 7]
    assert [each.category for each in found] == ["negative", None, None, *["positive"] * 4]
    assert [(each.percent, each.h_score) for each in found] == [(0, 0), *[(None, None)] * 6]
    assert (found[5].total_sum, found[5].total_product) == (7, 10)
    assert scales.determined_by(2, 1, PR).category == "positive"


def test_a_readers_percentage_settles_the_rest():
    found = scales.determined_by(1, 1, ER, percent=3)
    assert (found.percent, found.allred, found.category) == (3, 3, "low positive")


@pytest.mark.parametrize("reading", [(0, 1), (2, 0), (7, 1), (1, 4), (-1, 1), (2, 1, 50), (6, 1, 101)])
def test_impossible_readings_are_refused(reading):
    with pytest.raises(AcinusError, match="cannot be"):
        scales.check_reading(*reading)


def test_markers_have_one_spelling():
    assert [scales.marker_name(name) for name in ("ki67", " KI 67", "PgR", "er", "p53")] == [
        KI67,
        KI67,
        PR,
        ER,
        "P53",
    ]


@pytest.mark.parametrize(
    ("percent", "text"),
    [(39.96, "39.96%"), (40, "40.0%"), (10.004, "10.004%"), (0.04, "0.04%"), (7.26, "7.3%")],
)
def test_a_percentage_is_never_rounded_onto_a_bound(percent, text):
    assert scales.percent_text(percent) == text
