from dataclasses import replace

import numpy as np
import pytest

from acinus.errors import AcinusError
from acinus.infrared.cell_types import CellType
from acinus.infrared.overlay import overlay_picture, with_cell_types
from acinus.infrared.registration import register
from acinus.slides.field import Box, Field, Frame
from acinus.synthetic.infrared import next_section
from acinus.synthetic.prostate import prostate_field
from acinus.tissue.result import NucleusType, Tissue


@pytest.fixture(scope="module")
def core():
    return prostate_field(pattern=3, seed=1, size_um=400, core=True)


def worst_error_um(found, section, *, mpp=0.5):
    y, x = np.nonzero(section.types)
    return np.hypot(*((found.matrix - section.matrix) @ [x, y, np.ones(len(x))])).max() * mpp


@pytest.mark.parametrize("seed", range(4))
def test_any_rotation_and_mirroring_is_recovered_despite_lost_tissue(core, seed):
    section = next_section(core.truth, seed=seed)
    found = register(section.types, core.field, pixel_um=section.pixel_um)
    assert found.good
    assert worst_error_um(found, section) < 6
    assert found.coverage > 0.9


@pytest.mark.parametrize(("moved", "degrees", "mirrored"), [(np.rot90, 90, False), (np.fliplr, 0, True)])
def test_quarter_turn_and_mirror_are_reported_as_such(core, moved, degrees, mirrored):
    types = np.where(core.truth.tissue == Tissue.LUMEN, 0, core.truth.tissue)[5::10, 5::10]
    found = register(np.ascontiguousarray(moved(types)), core.field, pixel_um=5)
    assert found.mirrored == mirrored
    assert abs((found.degrees - degrees + 180) % 360 - 180) < 0.5


def test_region_of_a_slide_is_found_within_a_larger_map(core):
    section = next_section(core.truth, seed=5, lost=0)
    region = Field(core.field.rgb[150:650, 220:680], Frame(Box(220, 150, 460, 500), (500, 460), 0.5))
    found = register(section.types, region, pixel_um=section.pixel_um)
    assert found.good
    assert worst_error_um(found, section) < 8


def test_map_of_another_core_is_a_poor_fit(core):
    other = next_section(prostate_field(pattern=3, seed=7, size_um=400, core=True).truth, seed=0)
    assert not register(other.types, core.field, pixel_um=other.pixel_um).good


def test_round_core_without_lumens_has_no_one_position():
    solid = prostate_field(pattern=5, seed=0, size_um=300, core=True)
    assert not register(next_section(solid.truth, seed=0).types, solid.field, pixel_um=6.25).good


def test_absurd_pixel_size_is_refused(core):
    with pytest.raises(AcinusError, match="Check its pixel size"):
        register(next_section(core.truth, seed=0).types, core.field, pixel_um=625)


def test_map_replaces_epithelium_and_stroma_but_not_lumens(core):
    truth = core.truth
    section = next_section(truth, seed=0, lost=0, speckle=0)
    blind = replace(
        truth,
        tissue=np.where(truth.tissue == Tissue.EPITHELIUM, Tissue.STROMA, truth.tissue).astype(np.uint8),
        nuclei=replace(truth.nuclei, type=np.full(len(truth.nuclei), NucleusType.STROMAL, np.uint8)),
    )
    mended = with_cell_types(blind, section.types, section.matrix, source="map-1")
    assert np.mean(mended.tissue == truth.tissue) > 0.96
    assert ((mended.tissue == Tissue.LUMEN) == (truth.tissue == Tissue.LUMEN)).all()
    epithelial = NucleusType.EPITHELIAL
    assert np.mean((mended.nuclei.type == epithelial) == (truth.nuclei.type == epithelial)) > 0.95
    assert mended.model == "generated+map-1"


def test_overlay_lands_where_the_matrix_says():
    types = np.array([[CellType.EMPTY, CellType.EPITHELIUM]], np.uint8)
    matrix = np.array([[100.0, 0, 1000], [0, 100, 500]])
    picture = overlay_picture(types, matrix, Frame(Box(1000, 500, 200, 100), (1, 2), 50))
    assert picture.tolist() == [[[0, 0, 0, 0], [0, 158, 115, 255]]]
