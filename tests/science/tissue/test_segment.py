"""Generated tissue checks the logic. It is no evidence of accuracy."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import shapely
from PIL import Image

from acinus.errors import AcinusError
from acinus.slides.field import Box, Field
from acinus.slides.reader import open_slide
from acinus.synthetic.prostate import prostate_field
from acinus.synthetic.spots import ihc_spot
from acinus.tissue import storage
from acinus.tissue.network import WEIGHTS, Networks
from acinus.tissue.outlines import geojson, nucleus_outlines
from acinus.tissue.result import NucleusType, QualityFlag, Stain, Tissue
from acinus.tissue.segment import Method, check_size, model_version, segment
from benchmarks.overlap import f1, mean_iou, panoptic_quality, tally


@pytest.fixture(scope="module")
def spot():
    return ihc_spot(percent_positive=30, strength=2, seed=1)


@pytest.fixture(scope="module")
def found(spot):
    return segment(spot.field, stain=Stain.IHC)


def percent_positive(segmentation):
    nuclei = segmentation.nuclei
    return 100 * nuclei.positive[nuclei.type == NucleusType.EPITHELIAL].mean()


def test_the_drawn_nuclei_are_found_and_measured(spot, found):
    assert panoptic_quality(spot.truth.labels, found.labels) > 0.7
    assert percent_positive(found) == pytest.approx(30, abs=1.5)
    assert np.median(found.nuclei.dab[found.nuclei.positive]) == pytest.approx(0.5, abs=0.08)
    assert np.array_equal(np.unique(found.labels), np.arange(len(found.nuclei) + 1))
    assert (found.tissue == spot.truth.tissue).mean() > 0.85
    assert found.flags == ()


@pytest.mark.parametrize("pattern", ["benign", 3, 4])
def test_glands_and_their_nuclei_are_found_in_he(pattern):
    sample = prostate_field(pattern=pattern, seed=2, core=True, size_um=260)
    result = segment(sample.field, stain=Stain.HE)
    assert mean_iou(*(each.tissue >= Tissue.EPITHELIUM for each in (sample.truth, result))) > 0.75
    assert result.tissue[0, 0] == Tissue.GLASS
    centres = [each.nuclei.xy[each.nuclei.type == NucleusType.EPITHELIAL] for each in (sample.truth, result)]
    assert f1([tally(*centres, mpp=0.5)]) > 0.8
    assert not result.nuclei.positive.any()


def test_lymphocytes_are_not_epithelial():
    sample = ihc_spot(
        percent_positive=0,
        strength=2,
        seed=3,
        diameter_um=200,
        tumour=0,
        lymphocytes=1,
        lymphocytes_percent_positive=20,
    )
    result = segment(sample.field, stain=Stain.IHC)
    assert len(result.nuclei) > 300
    assert (result.nuclei.type == NucleusType.EPITHELIAL).mean() < 0.02
    assert QualityFlag.FEW_NUCLEI in result.flags


@pytest.mark.parametrize("stain", Stain)
@pytest.mark.parametrize("shape", [(1, 1), (3, 70), (200, 150)])
def test_blank_glass_of_any_shape_is_empty(stain, shape):
    result = segment(Field.from_array(np.full((*shape, 3), (236, 230, 205), np.uint8), mpp=0.5), stain=stain)
    assert len(result.nuclei) == 0
    assert (result.tissue == Tissue.GLASS).all()
    assert geojson(result)["features"] == []


def test_nuclei_on_tile_borders_are_counted_once(spot, found):
    tiled = segment(spot.field, stain=Stain.IHC, networks=Networks(WEIGHTS, tile=256))
    assert np.array_equal(tiled.labels, found.labels)
    assert np.array_equal(tiled.nuclei.type, found.nuclei.type)


@pytest.mark.parametrize("mpp", [0.25, 1.0])
def test_results_agree_across_scales_and_rotation(found, mpp):
    rgb = np.rot90(ihc_spot(percent_positive=30, strength=2, seed=1, mpp=mpp).field.rgb)
    other = segment(Field.from_array(rgb, mpp=mpp), stain=Stain.IHC)
    assert len(other.nuclei) == pytest.approx(len(found.nuclei), rel=0.03)
    assert percent_positive(other) == pytest.approx(percent_positive(found), abs=2)
    assert np.median(other.nuclei.area_um2) == pytest.approx(np.median(found.nuclei.area_um2), rel=0.12)


def test_pale_negative_nuclei_are_still_counted(spot, found):
    pale = (243 * (spot.field.rgb / 243) ** 0.4).clip(0, 255).astype(np.uint8)
    result = segment(Field.from_array(pale, mpp=0.5), stain=Stain.IHC)
    assert len(result.nuclei) == pytest.approx(len(found.nuclei), rel=0.06)


def test_a_finer_grid_has_the_same_nuclei_in_the_same_places(spot, found):
    shape = tuple(round(side * 2.17) for side in found.frame.shape)
    fine = segment(spot.field, stain=Stain.IHC, shape=shape)
    assert fine.labels.shape == fine.tissue.shape == shape
    columns, rows = fine.frame.from_slide(found.nuclei.xy).astype(int).T
    assert np.array_equal(fine.labels[rows, columns], np.arange(1, len(found.nuclei) + 1))


def test_centres_and_outlines_are_in_slide_pixels(spot, found):
    rows, columns = found.frame.shape
    frame = replace(spot.field.frame, box=Box(1000, 2000, 2 * columns, 2 * rows))
    moved = segment(Field(spot.field.rgb, frame), stain=Stain.IHC)
    assert moved.nuclei.xy == pytest.approx(2 * found.nuclei.xy + (1000, 2000))
    polygons = [shapely.Polygon(corners) for corners in nucleus_outlines(moved)]
    assert shapely.is_valid(polygons).all()
    assert shapely.contains_xy(polygons, moved.nuclei.xy).all()
    assert shapely.area(polygons).sum() * 0.25**2 == pytest.approx(moved.nuclei.area_um2.sum(), rel=0.05)


def test_threads_get_the_same_result(spot, found):
    networks = Networks(WEIGHTS)
    with ThreadPoolExecutor(3) as pool:
        results = pool.map(lambda _: segment(spot.field, stain=Stain.IHC, networks=networks), range(3))
    assert all(np.array_equal(each.labels, found.labels) for each in results)


def test_each_method_names_its_version(spot, found):
    classical = segment(spot.field, stain=Stain.IHC, method=Method.CLASSICAL)
    assert classical.model == model_version(Method.CLASSICAL) != found.model == model_version()
    assert len(classical.nuclei) == pytest.approx(len(found.nuclei), rel=0.25)


def test_too_coarse_and_too_large_images_are_refused():
    with pytest.raises(AcinusError, match="cannot be told apart"):
        segment(Field.from_array(np.zeros((9, 9, 3), np.uint8), mpp=2), stain=Stain.HE)
    with pytest.raises(AcinusError, match=r"25\.0 × 10\.0 mm"):
        check_size(100_000, 40_000, mpp=0.25)


def test_a_stored_segmentation_comes_back_whole(found, tmp_path):
    original, path = replace(found, flags=(QualityFlag.BLUR,)), tmp_path / "spot.npz"
    storage.save(original, path)
    loaded = storage.load(path)
    for name, value in vars(original).items():
        np.testing.assert_equal(
            *([vars(loaded.nuclei), vars(value)] if name == "nuclei" else [getattr(loaded, name), value])
        )
    np.testing.assert_equal(vars(storage.load_nuclei(path)), vars(original.nuclei))
    assert list(tmp_path.iterdir()) == [path]


def test_the_weights_are_under_15_megabytes():
    assert 0 < sum(path.stat().st_size for path in WEIGHTS.iterdir()) < 15e6


def test_a_stain_and_a_method_may_be_plain_strings():
    field = prostate_field(pattern=3, seed=2, size_um=130).field
    typed, named = segment(field, stain="he", method="network"), segment(field, stain=Stain.HE)
    assert (typed.model, typed.stain) == (model_version("network"), Stain.HE)
    assert np.array_equal(typed.tissue, named.tissue)


def test_a_coarse_array_gives_what_its_file_gives(tmp_path):
    field = prostate_field(pattern=4, seed=2, size_um=130, mpp=1).field
    Image.fromarray(field.rgb).save(tmp_path / "coarse.png")
    with open_slide(tmp_path / "coarse.png", mpp=1) as slide:
        from_file = segment(slide.field(), stain=Stain.HE)
    assert np.array_equal(segment(field, stain=Stain.HE).labels, from_file.labels)
