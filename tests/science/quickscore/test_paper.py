import cv2
import numpy as np
import pytest
from shapely import box

from acinus.errors import AcinusError
from acinus.quickscore import multilevel, patches
from acinus.quickscore.model import FeatureMethod
from acinus.quickscore.paper import every_feature, features_for
from acinus.synthetic.spots import ihc_spot
from acinus.tissue.result import NucleusType


def spot(percent, *, strength=2, seed=0, **options):
    return ihc_spot(percent_positive=percent, strength=strength, seed=seed, diameter_um=200, **options)


def labelled(sample):
    nuclei = sample.truth.nuclei
    epithelial = nuclei.type == NucleusType.EPITHELIAL
    rgb = sample.field.rgb
    return rgb, patches.classes_around(nuclei.xy[epithelial], nuclei.positive[epithelial], rgb.shape)


def test_cores_grow_until_they_would_join_and_long_shapes_are_no_nuclei():
    image = np.full((80, 120), 255, np.uint8)
    for radius, level in ((12, 150), (9, 100), (5, 40)):
        for x in (30, 52):
            cv2.circle(image, (x, 25), radius, level, cv2.FILLED)
    image[60:66, 10:90] = 30
    assert sorted(cv2.boundingRect(each) for each in multilevel.regular_regions(image)) == [
        (21, 16, 19, 19),
        (43, 16, 19, 19),
    ]


def test_the_pixel_classifier_learns_from_labelled_nuclei_and_survives_saving(tmp_path):
    patches.train([labelled(spot(50, seed=1))]).save(tmp_path / "classifier.json")
    rgb = spot(20, seed=2).field.rgb
    posteriors = patches.Classifier.load(tmp_path / "classifier.json").posteriors(rgb)
    percent, certainty = patches.values(posteriors, np.ones(rgb.shape[:2], bool))
    assert percent == pytest.approx(20, abs=6)
    assert certainty > 0.8
    with pytest.raises(AcinusError, match="labelled positive"):
        patches.train([labelled(spot(0))])


def test_the_pixel_features_turn_with_the_image():
    rgb = spot(50).field.rgb[100:300, 100:300]
    assert patches.describe(np.rot90(rgb).copy()) == pytest.approx(np.rot90(patches.describe(rgb)), abs=1e-3)


def test_every_method_follows_the_percentage_and_the_nuclei_method_the_strength():
    samples = [spot(0), spot(30), spot(80, strength=3)]
    found = [every_feature(sample.field, sample.truth)["ROI"] for sample in samples]
    for method in ("network", "nuclei"):
        assert [each[method][0] for each in found] == pytest.approx([0, 30, 80], abs=3)
    assert found[0]["patch"][0] < 1 < 10 < found[1]["patch"][0] < 40 < found[2]["patch"][0]
    assert found[0]["nuclei"][1] == 0 < found[1]["nuclei"][1] < found[2]["nuclei"][1]


def test_the_automatic_roi_leaves_out_stained_lymphocytes():
    sample = spot(0, tumour=0.4, lymphocytes=1, lymphocytes_percent_positive=80)
    found = every_feature(sample.field, sample.truth)
    for method in ("network", "nuclei"):
        assert found["ROI"][method][0] < 5 < 30 < found["whole spot"][method][0]


def test_a_drawn_roi_and_exclusions_bound_the_papers_features():
    sample = spot(80)
    for regions in ({"roi": box(0, 0, 10, 10)}, {"exclusions": [box(0, 0, 1000, 1000)]}):
        found = features_for(FeatureMethod.BOTH, sample.field, sample.truth, **regions)
        assert found == {"nuclei": (0, 0), "patch": (0, 0)}
