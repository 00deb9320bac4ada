import json

import pytest
from sqlalchemy import event

from acinus.sheets.read import read_rows
from acinus.slides.annotations import parse_annotations
from app.cases import removal
from app.cases.patients import patients_by_label
from tests.support.browser import account
from tests.support.tma import MAP, PERCENTS, Array, centre, slide_file

PAGES = ["", "/grid", "/map", "/tissue", "/review", "/review?second=1", "/agreement", "/patients", "/report"]


def test_a_slide_goes_from_upload_to_a_signed_off_table(array, pathologist):
    cores = array.cores
    assert [name for name, core in cores.items() if core["status"] == "missing"] == ["B-3"]
    for name, percent in PERCENTS.items():
        assert cores[name]["machine"]["percent"] == pytest.approx(percent, abs=6)
    array.load_map()
    assert {core["name"] for core in array.get("/queue")} >= {"B-1", "C-2"}
    assert "review queue" in pathologist.post(f"{array.url}/sign-off").text
    assert array.exported()["B-1"]["final_qsp"] == ""

    array.read("B-1", qsp=2, qss=1)
    array.read("C-2", unscorable_reason="folded")
    for queued in array.get("/queue"):
        array.read(queued["name"], accept=cores[queued["name"]]["result"]["id"])
    assert pathologist.post(f"{array.url}/sign-off").is_success

    rows = array.exported()
    assert (rows["B-3"]["status"], rows["B-3"]["patient"]) == ("missing", "P3")
    assert (rows["C-2"]["status"], rows["C-2"]["final_qsp"], rows["C-2"]["reason"]) == (
        "unscorable",
        "",
        "folded",
    )
    read = rows["B-1"]
    assert (read["final_qss"], read["reader_qss"], read["machine_qss"]) == ("1", "1", "3")
    assert (read["final_percent"], read["final_allred"], read["decided_by"]) == ("", "", "pathologist")
    assert (rows["A-3"]["final_asco_cap"], rows["C-1"]["final_asco_cap"]) == ("positive", "")
    patients = array.exported("patients")
    assert (patients["P1"]["qsp"], patients["P1"]["cores_used"]) == ("4", "A-3 B-2")
    assert (patients["P3"]["qsp"], patients["P3"]["note"]) == ("", "invasive tumour not confirmed")

    workbook = read_rows(pathologist.get(f"{array.url}/export/cores.xlsx").content)
    assert list(workbook[0].cells) == list(read)
    outlines = parse_annotations(pathologist.get(f"{array.url}/export/cores.geojson").content)
    assert (outlines[2].name, outlines[2].classification) == ("A-3 P1", "QSP 4")
    assert outlines[2].geometry.centroid.coords[0] == pytest.approx(centre("A-3"), abs=15)
    assert "Doe" not in json.dumps([rows, array.get()])

    triangle = {"type": "Polygon", "coordinates": [[[200, 200], [400, 200], [300, 400], [200, 200]]]}
    for refused in (
        array.read("A-3", qsp=1, qss=1),
        array.save_grid(array.positions().values()),
        pathologist.post(f"/api/v1/slides/{cores['A-1']['slide_id']}/regions", json={"geometry": triangle}),
    ):
        assert (refused.status_code, "signed off" in refused.text) == (409, True)
    pathologist.delete(f"{array.url}/sign-off")
    assert array.read("A-3", qsp=1, qss=1).is_success


def test_a_failed_control_holds_the_results_until_a_person_releases_them(array, pathologist):
    array.load_map(MAP.replace("negative control", "positive control"))
    held = array.exported()["A-3"]
    assert (held["status"], held["final_qsp"], held["machine_qsp"]) == ("held", "", "4")
    assert array.get("/patients")[0]["result"] is None
    assert "Results are held" in pathologist.get(f"/tma/{array.id}").text

    pathologist.post(f"{array.url}/release", json={"reason": "internal controls are positive"})
    assert array.exported()["A-3"]["final_qsp"] == "4"
    pathologist.patch(array.core_url("C-1"), json={"patient": "", "control": "negative"})
    assert array.get()["is_held"]


