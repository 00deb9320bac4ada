import json

import numpy as np
import pytest
from PIL import Image
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from acinus.errors import AcinusError
from acinus.infrared.cell_types import (
    CellType,
    apply_legend,
    classify,
    main_colours,
    paint,
    read_colour_image,
)
from acinus.infrared.classifier import Classifier, held_out_predictions
from acinus.infrared.cube import Cube
from acinus.infrared.spectra import spectral_metrics, tissue_metrics
from acinus.synthetic.infrared import SimulatedMap, cube_of

TYPES = np.kron([[0, 1, 2], [2, 0, 1]], np.ones((35, 35))).astype(np.uint8)
SECTION = SimulatedMap(TYPES, 6.25, np.eye(2, 3))
LEGEND = {kind.colour: kind for kind in (CellType.EMPTY, CellType.EPITHELIUM, CellType.STROMA)}


@pytest.mark.parametrize(("thickness", "slope", "step"), [(1, 0, 2), (0.3, 1e-4, 4), (2, -2e-4, 8)])
def test_metrics_ignore_thickness_baseline_and_resolution(thickness, slope, step):
    axis = np.arange(720, 4001, step, dtype=float)
    pure = 1.0 * (np.abs(axis - 1652) < 30) + 0.25 * (np.abs(axis - 1080) < 20)
    metrics = spectral_metrics((thickness * pure + 0.2 + slope * axis)[None], axis)
    assert metrics.amide == pytest.approx([thickness])
    assert metrics.select(("height at 1080", "height at 1238"))[0] == pytest.approx([0.25, 0], abs=1e-5)


def test_classifier_agrees_with_linear_discriminant_analysis():
    rng = np.random.default_rng(0)
    labels = np.repeat([1, 2, 5], 200)
    values = rng.normal(size=(600, 4)) @ np.triu(np.ones((4, 4))) + rng.normal(size=(6, 4))[labels]
    ours = Classifier.fit(values, labels, metrics=())
    theirs = LinearDiscriminantAnalysis().fit(values, labels)
    assert np.mean(ours.predict(values) == theirs.predict(values)) > 0.97


def test_held_out_regions_do_not_vouch_for_themselves():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(20), 30)
    values = rng.normal(size=(20, 40))[groups] + rng.normal(0, 0.1, (600, 40))
    labels = groups % 2
    assert (Classifier.fit(values, labels, metrics=()).predict(values) == labels).all()
    assert np.mean(held_out_predictions(values, labels, groups) == labels) < 0.75


def test_classifier_of_one_cube_maps_another_after_storage():
    first, second = (
        tissue_metrics(cube_of(SECTION, seed=seed, step=step)) for seed, step in ((0, 8), (1, 4))
    )
    trained = Classifier.fit(first.values[TYPES > 0], TYPES[TYPES > 0], metrics=first.names)
    assert (classify(second, Classifier.from_json(json.loads(json.dumps(trained.to_json())))) == TYPES).all()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda values, axis: (10**-values, axis), "transmittance"),
        (lambda values, axis: (0 * values, axis), "no tissue"),
        (lambda values, axis: (values[..., 200:], axis[200:]), "needs the amide bands"),
    ],
)
def test_cube_that_shows_no_absorbing_tissue_is_refused(change, cause):
    cube = cube_of(SECTION, seed=0)
    with pytest.raises(AcinusError, match=cause):
        tissue_metrics(Cube(*change(cube.absorbance, cube.wavenumbers), None))


@pytest.mark.parametrize("name", ["map.png", "map.gif", "map.tif", "map.bmp", "map.jpg"])
def test_colour_coded_image_reads_alike_in_any_format(tmp_path, name):
    Image.fromarray(paint(TYPES)).save(tmp_path / name)
    rgba = read_colour_image(tmp_path / name)
    assert len([share for share in main_colours(rgba).values() if share > 0.05]) == 3
    assert np.mean(apply_legend(rgba, LEGEND) == TYPES) > 0.97


def test_image_of_class_numbers_gets_a_grey_for_each(tmp_path):
    Image.fromarray(TYPES.astype(np.uint16)).save(tmp_path / "map.tif")
    assert list(main_colours(read_colour_image(tmp_path / "map.tif"))) == ["#000000", "#7f7f7f", "#ffffff"]


def test_colour_left_out_of_the_legend_is_named():
    rgba = np.dstack([paint(TYPES), np.full(TYPES.shape, 255, np.uint8)])
    rgba[0, 0, :3] = (255, 0, 255)
    with pytest.raises(AcinusError, match="#ff00ff"):
        apply_legend(rgba, LEGEND)


def test_photograph_is_no_colour_coded_image():
    with pytest.raises(AcinusError, match="few flat colours"):
        main_colours(np.random.default_rng(0).integers(128, 255, (60, 60, 4), dtype=np.uint8))


def test_huge_image_is_refused_before_it_is_decoded(tmp_path):
    Image.new("1", (10_000, 10_000)).save(tmp_path / "bomb.png")
    with pytest.raises(AcinusError, match="16 million pixels"):
        read_colour_image(tmp_path / "bomb.png")


def test_spectra_with_amide_i_and_no_other_band_are_refused():
    with pytest.raises(AcinusError, match="needs the amide bands"):
        spectral_metrics(np.array([[0, 1, 0.0]]), np.array([1484, 1652, 1780.0]))
