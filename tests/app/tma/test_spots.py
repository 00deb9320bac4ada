import io
import zipfile

import numpy as np
import pytest
import shapely
from PIL import Image
from sqlalchemy import select

from app.cases.tables import Patient
from app.tma.tables import Core
from tests.support.slide_files import encoded
from tests.support.slides import upload
from tests.support.tma import MPP, Array, spot, spot_file

ONLY = "Spot 1"


@pytest.fixture
def single(pathologist, run_jobs):
    array = Array(pathologist, {"spot.png": spot_file(50)})
    run_jobs()
    return array


def test_a_spot_is_scored_before_anyone_has_scored_one_and_says_what_is_not_known(single, pathologist):
    page = pathologist.get(f"/tma/{single.id}")
    assert page.url.path.startswith("/tma/cores/")
    for words in ("QSP <b>4</b>", "QSS posterior", "Entropy", "Provisional", "Invasive tumour not confirmed"):
        assert words in page.text
    assert "ASCO/CAP" not in page.text
    assert Array(pathologist, {"again.png": spot_file(50)}).id == single.id


def test_an_roi_an_exclusion_and_a_correction_each_rescore_at_once(single, pathologist):
    def score():
        return single.cores[ONLY]["result"]["score"]

    whole, url = score(), single.core_url(ONLY)
    regions = f"/api/v1/slides/{single.cores[ONLY]['slide_id']}/regions"
    pathologist.post(regions, json={"geometry": shapely.box(0, 0, 260, 380).__geo_interface__})
    in_roi = score()["nuclei"]
    assert single.cores[ONLY]["machine"]["category"] == "positive"
    pathologist.post(
        regions, json={"geometry": shapely.box(0, 0, 380, 120).__geo_interface__, "kind": "exclusion"}
    )
    assert score()["nuclei"] < in_roi < whole["nuclei"]
    pathologist.delete(regions)

    truth = spot(50).truth.nuclei
    x, y = truth.xy[truth.positive][len(truth) // 5].tolist()
    made = pathologist.post(f"{url}/corrections", json={"x": x, "y": y, "call": "negative"}).json()
    result = single.cores[ONLY]["result"]
    assert result["score"]["percent"] == pytest.approx(whole["percent"] - 100 / whole["nuclei"])
    assert result["uncorrected"] == whole
    pathologist.delete(f"{url}/corrections/{made['id']}")
    assert score() == whole
    assert len(pathologist.get(f"{url}/results").json()) == 6


def test_an_acceptance_lapses_with_its_prediction_but_own_scores_stand(single, pathologist):
    def correct():
        pathologist.post(f"{single.core_url(ONLY)}/corrections", json={"x": 170, "y": 170, "call": "ignored"})

    shown = single.cores[ONLY]["result"]["id"]
    assert single.read(ONLY, accept=shown).json()["kind"] == "accepted"
    assert single.cores[ONLY]["reader"] is None
    correct()
    assert "accepted" not in single.cores[ONLY]["decided_by"]
    assert single.read(ONLY, accept=shown).status_code == 409
    single.read(ONLY, qsp=2, qss=1, percent="7,5 %")
    correct()
    assert (single.cores[ONLY]["final"]["percent"], single.cores[ONLY]["final"]["allred"]) == (7.5, 3)


def test_readings_are_checked_kept_when_undone_and_closed_to_viewers(single, client_as):
    for reading in (
        {"qsp": 0, "qss": 2},
        {"qsp": 7, "qss": 1},
        {"qsp": 3},
        {},
        {"qsp": 1, "qss": 1, "percent": 50},
    ):
        assert single.read(ONLY, **reading).status_code == 422
    assert single.read(ONLY, client_as("viewer"), qsp=1, qss=1).status_code == 403
    assert single.read(ONLY, client_as(None), qsp=1, qss=1).status_code == 401
    single.read(ONLY, qsp=3, qss=1)
    undo = f"{single.core_url(ONLY)}/readings/{single.read(ONLY, qsp=5, qss=2).json()['id']}/undo"
    assert client_as("pathologist", "other").post(undo).status_code == 403
    single.client.post(undo)
    assert (single.cores[ONLY]["final"]["qsp"], len(single.cores[ONLY]["readings"])) == (3, 2)


def test_the_sample_is_read_blind_and_second_readings_give_agreement(pathologist, client_as, run_jobs):
    files = {f"{i}.png": encoded(np.roll(spot(92).field.rgb, i, 0), compress_level=1) for i in range(10)}
    array = Array(pathologist, files, sample_percent=30)
    run_jobs()
    sample = [core["name"] for core in array.get("/queue") if core["blind"]]
    assert len(sample) == 3
    assert [array.cores[name]["machine"] for name in sample] == [None] * 3
    assert "posterior" not in pathologist.get(f"/tma/cores/{array.cores[sample[0]]['id']}").text
    assert pathologist.get(f"{array.core_url(sample[0])}/results").status_code == 409

    def outlines_shown():
        tile = pathologist.get(
            f"/api/v1/slides/{array.cores[sample[0]]['slide_id']}/overlays/positivity/0/0/0.png"
        )
        return Image.open(io.BytesIO(tile.content)).convert("RGBA").getbbox() is not None

    assert not outlines_shown()
    first, second = (array.read(name, qsp=5, qss=3).json() for name in sample[:2])
    assert outlines_shown()
    assert (first["picked"], first["chance"], second["saw_suggestion"]) == ("random sample", 0.3, False)
    array.exported()
    assert array.read(sample[2], qsp=1, qss=1).json()["saw_suggestion"]

    assert {core["name"] for core in array.get("/queue?second=true")} == set(sample)
    array.read(sample[0], qsp=5, qss=3, second=True)
    array.read(sample[0], client_as("pathologist", "other"), qsp=3, qss=3, second=True)
    blind, _, intra, inter = array.get("/agreement")
    assert [(each["pairs"], each["qsp"]["error"]) for each in (blind, intra, inter)] == [
        (2, 1),
        (1, 0),
        (1, 2),
    ]
    assert (array.exported()[sample[0]]["final_qsp"], array.exported()[sample[0]]["readers_disagree"]) == (
        "5",
        "1",
    )


def test_a_folder_is_mapped_by_file_names_that_are_never_shown_and_a_bad_file_fails_alone(
    pathologist, run_jobs
):
    files = {"f/Doe 2.png": spot_file(0), "f/Doe 10.png": spot_file(92), "f/Doe 11.png": b"%PDF-1.4"}
    array = Array(pathologist, files, mpp=None)
    run_jobs(may_fail=True)
    assert (array.get()["needs_scale"], array.get()["is_working"]) == (True, False)
    pathologist.put(f"{array.url}/scale", json={"mpp": MPP})
    run_jobs()
    assert "no image of that name" in array.preview("image,patient\nDoe 3,P1").json()["mismatch"]
    array.load_map("image,patient,tissue\nDOE 10.png,=P1,invasive\nDoe 2,=P1,invasive")
    rows = array.exported()
    assert [row["machine_qsp"] for row in rows.values()] == ["0", "6", ""]
    assert (rows["Spot 3"]["status"], "PDF" in rows["Spot 3"]["reason"]) == ("failed", True)
    assert not rows["Spot 1"]["patient"].startswith("=")
    assert "Doe" not in str(rows) + pathologist.get(f"/tma/{array.id}").text
    for queued in array.get("/queue"):
        array.read(queued["name"], accept=array.cores[queued["name"]]["result"]["id"])
    pathologist.put(f"{array.url}/rollup", json={"method": "maximum"})
    (patient,) = array.get("/patients")
    assert (patient["result"]["qsp"], patient["result"]["discordant"]) == (6, True)


def test_a_zip_is_a_folder_whose_spots_take_a_map_by_their_names(pathologist, run_jobs, library):
    files = {f"block/ER {name}.png": spot_file(n) for name, n in {"A-1": 0, "A-2": 92, "B-1": 50}.items()}
    files["__MACOSX/block/._ER A-1.png"] = b"litter"
    array = Array(pathologist, {"block.zip": zipped(files), "notes.txt": b"Stained on Monday"})
    run_jobs()
    array.load_map(",3,2,1\nC,P9,P8,P7\nB,P6,P5,P4\nA,P3,P2,P1")
    found = {name: (core["patient"], core["machine"]["qsp"]) for name, core in array.cores.items()}
    assert found == {"A-1": ("P1", 0), "A-2": ("P2", 6), "B-1": ("P4", 4)}
    assert not list((library.folder / "uploads").iterdir())


def zipped(files):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def test_zipped_spots_are_numbered_folder_by_folder(pathologist, library):
    files = {"first/2.png": b"one", "second/1.png": b"another"}
    array = Array(pathologist, {"blocks.zip": zipped(files)})
    with library.read() as db:
        sizes = [db.get(Core, core["id"]).slide.size for core in array.cores.values()]
    assert sizes == [3, 7]


@pytest.mark.parametrize(
    ("names", "cause"),
    [(["a.png", "b.png", "../c.png"], "outside"), ([f"{n}.png" for n in range(2501)], "2,500")],
)
def test_a_zip_with_a_stray_path_or_too_many_spots_is_refused_unopened(pathologist, library, names, cause):
    uploads = [upload(pathologist, "block.zip", zipped(dict.fromkeys(names, b"")))]
    refusal = pathologist.post("/api/v1/arrays", json={"uploads": uploads, "marker": "ER"})
    assert (refusal.status_code, cause in refusal.text) == (422, True)
    assert [path.name for path in (library.folder / "uploads").iterdir()] == uploads
    assert not list(library.files_folder.glob("slides/*"))


def test_blank_glass_says_why_it_has_no_grid_and_takes_one_by_hand(pathologist, run_jobs):
    array = Array(
        pathologist, {"glass.png": encoded(np.full((400, 400, 3), 240, np.uint8))}, whole_slide=True
    )
    run_jobs(may_fail=True)
    assert "blank glass" in pathologist.get(f"/tma/{array.id}").text
    assert array.save_grid([{"row": 1, "column": 1, "x": 200, "y": 200, "radius": 150}]).is_success
    run_jobs()
    assert (array.cores["A-1"]["status"], array.cores["A-1"]["final"]) == ("unscorable", None)


def test_a_binned_array_is_out_of_sight_until_restored_and_only_an_admin_erases_it(single, admin, library):
    client, core = single.client, single.cores[ONLY]
    client.delete(single.url)
    for path in (
        single.url,
        f"/api/v1/cores/{core['id']}",
        f"/api/v1/slides/{core['slide_id']}/thumbnail.jpg",
    ):
        assert client.get(path).status_code == 404
    assert "Restore" in client.get("/tma/bin").text
    client.post(f"{single.url}/restore")
    assert single.cores[ONLY] == core
    client.delete(single.url)
    assert client.post(f"{single.url}/erase").status_code == 403
    assert admin.post(f"{single.url}/erase").is_success
    assert not [path for path in library.folder.rglob("*") if path.suffix in (".png", ".npz", ".tif")]


def test_the_forms_change_and_clear_details_and_a_mistyped_patient_is_not_kept(single, pathologist, library):
    core = f"/tma/cores/{single.cores[ONLY]['id']}"
    for clone, patient in (("SP1", "<b>P1"), ("", "")):
        pathologist.post(f"/tma/{single.id}", data={"marker": "ki67", "antibody_clone": clone})
        page = pathologist.post(core, data={"patient": patient, "control": ""}, headers={"Referer": core})
        assert (single.get()["marker"], single.get()["antibody_clone"]) == ("Ki-67", clone)
        assert single.cores[ONLY]["patient"] == (patient or None)
        assert "<b>P1" not in page.text
    with library.read() as db:
        assert not db.scalars(select(Patient)).all()
