import pytest
from sqlalchemy import update

from acinus.sheets.problems import SheetError
from app.cases.forms import Clinical
from app.cases.importing.drafts import LIFETIME
from app.cases.tables import SheetImport
from app.db import now
from app.jobs.housekeeping import remove_expired
from tests.support.cases import add_case, import_sheet, write_image, write_library_sheet
from tests.support.slides import upload

sqlite_only = pytest.mark.parametrize("database", ["sqlite"])


def readings_of(client, case):
    return client.get(f"/api/v1/cases/{case['id']}/readings").json()


def test_scored_rows_become_references_and_a_second_import_changes_nothing(
    library, tmp_path, run_jobs, listed, stored_files
):
    sheet = write_library_sheet(tmp_path, 2)
    assert import_sheet(library, sheet) == "Cases: 2 new, 0 updated, 0 unchanged."
    run_jobs()
    cases, files = listed(), stored_files()
    assert [(case["in_library"], case["age"]) for case in cases.values()] == [(True, 56), (True, 55)]
    assert len({case["patient"]["id"] for case in cases.values()}) == 2
    assert import_sheet(library, sheet) == "Cases: 0 new, 0 updated, 2 unchanged."
    assert (listed(), stored_files()) == (cases, files)


def test_one_bad_row_imports_nothing_and_every_cause_is_named(library, tmp_path, listed, stored_files):
    write_image(tmp_path / "good.png")
    write_image(tmp_path / "unscaled.png", seed=1)
    (tmp_path / "cut.png").write_bytes((tmp_path / "good.png").read_bytes()[:5000])
    (tmp_path / "report.png").write_bytes(b"%PDF-1.7\n")
    rows = ["A,GOOD.PNG,0.5", "B,cut.png,0.5", "C,report.png,0.5", "D,unscaled.png,", "E,gone.png,0.5", "F,,"]
    with pytest.raises(SheetError) as refusal:
        import_sheet(library, "\n".join(["case,image,mpp", *rows, "G,good.png,1"]), tmp_path)
    causes = ["truncated", "PDF", "no scale", "no file", "needs its image", "another scale"]
    assert [problem.row for problem in refusal.value.problems] == [3, 4, 5, 6, 7, 8]
    assert all(
        cause in problem.message for cause, problem in zip(causes, refusal.value.problems, strict=True)
    )
    assert not listed()
    assert not stored_files()


def test_an_id_that_shows_another_image_is_refused(library, tmp_path):
    add_case(library, tmp_path, "A", seed=0)
    with pytest.raises(SheetError, match="shows another image"):
        add_case(library, tmp_path, "a", seed=1)


def test_a_later_sheet_corrects_its_own_scores_and_blanks_erase_nothing(library, tmp_path, listed, viewer):
    add_case(library, tmp_path, gleason="3+3", clefts=1, age=60, Site="Apex")
    assert "earlier readings are kept" in import_sheet(library, "case,gleason,age,psa\nA,3+4,,5", tmp_path)
    case = listed()["A"]
    assert (case["age"], case["psa"], case["other_data"]) == (60, 5, {"Site": "Apex"})
    first, second = readings_of(viewer, case)
    assert (first["gleason"], second["gleason"], second["scores"]["clefts"]) == ("3+3", "3+4", 1)
    assert case["reference_reading_id"] == second["id"]


def test_a_sheet_never_overrules_a_sign_off_by_a_person(library, tmp_path, listed, pathologist):
    case_id = add_case(library, tmp_path, gleason="3+3")
    reading = pathologist.post(f"/api/v1/cases/{case_id}/readings", json={"gleason": "4+4"}).json()
    pathologist.put(f"/api/v1/cases/{case_id}/sign-off", json={"reading_id": reading["id"]})
    assert "1 unchanged" in import_sheet(library, "case,gleason\nA,3+3", tmp_path)
    import_sheet(library, "case,gleason\nA,5+5", tmp_path)
    assert (listed()["A"]["shown_reading"]["gleason"], listed()["A"]["readers_disagree"]) == ("4+4", True)


@pytest.mark.parametrize("kind", ["csv", "xlsx"])
def test_an_export_imports_again_unchanged(library, tmp_path, pathologist, kind):
    add_case(library, tmp_path, "007", gleason="4+3", clefts="N/A", psa=1.234, stage="=1+1", **{"@own": "-x"})
    case_id = add_case(library, tmp_path, "B", seed=1, patient="+P")
    findings = {"gleason": "7", "cribriform_or_intraductal": False, "note": "a;=b\nc"}
    pathologist.post(f"/api/v1/cases/{case_id}/readings", json=findings).raise_for_status()
    add_case(library, tmp_path, "C", seed=2)
    exported = pathologist.get("/api/v1/cases/export", params={"format": kind}).content
    assert import_sheet(library, exported, tmp_path) == "Cases: 0 new, 0 updated, 3 unchanged."
    assert b"case-0" not in exported


