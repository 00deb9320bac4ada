from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import event, update

from app.cases import listing
from app.db import all_tables
from app.slides.tables import Analysis
from tests.support.cases import add_case, write_image
from tests.support.matching import add_references
from tests.support.slides import upload

sqlite_only = pytest.mark.parametrize("database", ["sqlite"])


@pytest.fixture
def image(tmp_path):
    write_image(tmp_path / "image.png")
    return (tmp_path / "image.png").read_bytes()


def drop(client, content, **options):
    body = {"uploads": [upload(client, "Doe, Jane.png", content)], **options}
    (added,) = client.post("/api/v1/cases", json=body).raise_for_status().json()
    return f"/api/v1/cases/{added['case']['id']}", added["known"]


def test_an_image_without_a_scale_waits_for_one_and_is_recognised_again(pathologist, run_jobs, image):
    case, _ = drop(pathologist, image)
    run_jobs()
    state = pathologist.get(case).json()
    assert state["state"] == "needs_scale"
    assert "Doe" not in str(state)
    pathologist.put(f"/api/v1/slides/{state['slide']['id']}/scale", json={"objective": 20})
    run_jobs()
    state = pathologist.get(case).json()
    assert (state["state"], state["analysis"]["mpp"]) == ("analysed", 0.5)
    assert drop(pathologist, image) == (case, True)


@sqlite_only
def test_several_images_get_one_scale_and_one_that_has_its_own_keeps_it(
    pathologist, run_jobs, tmp_path, listed
):
    for seed in range(3):
        write_image(tmp_path / "image.png", seed=seed)
        drop(pathologist, (tmp_path / "image.png").read_bytes())
    run_jobs()
    assert "3 of these images need a scale" in pathologist.get("/cases").text
    pathologist.put("/api/v1/slides/3/scale", json={"mpp": 0.25})
    pathologist.post("/slides/scale", data={"mpp": "0,5", "slide": [1, 3]})
    found = [(case["slide"]["mpp"], case["state"]) for case in listed().values()]
    assert found == [(0.25, "waiting"), (None, "needs_scale"), (0.5, "waiting")]


@sqlite_only
def test_bad_images_fail_with_their_cause_and_leave_no_file(pathologist, run_jobs, image, stored_files):
    for content, cause in ((image[:5000], "truncated"), (b"%PDF-1.7\n", "PDF")):
        case, _ = drop(pathologist, content, mpp=0.5)
        run_jobs(may_fail=True)
        assert cause in pathologist.get(case).json()["failure"]
        assert cause in pathologist.get(case.removeprefix("/api/v1")).text
    assert not stored_files()
    case, _ = drop(pathologist, image, mpp=4)
    run_jobs(may_fail=True)
    assert "limit is 1.5" in pathologist.get(case).json()["failure"]


@sqlite_only
def test_a_new_analysis_replaces_the_old_and_the_case_stays_a_reference(
    library, tmp_path, admin, run_jobs, stored_files
):
    case = f"/api/v1/cases/{add_case(library, tmp_path, gleason='3+3')}"
    run_jobs()
    assert admin.post(f"{case}/analysis", json={"classical": True}).json()["in_library"]
    run_jobs()
    with library.write() as db:
        db.execute(update(Analysis).values(model="an earlier one"))
    admin.post("/api/v1/admin/analyses/reanalyse").raise_for_status()
    run_jobs()
    assert admin.get(case).json()["analysis"]["model"].startswith("classical")
    assert len(stored_files()) == 2


def test_of_two_editors_only_one_saves(library, tmp_path, client_as, listed):
    case = f"/api/v1/cases/{add_case(library, tmp_path)}"
    editors = [client_as("pathologist", name) for name in ("one", "two")]

    def edit(age):
        return (
            editors[age].put(case, json={"label": "A", "patient": "P", "version": 1, "age": age}).status_code
        )

    with ThreadPoolExecutor(2) as pool:
        statuses = list(pool.map(edit, (0, 1)))
    assert sorted(statuses) == [200, 409]
    assert listed()["A"]["age"] == statuses.index(200)


@sqlite_only
def test_the_form_saves_the_laboratorys_own_fields_as_text(library, tmp_path, pathologist, listed):
    page = f"/cases/{add_case(library, tmp_path)}/edit"
    form = {"label": "<b>A", "patient": "P", "version": 1, "psa": "4,5", "age": ""}
    for name in ("Gleason score", "Date of birth", "", "x" * 101):
        assert pathologist.post(page, data=form | {"field_name": name, "field_value": "1"}).status_code == 422
    shown = pathologist.post(
        page, data=form | {"field_name": ["<i>", "gone"], "field_value": ["<u>", ""]}
    ).text
    assert not any(tag in shown for tag in ("<b>", "<i>", "<u>"))
    assert (listed()["<b>A"]["psa"], listed()["<b>A"]["other_data"]) == (4.5, {"<i>": "<u>"})


def test_the_bin_hides_a_case_and_its_picture_until_it_is_restored(library, tmp_path, pathologist, listed):
    case = f"/api/v1/cases/{add_case(library, tmp_path)}"
    slide = f"/api/v1/slides/{listed()['A']['slide']['id']}"
    pathologist.delete(case)
    assert [pathologist.get(path).status_code for path in (case, slide)] == [404, 404]
    assert (list(listed()), list(listed(show="bin"))) == ([], ["A"])
    assert "Restore" in pathologist.get("/cases?show=bin").text
    pathologist.post(f"{case}/restore")
    assert list(listed()) == ["A"]


