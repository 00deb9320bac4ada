import csv

import pytest
from PIL import Image

from acinus.morphology.features import FEATURE_NAMES
from acinus.synthetic.prostate import prostate_field


def test_features_are_written_a_row_an_image_and_a_bad_image_stops_nothing(acinus, tmp_path):
    sample = prostate_field(pattern=3, seed=1, size_um=150, mpp=0.25)
    Image.fromarray(sample.field.rgb).save(tmp_path / "glands.png")
    Image.new("RGB", (300, 300), (240, 238, 241)).save(tmp_path / "glass.png")
    result = acinus(
        "features", "glass.png", "glands.png", "--mpp", 0.25, "--out", "out/features.csv", status=1
    )
    glass, glands = csv.DictReader((tmp_path / "out/features.csv").read_text().splitlines())
    assert list(glands) == ["image", *FEATURE_NAMES]
    assert float(glands["tissue_area_mm2"]) == pytest.approx(0.15**2, rel=0.1)
    assert set(glass.values()) == {"glass.png", ""}
    assert "No nuclei" in result.stderr
