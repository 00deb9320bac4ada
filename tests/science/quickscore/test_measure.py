import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from shapely import box

from acinus.quickscore.measure import Call, Correction, Measurement, measure, select
from acinus.tissue.result import NucleusType, QualityFlag
from tests.support.quickscore import nuclei_with

HALF_STAINED = nuclei_with([0.3] * 50 + [0.5] * 30 + [0.9] * 20 + [0] * 100)


def test_counts_and_strength_have_their_known_values():
    found = measure(HALF_STAINED, mpp=0.5)
    assert (found.nuclei, found.percent, found.weak, found.moderate, found.strong) == (200, 50, 50, 30, 20)
    assert found.strength_dab == pytest.approx(0.48)
    assert Measurement.from_json(json.loads(json.dumps(found.to_json()))) == found


def test_stained_lymphocytes_and_stroma_do_not_count():
    kinds = [NucleusType.INFLAMMATORY] * 50 + [NucleusType.STROMAL] * 30 + [NucleusType.EPITHELIAL] * 120
    found = measure(replace(HALF_STAINED, type=np.array(kinds, np.uint8)), mpp=0.5)
    assert (found.nuclei, found.positive, found.left_out) == (120, 20, 80)


def test_an_roi_less_its_exclusions_is_counted_and_flagged_on_its_own_count():
    regions = {"roi": box(-10, -10, 20 * 120 - 10, 10), "exclusions": [box(-10, -10, 20 * 50 - 10, 10)]}
    found = measure(HALF_STAINED, mpp=0.5, flags=[QualityFlag.BLUR], **regions)
    assert (found.nuclei, found.positive, found.weak) == (70, 50, 0)
    assert found.flags == (QualityFlag.FEW_NUCLEI, QualityFlag.BLUR)


def test_a_drawn_roi_overrides_the_types_except_for_lymphocytes():
    roi = box(-10, -10, 1e4, 10)
    stromal = measure(nuclei_with([0.5] * 50, NucleusType.STROMAL), mpp=0.5, roi=roi)
    assert (stromal.nuclei, stromal.untyped) == (50, True)
    assert measure(nuclei_with([0.5] * 50, NucleusType.INFLAMMATORY), mpp=0.5, roi=roi).nuclei == 0


def test_corrections_change_remove_and_add_nuclei_and_the_last_one_holds():
    corrections = [
        Correction(2, 1, Call.NEGATIVE),
        Correction(20, 0, Call.IGNORED),
        Correction(3000, 0, Call.IGNORED),
        Correction(3001, 0, Call.POSITIVE),
        Correction(500, 500, Call.NEGATIVE),
        Correction(501, 500, Call.POSITIVE),
    ]
    chosen = select(HALF_STAINED, mpp=0.5, corrections=corrections)
    assert chosen.positive[[0, 150, 200]].tolist() == [False, True, True]
    assert np.flatnonzero(~chosen.counted).tolist() == [1]
    found = measure(HALF_STAINED, mpp=0.5, corrections=corrections)
    assert (found.nuclei, found.positive) == (200, 100)
    assert HALF_STAINED.positive[0]


def test_one_speck_does_not_set_the_strength():
    assert measure(nuclei_with([2.0] + [0.2] * 500 + [0] * 499), mpp=0.5).strength_dab < 0.4


@pytest.mark.parametrize("strong", [10, 20, 50])
def test_a_strong_minority_does_not_raise_a_weak_spot(strong):
    dab = [1.2] * strong + [0.25] * 600 + [0] * (400 - strong)
    assert measure(nuclei_with(dab), mpp=0.5).strength_dab == pytest.approx(
        np.mean(dab[: 600 + strong]), rel=0.2
    )


def test_a_few_strong_nuclei_among_negative_ones_are_strong():
    assert measure(nuclei_with([0.9] * 20 + [0.04] * 980), mpp=0.5).strength_dab == pytest.approx(0.9)


@given(st.lists(st.floats(0, 1.5), max_size=60), st.floats(1, 5))
def test_darker_dab_never_lowers_the_strength(dab, factor):
    before, after = (measure(nuclei_with(np.multiply(dab, by)), mpp=0.5).strength_dab for by in (1, factor))
    assert after >= before - 1e-9
