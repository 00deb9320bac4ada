import numpy as np
import pytest
from PIL import Image

from acinus.synthetic.prostate import prostate_field
from tests.support.cases import add_case, import_sheet

pytestmark = pytest.mark.parametrize("database", ["sqlite"])


def add_slide(library, folder, rgb, *, mpp, **cells):
    Image.fromarray(rgb).save(folder / "slide.png", compress_level=1)
    row = {"case": "S", "image": "slide.png", "mpp": str(mpp)} | cells
    import_sheet(library, ",".join(row) + "\n" + ",".join(row.values()), folder)
    return "/api/v1/cases/1"


def test_a_region_has_the_patient_but_never_the_grade(library, tmp_path, pathologist, run_jobs, listed):
    regions = f"/api/v1/cases/{add_case(library, tmp_path, patient='P', gleason='4+5', age=70)}/regions"
    box = {"x": 50, "y": -20, "width": 500, "height": 150}
    for _ in range(2):
        pathologist.post(regions, json=box).raise_for_status()
    assert pathologist.post(regions, json=box | {"width": 20}).status_code == 422
    run_jobs()
    region, _ = listed(patient="P").values()
    assert (region["label"], region["box"], region["age"]) == ("A R1", [50, 0, 150, 130], 70)
    assert (region["state"], region["shown_reading"], region["in_library"]) == ("analysed", None, False)


def test_regions_go_with_their_case_to_another_patient(library, tmp_path, pathologist, listed):
    case = f"/api/v1/cases/{add_case(library, tmp_path)}"
    for x in (0, 90):
        pathologist.post(f"{case}/regions", json={"x": x, "y": 0, "width": 100, "height": 100})
    pathologist.put(case, json={"label": "A", "patient": "P", "version": 1}).raise_for_status()
    assert list(listed(patient="P")) == ["A R2", "A R1", "A"]
    import_sheet(library, "case,patient\nA R2,P\nA,Q", tmp_path)
    assert list(listed(patient="Q")) == ["A R1", "A"]


def test_a_whole_slide_proposes_its_most_atypical_region_first_and_no_sliver(
    library, tmp_path, pathologist, run_jobs
):
    glass = np.full((300, 15_400, 3), 243, np.uint8)  # longer than one field may be
    for pattern, x in (("benign", 400), (5, 9600)):
        glass[:, x : x + 300] = prostate_field(pattern=pattern, seed=0, size_um=300, mpp=1).field.rgb
    glass[:, 5400:5470] = glass[:, 9600:9670]
    case = add_slide(library, tmp_path, glass, mpp=1, gleason="5+5")
    run_jobs()
    state = pathologist.get(case).json()
    assert (state["state"], state["in_library"]) == ("whole_slide", False)
    assert [each["box"][0] for each in pathologist.get(f"{case}/proposals").json()] == [9216, 0]
    assert "Match this region" in pathologist.get("/cases/1").text


def test_an_array_becomes_a_case_for_each_patients_core(
    library, tmp_path, pathologist, admin, run_jobs, listed
):
    core = prostate_field(pattern=3, seed=0, size_um=120, mpp=1, core=True).field.rgb
    padded = np.pad(core, ((20, 20), (20, 20), (0, 0)), constant_values=core[0, 0, 0])
    case = add_slide(library, tmp_path, np.tile(padded, (2, 3, 1)), mpp=1)
    assert pathologist.post(f"{case}/array/cores", json={}).status_code == 409
    pathologist.post(f"{case}/array")
    run_jobs()
    refusal = pathologist.post(f"{case}/array/cores", json={"map": "P1\tP2\tP3"})
    assert "The map has 1 row" in refusal.json()["detail"]
    tma_map = "P1,P1,P2\nP3,P4,liver"
    assert (
        "Make 5 cases as shown"
        in pathologist.post("/cases/1/array/preview", files={"file": tma_map.encode()}).text
    )
    for corrected in (tma_map.replace("P4", "P9"), tma_map):
        pathologist.post(f"{case}/array/cores", json={"map": corrected, "mirrored": True}).raise_for_status()
    patients = {label: case["patient"] for label, case in listed().items() if case["box"]}
    expected = {"S A-1": "P2", "S A-2": "P1", "S A-3": "P1", "S B-2": "P4", "S B-3": "P3"}
    assert {label: patient["label"] for label, patient in patients.items()} == expected
    pathologist.delete(f"/api/v1/cases/{listed()['S B-3']['id']}")
    assert len(pathologist.post(f"{case}/array/cores", json={"map": tma_map, "mirrored": True}).json()) == 4
    erased = admin.post(f"/api/v1/admin/patients/{patients['S A-2']['id']}/erase", json={"label": "P1"})
    assert (erased.json()["shared_slides"], len(listed())) == (1, 3)


def test_a_corrected_grid_adds_the_missed_core_and_no_core_twice(library, tmp_path, pathologist, listed):
    case = add_slide(library, tmp_path, np.full((200, 600, 3), 200, np.uint8), mpp=1)

    def make_cases(*centres):
        grid = [
            {"row": 1, "column": at, "x": x, "y": 100, "radius": 60} for at, x in enumerate(centres, start=1)
        ]
        saved = pathologist.put(f"{case}/array/grid", json={"positions": grid})
        return saved.is_success and pathologist.post(
            f"{case}/array/cores", json={"map": ",".join(f"P{x}" for x in centres)}
        )

    assert not make_cases(300, 305)
    make_cases(300, 500)
    make_cases(100, 310, 500)
    cores = {
        label: (each["box"][0], each["patient"]["label"]) for label, each in listed().items() if each["box"]
    }
    assert cores == {"S A-1": (240, "P310"), "S A-2": (440, "P500"), "S A-1.2": (40, "P100")}


def test_a_grid_laid_by_hand_ends_the_search_for_one(library, tmp_path, pathologist, run_jobs):
    case = add_slide(library, tmp_path, np.full((200, 600, 3), 200, np.uint8), mpp=1)
    search = pathologist.post(f"{case}/array").json()["job_id"]
    grid = [{"row": 1, "column": 1, "x": 300, "y": 100, "radius": 60}]
    pathologist.put(f"{case}/array/grid", json={"positions": grid}).raise_for_status()
    run_jobs()
    assert pathologist.get(f"/api/v1/jobs/{search}").json()["state"] == "cancelled"