def test_erasing_a_patient_leaves_nothing_of_them(library, tmp_path, admin, run_jobs, listed, stored_files):
    add_case(library, tmp_path, "kept", seed=1)
    run_jobs()
    kept = stored_files()
    add_case(
        library, tmp_path, "secret-case", patient="secret-patient", gleason="7", outcome="secret-outcome"
    )
    run_jobs()
    draft = admin.post("/api/v1/cases/imports", json={"text": "case,age\nsecret-case,70"}).json()
    assert "secret-case" in admin.get("/admin/patients?label=secret-patient").text
    (patient,) = admin.get("/api/v1/admin/patients", params={"label": "SECRET-PATIENT"}).json()
    erase = f"/api/v1/admin/patients/{patient['id']}/erase"
    assert admin.post(erase, json={"label": "another"}).status_code == 422
    assert admin.post(erase, json={"label": "secret-patient"}).json() == {"shared_slides": 0}
    assert (list(listed()), stored_files()) == (["kept"], kept)
    assert admin.get(f"/api/v1/cases/imports/{draft['id']}").status_code == 404
    with library.read() as db:
        assert not any(
            "secret-" in str(db.execute(table.select()).all()) for table in all_tables().sorted_tables
        )
    assert not any(b"secret-" in file.read_bytes() for file in library.folder.glob("acinus.sqlite*"))


def test_an_id_goes_with_the_last_case_that_has_it(library, tmp_path, admin):
    def known(label):
        return bool(admin.get("/api/v1/admin/patients", params={"label": label}).json())

    case = add_case(library, tmp_path, "A", patient="mistyped")
    admin.put(f"/api/v1/cases/{case}", json={"label": "A", "patient": "P", "version": 1}).raise_for_status()
    assert not known("mistyped")
    for erased, stays in ((add_case(library, tmp_path, "B", seed=1, patient="P"), True), (case, False)):
        admin.delete(f"/api/v1/cases/{erased}")
        admin.delete(f"/api/v1/admin/cases/{erased}").raise_for_status()
        assert known("P") is stays


def test_a_case_that_takes_a_renamed_ones_id_is_another_patient(library, tmp_path, admin, listed):
    edit = {"label": "B", "patient": "Patient of A", "version": 1}
    admin.put(f"/api/v1/cases/{add_case(library, tmp_path, 'A')}", json=edit).raise_for_status()
    add_case(library, tmp_path, "A", seed=1)
    assert [case["patient"]["label"] for case in listed().values()] == ["Patient of A", "Patient of B"]


def test_cases_are_found_by_words_diagnosis_and_clinical_data(library, tmp_path, listed):
    diagnosis = {"percent_pattern_4": "30%", "cribriform": "yes", "variant": "Foamy gland"}
    add_case(library, tmp_path, "A", patient="P1", gleason="3+4", stage="pT3a", age=61, **diagnosis)
    add_case(
        library, tmp_path, "B", seed=1, patient="p1", gleason="4+3", Site="Épinal 5%", outcome="No recurrence"
    )
    add_case(library, tmp_path, "C", seed=2, gleason="benign", benign_mimic="Adenosis", psa=9, signed_off=0)
    searches = [
        ({"q": "p1"}, "BA"),
        ({"q": "foamy PT3"}, "A"),
        ({"q": "épinal"}, "B"),
        ({"q": "%"}, "B"),
        ({"gleason": "7"}, "BA"),
        ({"gleason": "4+3"}, "B"),
        ({"gleason": "Benign", "benign_mimic": "adeno"}, "C"),
        ({"pattern_4_min": 30, "cribriform_or_intraductal": True, "variant": "FOAMY"}, "A"),
        ({"pattern_4_max": 29}, ""),
        ({"stage": "pt3", "age_max": 61}, "A"),
        ({"outcome": "recurrence"}, ""),
        ({"psa_min": "8,5"}, "C"),
        ({"show": "unsigned"}, "C"),
        ({"patient": "P1", "age_min": ""}, "BA"),
    ]
    assert [(filters, "".join(listed(**filters))) for filters, _ in searches] == searches


def test_pages_cover_every_case_once_with_a_fixed_number_of_queries(library, pathologist, listed):
    statements = []

    def queries(path):
        statements.clear()
        pathologist.get(path).raise_for_status()
        return len(statements)

    (first,) = add_references(library, 1)
    paths = ["/cases", "/api/v1/cases", f"/cases/{first}"]
    queries("/cases")  # the first request also notes that the session is in use
    event.listen(library.engine, "before_cursor_execute", lambda *sent: statements.append(sent[2]))
    few = list(map(queries, paths))
    add_references(library, listing.PAGE_SIZE + 4)
    assert list(map(queries, paths)) == few
    assert len(listed() | listed(page=2)) == listing.PAGE_SIZE + 5
    assert pathologist.get("/api/v1/cases?page=9").json()["total"] == listing.PAGE_SIZE + 5
