"""What is shown and kept while the machine has no score for a core, or is making another."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import shapely
from sqlalchemy import select, text

from app.db import now
from app.slides import analyses
from app.tma import scoring
from app.tma.access import find_array
from app.tma.tables import Core, CoreState
from tests.support.processes import wait_until
from tests.support.slide_files import encoded
from tests.support.tma import Array, spot, spot_file


@pytest.fixture
def pair(pathologist, run_jobs):
    """One patient's unstained core, called invasive, and stained one, not yet called."""
    array = Array(pathologist, {"a.png": spot_file(0), "b.png": spot_file(92)})
    run_jobs()
    array.load_map("image,patient,tissue\na,P1,invasive\nb,P1,")
    array.read("Spot 1", qsp=0, qss=0)
    return array


def draw_roi(array, name, *box):
    url = f"/api/v1/slides/{array.cores[name]['slide_id']}/regions"
    assert array.client.post(url, json={"geometry": shapely.box(*box).__geo_interface__}).is_success


def rescore(library):
    with library.write() as db:
        assert scoring.rescore_marker(db, "ER")


def test_a_core_s_page_links_to_its_neighbours(pair):
    first, second = (f"/tma/cores/{core['id']}" for core in pair.cores.values())
    assert f'href="{second}" data-key="."' in pair.client.get(first).text
    assert f'href="{first}" data-key=","' in pair.client.get(second).text


def test_a_core_scored_by_eye_is_not_pooled_by_the_few_nuclei_that_the_machine_found(pair):
    truth = spot(92).truth.nuclei
    x, y = truth.xy[truth.positive][len(truth) // 5].tolist()
    draw_roi(pair, "Spot 2", x - 20, y - 20, x + 20, y + 20)
    core = pair.cores["Spot 2"]
    assert (core["status"], core["result"]["score"]["nuclei"] > 0) == ("unscorable", True)
    pair.read("Spot 2", qsp=6, qss=3, percent=90)
    result = pair.get("/patients")[0]["result"]
    assert (result["qsp"], result["percent"], result["category"]) == (None, None, None)
    assert pair.get("/patients")[0]["note"] == "left open: no count of nuclei for Spot 2"


def test_a_patient_waits_for_a_core_that_is_invasive_by_its_roi_and_is_being_scored_again(pair, library):
    draw_roi(pair, "Spot 2", 0, 0, 380, 380)
    rescore(library)
    (patient,) = pair.get("/patients")
    assert (patient["result"], patient["note"]) == (None, "a core is still to be read")


def test_the_blind_sample_stays_hidden_while_it_is_scored_again(pathologist, run_jobs, library):
    files = {f"{i}.png": encoded(np.roll(spot(92).field.rgb, i, 0), compress_level=1) for i in range(10)}
    array = Array(pathologist, files, sample_percent=30)
    run_jobs()
    url = array.core_url(next(core["name"] for core in array.get("/queue") if core["blind"]))
    rescore(library)
    assert [pathologist.get(f"{url}/{part}").status_code for part in ("results", "nuclei.geojson")] == [
        409
    ] * 2


@pytest.mark.parametrize("database", ["postgresql"])
def test_a_new_model_waits_for_a_sign_off_and_then_leaves_the_array_alone(pair, library):
    def rescore_all():
        with library.write() as db:
            return scoring.rescore_marker(db, "ER")

    def is_blocked():
        with library.read() as db:
            return db.scalar(text("SELECT count(*) FROM pg_locks WHERE NOT granted"))

    with ThreadPoolExecutor(1) as pool, library.write() as db:
        find_array(pair.id, db).signed_off_at = now()
        rescored = pool.submit(rescore_all)
        wait_until(lambda: rescored.done() or is_blocked())
    assert (rescored.result(), pair.get()["is_working"]) == (0, False)


def test_a_job_that_ends_after_the_sign_off_changes_no_result(pathologist, run_jobs, library, monkeypatch):
    array = Array(pathologist, {"a.png": spot_file(92)})
    run_jobs()
    signed = array.cores["Spot 1"]["result"]["id"]
    array.read("Spot 1", accept=signed)
    with library.write() as db:  # as when a core was queued twice, and the first job has ended
        core = db.scalars(select(Core)).one()
        scoring.request(db, [core])
        core.state = CoreState.MEASURED
    load_nuclei = analyses.load_nuclei

    def sign_off_meanwhile(*arguments):
        assert pathologist.post(f"{array.url}/sign-off").is_success
        return load_nuclei(*arguments)

    monkeypatch.setattr(analyses, "load_nuclei", sign_off_meanwhile)
    run_jobs()
    core = array.cores["Spot 1"]
    assert (core["result"]["id"], "accepted" in core["decided_by"]) == (signed, True)


def test_a_patient_whose_result_a_bare_qsp_leaves_open_says_so(pair):
    pair.read("Spot 1", qsp=2, qss=1)
    (patient,) = pair.get("/patients")
    assert (patient["result"]["category"], patient["note"]) == (None, "left open: no percentage for Spot 1")
