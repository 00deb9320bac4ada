import io
import zipfile

import numpy as np
import pytest
from PIL import Image
from sqlalchemy import select

from acinus.infrared.cell_types import CellType, paint
from acinus.synthetic.infrared import cube_of
from acinus.tissue.result import Tissue
from app.cases import removal
from app.cases.tables import Case
from app.infrared import tasks
from app.jobs.running import LeaseLost, Running
from app.jobs.tables import Job
from app.slides import analyses
from app.slides.tables import Analysis
from app.storage.tables import StoredFile
from tests.support.browser import account
from tests.support.infrared import case_with_next_section, squares_of, write_envi
from tests.support.slides import upload

LEGEND = {kind.colour: kind.word for kind in (CellType.EMPTY, CellType.EPITHELIUM, CellType.STROMA)}
on_sqlite = pytest.mark.parametrize("database", ["sqlite"])


@pytest.fixture
def case(library):
    return case_with_next_section(library)


@pytest.fixture
def url(case):
    return f"/api/v1/cases/{case[0]}/infrared"


def png(pixels):
    Image.fromarray(pixels).save(buffer := io.BytesIO(), "PNG")
    return buffer.getvalue()


def attach(client, url, files, **fields):
    uploads = [upload(client, name, content) for name, content in files.items()]
    return client.post(url, json={"uploads": uploads, **fields})


def envi_files(folder, section):
    cube = cube_of(section, seed=0)
    write_envi(folder, cube.absorbance, cube.wavenumbers, name="Jane Doe", extra="description = {Jane Doe}")
    return {path.name: path.read_bytes() for path in folder.glob("Jane*")}


def stored_analysis(library, case_id):
    with library.read() as db:
        assert not db.scalar(select(Analysis).where(analyses.is_stale()))
        return analyses.load(library, db.get(Case, case_id).analysis)


def infrared_files(library):
    with library.read() as db:
        rows = set(db.scalars(select(StoredFile.name).where(StoredFile.name.startswith("infrared/"))))
    on_disk = list(library.folder.glob("files/infrared/*/*"))
    assert len(rows) == len(on_disk)
    return on_disk


def test_accepted_colour_map_gives_the_case_its_epithelium_until_withdrawn(
    library, case, url, pathologist, run_jobs
):
    case_id, section = case
    assert attach(pathologist, url, {"map.PNG": png(paint(section.types))}).status_code == 202
    run_jobs()
    assert pathologist.get(url).json()["needs"] == "pixel size"
    assert pathologist.patch(url, json={"pixel_um": "6,25"}).json()["needs"] == "legend"
    # With the two swapped, the result can only have come from the map.
    swapped = LEGEND | {CellType.EPITHELIUM.colour: "stroma", CellType.STROMA.colour: "epithelium"}
    assert pathologist.patch(url, json={"legend": swapped}).json()["needs"] is None
    run_jobs()
    fit = pathologist.get(url).json()["fit"]
    assert fit["good"]
    middle = [len(section.types) / 2] * 2 + [1]
    np.testing.assert_allclose(np.array(fit["matrix"]) @ middle, section.matrix @ middle, atol=8)
    assert Image.open(io.BytesIO(pathologist.get(f"{url}/overlay.png").content)).size == (520, 520)
    before = stored_analysis(library, case_id)
    assert "infrared" not in before.model

    assert pathologist.put(f"{url}/acceptance", json={"fit_id": fit["id"] + 1}).status_code == 409
    assert pathologist.put(f"{url}/acceptance", json={"fit_id": fit["id"]}).status_code == 200
    assert pathologist.patch(url, json={"pixel_um": 5}).status_code == 409
    run_jobs()
    after = stored_analysis(library, case_id)
    assert after.model.endswith(f"+infrared-{fit['id']}")
    assert np.mean(after.tissue[before.tissue == Tissue.STROMA] == Tissue.EPITHELIUM) > 0.6

    assert pathologist.delete(f"{url}/acceptance").status_code == 204
    run_jobs()
    assert (stored_analysis(library, case_id).tissue == before.tissue).all()


def test_cube_is_labelled_trained_on_registered_and_erased(library, case, url, admin, run_jobs, tmp_path):
    case_id, section = case
    attach(admin, url, envi_files(tmp_path, section), pixel_um=6.25)
    run_jobs()
    assert admin.get(url).json()["needs"] == "classifier"
    assert not any(b"Jane" in path.read_bytes() for path in infrared_files(library))
    assert "Epithelium has 0" in admin.post("/api/v1/admin/infrared/training").json()["detail"]

    for kind in (CellType.EPITHELIUM, CellType.STROMA):
        for points in squares_of(section, kind):
            assert (
                admin.post(f"{url}/regions", json={"cell_type": kind.word, "points": points}).status_code
                == 201
            )
    assert admin.post("/api/v1/admin/infrared/training").status_code == 202
    run_jobs()
    assert "epithelium 100%, stroma 100%" in admin.get("/admin/infrared").text
    fit = admin.get(url).json()["fit"]
    assert (fit["good"], fit["cell_types"]) == (True, ["epithelium", "stroma"])
    assert "Accept and use this map" in admin.get(url.removeprefix("/api/v1")).text

    with library.write() as db:
        removal.move_to_bin(db, db.get(Case, case_id), by=account(db, "admin"))
    assert admin.get(f"{url}/picture.png").status_code == 404
    with library.write() as db:
        removal.erase_binned(db, case_id, by=account(db, "admin"))
    assert infrared_files(library) == []