def test_a_map_is_stored_only_as_it_was_previewed(array):
    short = array.preview("P1\tP2\tP3\nP4\tP5\tP6").json()
    assert "2 rows and 3 columns" in short["mismatch"]
    assert array.preview("P1\tP2\tP3\nP4\tP5\tP6", confirm=short["digest"]).status_code == 422
    assert (
        array.preview(MAP, flip_left_right=True, confirm=array.preview(MAP).json()["digest"]).status_code
        == 409
    )
    assert not any(core["patient"] for core in array.cores.values())

    gappy = "\tP2\tP3\n\tP5\tP6\nP7\tP8\tP9"
    assert array.preview(gappy.replace("\tP2", "P1\tP2")).json()["better"]
    array.load_map(gappy, flip_top_bottom=True)
    assert [array.cores[name]["patient"] for name in ("A-1", "C-1", "C-2")] == ["P7", None, "P2"]


def test_editing_the_grid_rescores_only_what_moved_and_renumbering_takes_the_map_off(array, run_jobs):
    array.load_map()
    array.read("A-3", qsp=4, qss=3)
    before, grid = array.cores, array.positions()
    assert (
        "same core"
        in array.save_grid((grid | {"B-3": grid["B-2"] | {"id": None, "column": 3}}).values()).text
    )
    assert "has been read" in array.save_grid((grid | {"A-3": grid["A-3"] | {"missing": True}}).values()).text
    grid["B-2"]["radius"] *= 0.8
    grid["B-3"]["missing"] = False
    assert array.save_grid(grid.values()).is_success
    run_jobs()
    after = array.cores
    assert after["A-1"]["result"] == before["A-1"]["result"]
    assert after["B-2"]["result"]["score"]["nuclei"] < before["B-2"]["result"]["score"]["nuclei"]
    assert (after["B-3"]["status"], after["B-3"]["patient"]) == ("unscorable", "P3")

    assert array.save_grid(
        p | {"column": p["column"] - 1} for p in grid.values() if p["column"] > 1
    ).is_success
    assert array.cores["A-2"]["reader"]["qsp"] == 4
    assert not any(core["patient"] or core["control"] for core in array.cores.values())


@pytest.mark.parametrize("database", ["sqlite"])
def test_the_next_section_takes_over_the_layout_and_its_patients(array, pathologist, run_jobs):
    array.load_map()
    section = Array(pathologist, {"pr.jpg": slide_file(shift=60)}, whole_slide=True, marker="PR")
    run_jobs()
    assert pathologist.post(f"{section.url}/grid/reuse", json={"array_id": array.id}).is_success
    for name, core in section.cores.items():
        assert (core["patient"], core["control"], core["tissue"]) == (
            *map(array.cores[name].get, ("patient", "control")),
            None,
        )
        assert core["x"] == pytest.approx(centre(name)[0] + 60, abs=20)


def test_every_page_takes_the_same_few_queries_however_many_cores_there_are(array, pathologist, library):
    def queries():
        counts = []
        for path in [f"/tma/{array.id}{page}" for page in PAGES] + ["/tma", f"/tma/cores/{grid[0]['id']}"]:
            statements.clear()
            assert pathologist.get(path).status_code == 200
            counts.append(len(statements))
        return counts

    statements, grid = [], list(array.positions().values())
    event.listen(library.engine, "before_cursor_execute", lambda *arguments: statements.append(arguments[2]))
    array.load_map()
    array.read("B-1", qsp=2, qss=1)
    few = queries()
    extra = [
        {"row": r, "column": c, "x": 9, "y": 9, "radius": 99, "missing": True}
        for r in range(4, 20)
        for c in (1, 2, 3)
    ]
    array.save_grid(grid + extra)
    array.load_map(MAP + "".join(f"\nQ{row}\tR{row}\tS{row}" for row in range(16)))
    array.read("C-2", qsp=2, qss=1)
    assert all(later <= earlier <= 16 for earlier, later in zip(few, queries(), strict=True))


def test_an_erased_patient_leaves_a_position_and_nothing_else(array, library):
    array.load_map()
    array.read("A-3", qsp=4, qss=3)
    with library.write() as db:
        removal.erase_patient(
            db, patients_by_label(db, ["P1"])["P1"].id, typed_label="P1", by=account(db, "admin")
        )
    array.load_map()
    row = array.exported()["A-3"]
    assert (row["status"], row["patient"], row["machine_qsp"], row["reader_qsp"]) == ("erased", "", "", "")
    assert array.get()["counts"]["erased"] == 2
