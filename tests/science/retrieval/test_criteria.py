import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from acinus.retrieval.criteria import BENIGN, CRITERIA, GLEASON, NOT_SCORED, Gleason, ScoreError, score_rows
from acinus.retrieval.tms import Tms, shared

readings = st.fixed_dictionaries({c.key: st.sampled_from(list(c.words)) for c in CRITERIA})


@pytest.mark.parametrize(
    ("text", "display"),
    [
        ("3+4", "3+4=7, grade group 2"),
        (" 4 + 3 = 7 ", "4+3=7, grade group 3"),
        ("7 (3+4)", "3+4=7, grade group 2"),
        ("3+4 (7)", "3+4=7, grade group 2"),
        ("Gleason score: 9=4+5", "4+5=9, grade group 5"),
        ("GS 3+5 (ISUP 4)", "3+5=8, grade group 4"),
        ("7", "7, grade group 2 or 3"),
        ("7,0", "7, grade group 2 or 3"),
        ("10", "10, grade group 5"),
        ("BENIGN", "Benign"),
    ],
)
def test_gleason_is_read_as_people_type_it(text, display):
    gleason = Gleason.parse(text)
    assert gleason.display == display
    assert Gleason.parse(str(gleason)) == Gleason.parse(display) == gleason


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("3+4=8", "add up"),
        ("2+3", "3, 4 or 5"),
        ("5", "6 to 10"),
        ("34", "6 to 10"),
        ("3+4 GG3", "grade group"),
        ("3+3 and 4+3", "Write"),
        ("N/A", "Write"),
        ("2024-03-04", "Write"),
    ],
)
def test_doubtful_gleason_is_refused_with_its_cause(text, cause):
    with pytest.raises(ScoreError, match=cause):
        Gleason.parse(text)


def test_not_applicable_is_a_score_and_a_blank_is_not():
    crowding = CRITERIA[0]
    assert [crowding.parse(t) for t in ("n/a", "NA", "0", " ", "2.0", "Very tight")] == [0, 0, 0, None, 2, 3]
    assert GLEASON.parse("benign") == BENIGN
    with pytest.raises(ScoreError, match="0 to 2"):
        CRITERIA[2].parse("3")


def grades(*levels):
    return score_rows({"gleason": level} for level in levels)


def test_tms_gives_the_known_answer_for_the_papers_gleason_counts():
    tms = Tms.of(grades(*np.repeat([6, 7, 8, 9, 10], [19, 26, 22, 10, 37])))
    assert tms.mid_ranks[-1, 6:].tolist() == [9.5, 32, 56, 72, 95.5]
    similarity = tms.by_criterion(grades(6, 9, 6, 8), grades(7, 10, 10, 8))[:, -1]
    assert similarity == pytest.approx([0.7384, 0.7267, 0, 1], abs=5e-5)


def test_score_beyond_the_library_is_clipped_and_a_constant_criterion_counts_in_full():
    assert Tms.of(grades(6, 7)).between(grades(BENIGN), grades(7)) == 0
    assert Tms.of(grades(6, 6)).between(grades(6), grades(10)) == 9


def test_missing_criteria_are_left_out_and_the_rest_scaled_to_nine():
    a, b, c = score_rows([{"clefts": 1, "gleason": 6}, {"clefts": 2, "gleason": 6}, {"nuclear_grade": 1}])
    tms = Tms.of(np.stack([a, b, c]))
    assert a[0] == NOT_SCORED
    assert (tms.between(a, b), shared(a, b).sum()) == (4.5, 2)
    assert tms.between(a, b, weights=np.eye(9)[-1]) == 9
    assert np.isnan(tms.between(a, c))


@given(st.lists(readings, min_size=1, max_size=12))
def test_tms_is_symmetric_bounded_and_nine_for_equal_readings(library):
    scores = score_rows(library)
    matrix = Tms.of(scores).matrix(scores, scores)
    assert np.allclose(matrix, matrix.T)
    assert np.allclose(np.diag(matrix), 9)
    assert matrix.min() >= 0


def test_rows_of_a_sheet_give_the_same_scores_as_numbers():
    typed = {"case": "A", "gleason": "3+4", "clefts": "N/A", "nuclear_grade": 2.0, "gland_crowding": np.nan}
    assert (score_rows([typed]) == score_rows([{"gleason": 7, "clefts": 0, "nuclear_grade": 2}])).all()


@pytest.mark.parametrize("reading", [{"gleason": 3}, {"clefts": 5}, {"clefts": 1.5}, {"Gleason": 7}])
def test_reading_that_no_form_could_give_is_refused(reading):
    with pytest.raises(ScoreError):
        score_rows([reading])
