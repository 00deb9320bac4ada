"""From pixels to matches, on generated tissue."""

import csv
import subprocess

import pytest
from shapely import box
from shapely.geometry import mapping

from app.cases.tables import Case
from tests.support.cases import add_case, import_sheet, write_image, write_library_sheet
from tests.support.matching import add_references, matches, notices, write_colour_encoder
from tests.support.server import ACINUS


def test_region_is_a_query_of_its_own_and_inherits_no_scores(library, pathologist, run_jobs, tmp_path):
    add_references(library, 6)
    case = add_case(library, tmp_path, gleason="3+3")
    address = f"/api/v1/cases/{case}/region-searches"
    assert "50 µm" in pathologist.post(address, json={"geometry": mapping(box(0, 0, 40, 40))}).text
    region = pathologist.post(address, json={"geometry": mapping(box(0, 0, 150, 150))}).json()["region"]
    assert "Analysing the region" in pathologist.get(f"/cases/{case}/matches?region={region}").text
    run_jobs()
    assert matches(pathologist, case)["matches"][0]["tms"] is not None
    assert [match["tms"] for match in matches(pathologist, case, region=region)["matches"]] == [None] * 5
    assert "small_region" in notices(matches(pathologist, case, region=region))
    assert pathologist.get(f"/api/v1/cases/1/matches?region={region}").status_code == 404


@pytest.mark.parametrize("database", ["sqlite"])
def test_plugged_in_encoder_reaches_cases_that_were_described_without_it(library, admin, run_jobs, tmp_path):
    add_case(library, tmp_path, gleason="3+3")
    run_jobs()
    library.settings.encoder = str(write_colour_encoder(tmp_path / "colours.onnx"))
    assert "Describe them again" in admin.get("/admin/retrieval").text
    assert admin.post("/api/v1/admin/retrieval/descriptions").json() == 1
    run_jobs()
    ready = admin.get("/api/v1/admin/retrieval").json()
    assert (ready["lacking"], ready["encoder"][:5]) == (0, "onnx-")


@pytest.mark.parametrize("database", ["sqlite"])
def test_without_the_hub_morphology_alone_is_used_and_that_is_said(settings, admin, tmp_path):
    environment = settings.environment() | {
        "ACINUS_ENCODER": "facebook/dinov2-small",
        "HF_HUB_OFFLINE": "1",
        "HF_HUB_CACHE": str(tmp_path / "empty"),
    }
    command = [ACINUS, "import", write_library_sheet(tmp_path / "sheet", 2)]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    assert "morphology alone" in done.stderr
    found = matches(admin, 1)
    assert (len(found["matches"]), found["encoder"]) == (1, None)


@pytest.mark.parametrize("database", ["sqlite"])
def test_train_and_match_commands(library, settings, run_jobs, acinus, tmp_path):
    import_sheet(library, write_library_sheet(tmp_path / "sheet", 12))
    run_jobs()
    assert "NDCG@5" in acinus("train", "retrieval", settings=settings).stdout
    write_image(tmp_path / "solid.png", pattern=5, seed=99)
    (tmp_path / "broken.png").write_text("no image")
    images = ["./solid.png", "broken.png", "sheet/3.png"]
    done = acinus("match", *images, "--mpp", 0.5, "--top", 2, "--out", "m.csv", settings=settings, status=1)
    assert "broken.png: " in done.stderr
    rows = list(csv.DictReader((tmp_path / "m.csv").read_text().splitlines()))
    assert [(row["image"], row["rank"]) for row in rows] == [(i, r) for i in images[::2] for r in "12"]
    assert rows[0]["case"] in {"C3", "C7", "C11"}  # those of pattern 5
    assert 0 < float(rows[0]["tms_estimate"]) <= 9
    assert "C3" not in [row["case"] for row in rows[2:]]


@pytest.mark.parametrize("database", ["sqlite"])
def test_region_is_analysed_again_after_an_exclusion_in_it_changes(library, pathologist, run_jobs, tmp_path):
    add_references(library, 6)
    case = add_case(library, tmp_path, gleason="3+3")
    with library.read() as db:
        shapes = f"/api/v1/slides/{db.get(Case, case).slide_id}/regions"

    def search_by(**wanted):
        asked = pathologist.post(f"/api/v1/cases/{case}/region-searches", json=wanted).json()
        run_jobs()
        return asked["region"]

    def draw(kind, *corners):
        drawn = pathologist.post(shapes, json={"kind": kind, "geometry": mapping(box(*corners))})
        return drawn.raise_for_status().json()["id"]

    region = search_by(geometry=mapping(box(0, 0, 150, 150)))
    found = f"/api/v1/cases/{case}/matches?region={region}"
    draw("roi", 0, 0, 50, 50)
    draw("exclusion", 160, 160, 180, 180)
    assert pathologist.get(found).status_code == 200
    inside = draw("exclusion", 0, 0, 50, 50)
    assert pathologist.get(found).status_code == 409
    assert "data-describe" in pathologist.get(found.removeprefix("/api/v1")).text
    search_by(region=region)
    assert pathologist.get(found).status_code == 200
    pathologist.delete(f"{shapes}/{inside}").raise_for_status()
    assert pathologist.get(found).status_code == 409
