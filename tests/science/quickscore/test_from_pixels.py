"""The whole path on generated spots. It tests the logic, and is no evidence of accuracy."""

import numpy as np
import pytest

from acinus.quickscore.measure import measure
from acinus.quickscore.score import Policy, score
from acinus.slides.field import Field
from acinus.synthetic.spots import ihc_spot
from acinus.tissue.result import Stain
from acinus.tissue.segment import segment
from acinus.tissue.stains import DAB, deconvolve, optical_density, white_point


def scored(rgb):
    """With no cut-off, so that no spot is flagged only for being small."""
    found = segment(Field.from_array(rgb, mpp=0.5), stain=Stain.IHC)
    return score(measure(found.nuclei, mpp=0.5, flags=found.flags), policy=Policy(cutoffs_percent=()))


def with_dab_times(rgb, factor):
    dab = np.maximum(deconvolve(optical_density(rgb, white_point(rgb)), Stain.IHC)[..., 1:2], 0)
    return np.clip(rgb * 10 ** ((1 - factor) * dab * DAB), 0, 255).astype(np.uint8)


def spot(percent, strength=1, **options):
    return ihc_spot(percent_positive=percent, strength=strength, seed=3, diameter_um=260, **options).field.rgb


@pytest.mark.parametrize("stained", [0, 40])
def test_lymphocytes_alone_are_unscorable(stained):
    assert (
        scored(spot(0, 3, tumour=0, lymphocytes=1, lymphocytes_percent_positive=stained)).status
        == "unscorable"
    )


def test_blank_glass_is_unscorable():
    found = scored(np.random.default_rng(0).normal(238, 2, (400, 400, 3)).astype(np.uint8))
    assert (found.status, found.reason, found.qsp) == ("unscorable", "no nuclei found", None)


def test_a_negative_tumour_is_an_unflagged_zero():
    found = scored(spot(0))
    assert (found.qsp, found.qss, found.review_reasons) == (0, 0, ())


@pytest.mark.parametrize("percent", [1, 3])
def test_a_few_faint_nuclei_are_never_an_unflagged_zero(percent):
    rgb = spot(percent)
    for factor in (1, 0.5, 0.3):
        found = scored(with_dab_times(rgb, factor))
        assert found.qsp > 0 or found.needs_review


def test_darkening_the_dab_never_lowers_qss():
    rgb = spot(40)
    strengths = [scored(with_dab_times(rgb, factor)).qss for factor in (0.1, 0.5, 1, 1.6, 2.5, 4)]
    assert strengths == sorted(strengths)
    assert {1, 2, 3} <= set(strengths)
