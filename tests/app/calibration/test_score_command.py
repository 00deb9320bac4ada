import csv
import json
import subprocess
import sys

import numpy as np
from PIL import Image
from shapely import box
from shapely.geometry import mapping

from acinus.synthetic.spots import ihc_spot

SCORES = ["percent_positive", "qsp", "qss", "qsp_entropy", "qss_entropy", "allred", "h_score"]


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_each_image_gets_a_row_in_order_and_a_bad_one_stops_nothing(acinus, spot_files, tmp_path):
    Image.fromarray(np.full((400, 400, 3), 240, np.uint8)).save(tmp_path / "glass.png")
    lymphoid = ihc_spot(percent_positive=0, strength=1, seed=0, diameter_um=200, tumour=0, lymphocytes=1)
    Image.fromarray(lymphoid.field.rgb).save(tmp_path / "lymphocytes.png")
    (tmp_path / "cut.png").write_bytes(spot_files[0].read_bytes()[:2000])
    images = [
        "./glass.png",
        "lymphocytes.png",
        "cut.png",
        "absent.png",
        str(spot_files[0]),
        str(spot_files[4]),
    ]
    acinus("score", *images, "--mpp", 0.5, "--out", "new/scores.csv", status=1)

    rows = rows_of(tmp_path / "new/scores.csv")
    assert ",".join(rows[0]).startswith(
        "image,status,nuclei,percent_positive,qsp,qss,qsp_entropy,qss_entropy,needs_review,allred,h_score"
    )
    assert [row["image"] for row in rows] == images
    assert [row["status"] for row in rows] == ["unscorable"] * 2 + ["failed"] * 2 + ["scored"] * 2
    assert all(row["reason"] and not any(row[name] for name in SCORES) for row in rows[:4])
    assert [(row["qsp"], row["qss"], row["allred"]) for row in rows[4:]] == [("0", "0", "0"), ("6", "2", "7")]


def test_regions_and_the_papers_methods_apply(acinus, spot_files, tmp_path):
    negative, positive = (np.asarray(Image.open(spot_files[index])) for index in (0, 4))
    Image.fromarray(np.hstack([negative, positive])).save(tmp_path / "pair.png")
    side = len(negative)
    (tmp_path / "right.geojson").write_text(json.dumps(mapping(box(side, 0, 2 * side, side))))
    options = ["--mpp", 0.5, "--roi", "right.geojson", "--out", "scores.csv"]
    for method in ("network", "nuclei"):
        acinus("score", "pair.png", *options, "--method", method)
        assert float(rows_of(tmp_path / "scores.csv")[0]["percent_positive"]) > 75


def test_the_default_path_leaves_the_slow_imports_alone(spot_files, tmp_path):
    script = "import sys; from app.cli import cli; cli(standalone_mode=False); print(*sys.modules)"
    command = [
        sys.executable,
        "-c",
        script,
        "score",
        spot_files[1],
        "--mpp",
        "0.5",
        "--out",
        tmp_path / "out.csv",
    ]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert "onnxruntime" in loaded
    assert not {"sqlalchemy", "fastapi", "scipy", "sklearn", "skimage"} & set(loaded)
