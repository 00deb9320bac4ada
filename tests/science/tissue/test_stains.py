import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from acinus.tissue.measuring import is_positive
from acinus.tissue.result import Stain
from acinus.tissue.stains import DAB, HAEMATOXYLIN, balance, deconvolve, optical_density, white_point

YELLOWED = np.array([235, 228, 200])


def test_density_is_base_ten_against_the_given_white():
    pixel = np.array([[20, 100, 250]], np.uint8)
    assert optical_density(pixel, np.full(3, 200.0))[0] == pytest.approx([1, 0.30103, 0], abs=1e-4)


def test_known_amounts_of_stain_are_recovered_on_yellowed_glass():
    pixel = np.rint(YELLOWED * 10 ** -(0.3 * HAEMATOXYLIN + 0.6 * DAB)).astype(np.uint8)
    amounts = deconvolve(optical_density(pixel[None], YELLOWED), Stain.IHC)
    assert amounts[0] == pytest.approx([0.3, 0.6, 0], abs=0.015)


def test_unscanned_white_is_not_taken_for_the_glass():
    rgb = np.full((100, 100, 3), 255, np.uint8)
    rgb[:50], rgb[:25] = YELLOWED, (120, 110, 160)
    assert white_point(rgb) == pytest.approx(YELLOWED)
    assert (balance(rgb, white_point(rgb))[25:] == 255).all()


def test_the_soft_fringe_of_a_white_margin_is_not_taken_for_the_glass():
    rgb = np.full((100, 100, 3), 255, np.uint8)
    rgb[20:80, 20:80] = YELLOWED
    assert white_point(cv2.blur(rgb, (5, 5))) == pytest.approx(YELLOWED)


def test_overexposed_glass_around_solid_tissue_is_pure_white():
    rgb = np.full((100, 100, 3), 255, np.uint8)
    rgb[10:90, 10:90] = np.random.default_rng(0).normal(170, 20, (80, 80, 1)).clip(0, 250)
    assert white_point(rgb) == pytest.approx([255, 255, 255])


def test_a_field_with_no_glass_is_not_bleached():
    rgb = np.full((50, 50, 3), (200, 90, 170), np.uint8)
    assert balance(rgb, white_point(rgb))[0, 0, 1] < 160


@pytest.mark.parametrize(
    ("dab", "haematoxylin", "background", "positive"),
    [
        pytest.param(0.17, 0.2, 0, True, id="faint brown"),
        pytest.param(1.8, 0.9, 0, True, id="black-brown"),
        pytest.param(0.25, 1.2, 0, False, id="dark blue"),
        pytest.param(0.32, 0.3, 0.3, False, id="no browner than the background"),
        pytest.param(0.7, 0.3, 0.3, True, id="browner than the background"),
    ],
)
def test_positivity_goes_by_density_hue_and_surroundings(dab, haematoxylin, background, positive):
    assert is_positive(np.array([dab]), np.array([haematoxylin]), np.array([background]))[0] == positive


@given(st.lists(st.floats(0, 2), min_size=1, max_size=40), st.floats(1.01, 4))
def test_a_darker_stain_turns_no_nucleus_negative(densities, factor):
    dab = np.array(densities)
    before, after = (is_positive(each, np.full(len(dab), 0.3), 0 * dab) for each in (dab, factor * dab))
    assert after[before].all()