@on_sqlite
def test_classifier_from_muddled_labels_is_not_put_to_use(case, url, admin, run_jobs, tmp_path):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in envi_files(tmp_path, case[1]).items():
            archive.writestr(f"scans/{name}", content)
    attach(admin, url, {"cube.zip": buffer.getvalue()}, pixel_um=6.25)
    run_jobs()
    for number, points in enumerate(squares_of(case[1], CellType.STROMA, count=12)):
        admin.post(
            f"{url}/regions", json={"cell_type": ["stroma", "epithelium"][number % 2], "points": points}
        )
    outside = {"cell_type": "stroma", "points": [[-9, -9], [-1, -9], [-1, -1]]}
    assert "at least one pixel" in admin.post(f"{url}/regions", json=outside).json()["detail"]
    admin.post("/api/v1/admin/infrared/training")
    run_jobs()
    assert admin.get(url).json()["needs"] == "classifier"
    assert "Not put to use" in admin.get("/admin/infrared").text


@on_sqlite
def test_poor_fit_is_used_only_on_a_further_confirmation(case, url, pathologist, run_jobs):
    chessboard = np.kron(np.indices((8, 8)).sum(axis=0) % 3, np.ones((6, 6), int))
    attach(pathologist, url, {"map.png": png(paint(chessboard))}, pixel_um=6.25)
    pathologist.patch(url, json={"legend": LEGEND})
    run_jobs()
    fit = pathologist.get(url).json()["fit"]
    assert not fit["good"]
    assert "poor" in pathologist.put(f"{url}/acceptance", json={"fit_id": fit["id"]}).json()["detail"]
    confirmed = pathologist.put(f"{url}/acceptance", json={"fit_id": fit["id"], "despite_poor_fit": True})
    assert confirmed.json()["fit"]["accepted_at"]


@on_sqlite
def test_unreadable_files_say_why_and_can_be_replaced(library, case, url, pathologist, run_jobs):
    for name, cause in [
        ("Doe.hdr", "data file is missing"),
        ("Doe.png", "damaged"),
        ("Doe.pdf", "no FT-IR cube"),
    ]:
        assert attach(pathologist, url, {name: b"%PDF-1.7"}).status_code == 202
        run_jobs(may_fail=True)
        page = pathologist.get(url.removeprefix("/api/v1")).text
        assert cause in page
        assert "Doe." not in page
    assert pathologist.delete(url).status_code == 204
    assert infrared_files(library) == []


@on_sqlite
def test_only_the_right_roles_reach_the_routes(url, client_as):
    viewer, pathologist = client_as("viewer"), client_as("pathologist")
    assert client_as(None).get(url).status_code == 401
    assert viewer.post(url, json={}).status_code == 403
    assert pathologist.post("/api/v1/admin/infrared/training").status_code == 403
    assert viewer.get(url).status_code == viewer.get("/api/v1/cases/999/infrared").status_code == 404


@on_sqlite
def test_job_that_has_lost_its_lease_leaves_no_file_behind(library, case, url, pathologist):
    attached = attach(pathologist, url, {"map.png": png(paint(case[1].types))}).json()
    before = infrared_files(library)
    with library.read() as db:
        job = db.get(Job, attached["job_id"])
    with pytest.raises(LeaseLost):
        tasks.read(Running(library, Job(id=job.id, lease="lost")), **job.arguments)
    assert infrared_files(library) == before


@on_sqlite
def test_a_map_moved_by_hand_goes_where_it_is_put_and_needs_a_second_look(
    library, case, url, pathologist, run_jobs
):
    attach(pathologist, url, {"map.png": png(paint(case[1].types))}, pixel_um=6.25)
    run_jobs()
    pathologist.patch(url, json={"legend": LEGEND})
    run_jobs()
    found = pathologist.get(url).json()["fit"]
    move = {"fit_id": found["id"], "right_um": 10, "degrees": 90}
    moved = pathologist.post(f"{url}/moves", json=move).json()["fit"]
    (x, y), after = (np.array(fit["matrix"]) @ [3, 5, 1] for fit in (found, moved))
    side = pathologist.get(url.removesuffix("/infrared")).json()["slide"]["width"]
    assert after == pytest.approx([side - y + 20, x])
    assert pathologist.put(f"{url}/acceptance", json={"fit_id": found["id"]}).status_code == 409
    assert "by hand" in pathologist.put(f"{url}/acceptance", json={"fit_id": moved["id"]}).text
    pathologist.put(
        f"{url}/acceptance", json={"fit_id": moved["id"], "despite_poor_fit": True}
    ).raise_for_status()
    assert pathologist.post(f"{url}/moves", json=move | {"fit_id": moved["id"]}).status_code == 409
    assert len(infrared_files(library)) == 2
