import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from acinus.slides.field import Box
from acinus.slides.reader import open_slide
from acinus.slides.survey import centred_in, survey
from tests.support.slide_files import PINK, encoded, spoil_tile, svs

MPP = 8  # so that a patch is 128 pixels wide


def patches_of(path):
    with open_slide(path, mpp=MPP) as slide:
        return {patch.box[:2]: round(patch.tissue_share, 1) for patch in survey(slide)}


def test_tissue_is_found_and_yellowed_glass_unscanned_areas_coverslip_pen_and_dust_are_not(tmp_path):
    rgb = np.full((700, 640, 3), (238, 230, 200), np.uint8)
    rgb[140:244, 140:376] = (200, 130, 150)
    rgb[400:480, 20:100] = (224, 217, 191)  # a counterstain so faint that it is nearly grey
    rgb[:, 600:] = 0
    rgb[:100, :100] = 255
    rgb[:, 540:565] = (119, 115, 100)
    rgb[400:440, 200:480] = (40, 160, 110)
    rgb[40:44, 300:304] = (120, 60, 90)
    (tmp_path / "a.png").write_bytes(encoded(rgb))
    assert patches_of(tmp_path / "a.png") == {(128, 128): 0.7, (256, 128): 0.8, (0, 384): 0.4}


def test_image_with_no_glass_is_all_tissue(tmp_path):
    (tmp_path / "a.png").write_bytes(encoded(np.full((128, 200, 3), PINK, np.uint8)))
    assert patches_of(tmp_path / "a.png") == {(0, 0): 1, (128, 0): 1}


def test_corrupt_tile_leaves_the_rest_surveyed_and_its_own_patch_to_fail(tmp_path):
    rgb = np.full((256, 512, 3), 245, np.uint8)
    rgb[150:230, 400:500] = PINK
    spoil_tile(path := svs(tmp_path / "a.svs", rgb), 0)
    assert {(0, 0), (384, 128)} <= patches_of(path).keys()


@given(st.floats(0, 199.99) | st.just(100.0), st.floats(0, 199.99) | st.just(100.0))
def test_every_nucleus_belongs_to_one_patch(x, y):
    boxes = [Box(left, top, 100, 100) for left in (0, 100) for top in (0, 100)]
    assert sum(centred_in(box, np.array([[x, y]]))[0] for box in boxes) == 1