def test_the_browser_previews_a_sheet_until_it_can_be_imported_whole(
    tmp_path, pathologist, client_as, run_jobs, listed, stored_files
):
    sheet = write_library_sheet(tmp_path, 2)
    write_image(tmp_path / "spare.png", seed=9)

    def send(*names):
        return [upload(pathologist, f"folder/{name}", (tmp_path / name).read_bytes()) for name in names]

    body = {"uploads": send("0.png", "spare.png", sheet.name)}  # a folder that holds its sheet
    draft = pathologist.post("/api/v1/cases/imports", json=body).json()
    address = f"/api/v1/cases/imports/{draft['id']}"
    assert (draft["state"], draft["columns"]["age"]) == ("checking", "age")
    assert client_as("pathologist", "another").get(address).status_code == 404
    run_jobs()
    assert [(each["row"], each["column"]) for each in pathologist.get(address).json()["problems"]] == [
        (3, "image")
    ]
    assert "has not been uploaded" in pathologist.get(address.removeprefix("/api/v1")).text
    assert pathologist.post(f"{address}/confirm").status_code == 422
    assert not listed()

    pathologist.patch(
        address, json={"sheet": send(sheet.name)[0], "uploads": send("1.png", sheet.name)}
    ).raise_for_status()
    run_jobs()
    for _ in range(2):
        assert pathologist.post(f"{address}/confirm").json()["state"] == "analysing"
    run_jobs()
    assert pathologist.get(address).json()["state"] == "done"
    assert list(listed(show="library")) == ["C1", "C0"]
    assert len([name for name in stored_files() if name.startswith("slides/")]) == 2


@sqlite_only
def test_the_commands_move_cases_to_a_new_library(acinus, library, settings, tmp_path, run_jobs):
    import_sheet(library, write_library_sheet(tmp_path, 2))
    run_jobs()
    acinus("export", "out/cases.csv", "--images", settings=settings)
    assert "2 new" in acinus("import", "out/cases.csv", "--data", "new").stdout
    acinus("export", "again.csv", "--data", "new")
    before, after = ((tmp_path / name).read_text().splitlines() for name in ("out/cases.csv", "again.csv"))
    assert [line.split(",")[4:] for line in after] == [line.split(",")[4:] for line in before]


def test_an_import_that_nobody_confirms_expires_by_itself(library, tmp_path, pathologist, stored_files):
    write_image(tmp_path / "a.png")
    body = {
        "text": "case,image\nA,a.png",
        "uploads": [upload(pathologist, "a.png", (tmp_path / "a.png").read_bytes())],
    }
    address = f"/api/v1/cases/imports/{pathologist.post('/api/v1/cases/imports', json=body).json()['id']}"
    remove_expired(library)
    assert pathologist.get(address).is_success
    with library.write() as db:
        db.execute(update(SheetImport).values(created_at=now() - LIFETIME))
    remove_expired(library)
    assert (pathologist.get(address).status_code, stored_files()) == (404, set())


@sqlite_only
def test_the_limit_of_an_import_counts_only_rows_that_change(library, tmp_path, pathologist, monkeypatch):
    import_sheet(library, write_library_sheet(tmp_path, 2))
    monkeypatch.setattr("app.cases.importing.drafts.MOST_CHANGED", 1)
    for rows, state in (("C0,55\nC1,70", "ready"), ("C0,70\nC1,70", "refused")):
        assert (
            pathologist.post("/api/v1/cases/imports", json={"text": f"case,age\n{rows}"}).json()["state"]
            == state
        )


def test_a_limit_is_known_whatever_space_surrounds_it():
    assert Clinical(psa=" <=\n0.1\n").model_dump(include={"psa", "psa_bound"}) == {
        "psa": 0.1,
        "psa_bound": "≤",
    }


def test_a_psa_that_is_only_a_limit_stays_one(library, tmp_path, pathologist, listed):
    for seed, (label, psa) in enumerate({"Low": "< 0,1", "High": ">=100 ng/mL", "Plain": "4"}.items()):
        add_case(library, tmp_path, label, seed=seed, psa=psa)
    assert "&lt;0.1 ng/mL" in pathologist.get("/cases/1").text
    assert (list(listed(psa_max=0.1)), list(listed(psa_min=0.1))) == (["Low"], ["Plain", "High"])
    assert list(listed(psa_max=500)) == ["Plain", "Low"]
    assert "3 unchanged" in import_sheet(library, pathologist.get("/api/v1/cases/export").content, tmp_path)
    import_sheet(library, "case,psa\nLow,0.1", tmp_path)
    pathologist.post("/cases/3/edit", data={"label": "Plain", "patient": "P", "version": 1, "psa": ">50"})
    found = [(case["psa_bound"], case["psa"]) for case in listed().values()]
    assert found == [(">", 50), ("≥", 100), (None, 0.1)]


def test_a_form_may_name_thousands_of_uploads(pathologist):
    form = {"text": "case,image\nA,a.png", "uploads": [f"{number:032x}" for number in range(3000)]}
    refusal = pathologist.post("/cases/imports", data=form)
    assert refusal.status_code == 404
    assert "upload" in refusal.text
