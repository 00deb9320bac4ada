import cv2
import numpy as np
import pytest

from acinus.slides.field import Field
from acinus.synthetic.prostate import prostate_field
from acinus.synthetic.spots import ihc_spot
from acinus.tissue.result import Artefact, QualityFlag, Stain, Tissue
from acinus.tissue.segment import segment
from acinus.tissue.stains import DAB

GLASS = 243


@pytest.fixture(scope="module")
def negative():
    return ihc_spot(percent_positive=0, strength=1, seed=4)


def segmented(rgb, stain=Stain.IHC, mpp=0.5):
    return segment(Field.from_array(np.clip(rgb, 0, 255).astype(np.uint8), mpp=mpp), stain=stain)


def test_h_and_e_given_as_an_immunostain_is_flagged(negative):
    slide = prostate_field(pattern=4, seed=1, size_um=200).field.rgb
    assert QualityFlag.LOOKS_LIKE_HE in segmented(slide).flags
    assert QualityFlag.LOOKS_LIKE_HE not in segmented(slide, Stain.HE).flags
    assert QualityFlag.LOOKS_LIKE_HE not in segmented(negative.field.rgb).flags


def test_blur_is_flagged_where_it_is(negative):
    rgb = negative.field.rgb.copy()
    rgb[:, :324] = cv2.GaussianBlur(rgb, (0, 0), 4)[:, :324]
    result = segmented(rgb)
    assert QualityFlag.BLUR in result.flags
    assert (result.artefacts[200:450, 100:250] == Artefact.BLUR).mean() > 0.8
    assert not result.artefacts[:, 400:].any()


@pytest.mark.parametrize("stain", Stain)
def test_a_fold_is_flagged_where_it_is(negative, stain):
    sample = negative if stain is Stain.IHC else prostate_field(pattern=4, seed=1, size_um=324)
    light = sample.field.rgb / GLASS
    light[280:370] *= light[190:280] * light[370:460]
    result = segmented(GLASS * light, stain)
    assert QualityFlag.FOLDS in result.flags
    assert (result.artefacts[290:360, 100:550] == Artefact.FOLD).mean() > 0.6
    assert not (result.artefacts[:250] == Artefact.FOLD).any()


@pytest.mark.parametrize(
    "colour", [(15, 15, 15), (20, 130, 60), (210, 25, 40)], ids=["soot", "green ink", "red ink"]
)
def test_pigment_is_masked_and_never_positive(negative, colour):
    rgb = negative.field.rgb.copy()
    places = np.random.default_rng(0).integers(150, 500, (25, 2))
    for place in places:
        cv2.circle(rgb, place.tolist(), 8, colour, -1, cv2.LINE_AA)
    result = segmented(rgb)
    assert QualityFlag.PIGMENT in result.flags
    assert (result.artefacts[places[:, 1], places[:, 0]] == Artefact.PIGMENT).all()
    assert not result.nuclei.positive.any()


@pytest.mark.parametrize("colour", [(0, 0, 0), (200, 0, 0)])
def test_a_caption_on_the_glass_is_no_stain(negative, colour):
    rgb = np.pad(negative.field.rgb, [(60, 0), (0, 0), (0, 0)], mode="edge")
    rgb[:60] = GLASS
    cv2.putText(rgb, "ER 20x B19-1040  100 um", (10, 35), cv2.FONT_HERSHEY_SIMPLEX, 0.7, colour, 2)
    assert not segmented(rgb).nuclei.positive.any()


def test_black_brown_nuclei_are_not_pigment():
    rgb = ihc_spot(percent_positive=60, strength=3, seed=4).field.rgb
    result = segmented(GLASS * (rgb / GLASS) ** 2.2)
    assert result.flags == ()
    assert result.nuclei.positive.mean() > 0.45


def test_heavy_background_is_flagged_and_not_counted(negative):
    wash = 0.3 * (negative.truth.tissue != Tissue.GLASS)[..., None] * DAB
    result = segmented(negative.field.rgb * 10**-wash)
    assert QualityFlag.HIGH_BACKGROUND in result.flags
    assert result.nuclei.positive.mean() < 0.01


@pytest.mark.parametrize("factor", [0.45, 2])
def test_a_scale_that_is_out_by_two_is_doubted(negative, factor):
    assert QualityFlag.DOUBTFUL_SCALE in segmented(negative.field.rgb, mpp=0.5 * factor).flags
