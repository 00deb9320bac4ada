import csv
import json

import numpy as np
import pytest
import shapely
import tifffile
from PIL import Image
from typer.testing import CliRunner

from acinus.synthetic.spots import ihc_spot
from app.cli import cli


@pytest.fixture(scope="module")
def spot():
    return ihc_spot(percent_positive=40, strength=2, seed=5, diameter_um=150, mpp=0.3)


def run(*images, out, mpp="0.3"):
    scale = ["--mpp", mpp] if mpp else []
    return CliRunner().invoke(
        cli, ["segment", *map(str, images), "--stain", "ihc", *scale, "--out", str(out)]
    )


def test_the_four_files_agree_at_the_size_of_the_input(spot, tmp_path):
    rgb = spot.field.rgb[:, :500]
    Image.fromarray(rgb).save(tmp_path / "spot.v2.png")
    out = tmp_path / "new" / "folder"
    assert run(tmp_path / "spot.v2.png", out=out).exit_code == 0

    labels, tissue = (
        tifffile.imread(out / "spot.v2.nuclei.tif"),
        np.array(Image.open(out / "spot.v2.tissue.png")),
    )
    assert labels.shape == tissue.shape == rgb.shape[:2]
    assert {0, 1, 2} <= set(np.unique(tissue)) <= {0, 1, 2, 3}
    rows = list(csv.DictReader((out / "spot.v2.nuclei.csv").read_text().splitlines()))
    assert list(rows[0])[:4] == ["x", "y", "type", "positive"]
    assert [labels[int(float(row["y"])), int(float(row["x"]))] for row in rows] == list(
        range(1, labels.max() + 1)
    )
    positive = [int(row["positive"]) for row in rows if row["type"] == "epithelial"]
    assert np.mean(positive) == pytest.approx(0.4, abs=0.05)

    features = json.loads((out / "spot.v2.geojson").read_text())["features"]
    assert all(shapely.geometry.shape(feature["geometry"]).is_valid for feature in features)
    names = [feature["properties"]["classification"]["name"] for feature in features]
    assert names.count("Epithelial: Positive") == sum(positive)
    assert "Epithelium" in names


def test_a_bad_image_does_not_stop_the_batch(spot, tmp_path):
    (tmp_path / "bad.jpg").write_text("not an image")
    Image.fromarray(spot.field.rgb).save(tmp_path / "good.png")
    assert run(tmp_path / "bad.jpg", tmp_path / "good.png", out=tmp_path / "out").exit_code == 1
    assert {path.name.split(".")[0] for path in (tmp_path / "out").iterdir()} == {"good"}


def test_an_image_does_not_replace_the_results_of_its_namesake(spot, tmp_path):
    Image.fromarray(spot.field.rgb).save(tmp_path / "a.png")
    Image.fromarray(spot.field.rgb[:100]).save(tmp_path / "a.jpg")
    result = run(tmp_path / "a.png", tmp_path / "a.jpg", out=tmp_path)
    assert result.exit_code == 1
    assert "would replace" in " ".join(result.output.split())
    assert tifffile.imread(tmp_path / "a.nuclei.tif").shape == spot.field.rgb.shape[:2]


@pytest.mark.parametrize("mpp", [None, "4"])
def test_an_image_with_no_usable_scale_gets_no_files(spot, tmp_path, mpp):
    Image.fromarray(spot.field.rgb).save(tmp_path / "a.png")
    assert run(tmp_path / "a.png", out=tmp_path / "out", mpp=mpp).exit_code == 1
    assert not any((tmp_path / "out").iterdir())
