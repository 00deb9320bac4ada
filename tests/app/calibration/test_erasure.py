import json

import pytest

from acinus.quickscore import training
from app.cases.patients import patients_by_label
from tests.support.calibration import PAST_SCORES, cores

API = "/api/v1/admin"


@pytest.fixture
def erase(array, send_sheet, admin, library, run_jobs):
    """Erases the patient of a core. Each core is a patient's of the same name, and five have been read."""
    send_sheet(PAST_SCORES, confirm=True)
    run_jobs()
    found = cores(library)
    with library.write() as db:
        patients = patients_by_label(db, found)
        for name, core in found.items():
            db.merge(core).patient = patients[name]

    def erase_patient(name):
        admin.post(f"{API}/patients/{patients[name].id}/erase", json={"label": name}).raise_for_status()

    admin.post(f"{API}/quickscore/retrain", json={"marker": "ER"}).raise_for_status()
    return erase_patient


def kept_qsps(library):
    """The readers' scores in each stored model."""
    stored = (json.loads(path.read_text()) for path in library.files_folder.glob("models/*/*.json"))
    return [[spot["example"]["qsp"] for spot in each["held_out"]] for each in stored]


def test_a_version_forgets_an_erased_core_and_goes_with_the_last_of_them(erase, admin, library, run_jobs):
    run_jobs()
    admin.put(f"{API}/quickscore/validation", json={"marker": "ER", "validated": True})
    erase("A-3")
    erase("B-3")
    assert kept_qsps(library) == [[0, 2, 4, 5]]
    assert admin.get(f"{API}/quickscore/versions/1").json()["evaluation"]["spots"] == 4
    assert admin.get(f"{API}/quickscore/markers").json()[0]["validated"]

    admin.delete("/api/v1/arrays/1").raise_for_status()
    admin.post("/api/v1/arrays/1/erase").raise_for_status()
    assert (kept_qsps(library), admin.get(f"{API}/quickscore/markers").json()[0]["model"]) == ([], "prior")


@pytest.mark.parametrize("database", ["sqlite"])
def test_a_core_erased_during_training_is_in_no_version(erase, library, run_jobs, monkeypatch):
    train = training.train

    def interrupted(*arguments):
        monkeypatch.setattr(training, "train", train)
        erase("A-3")
        return train(*arguments)

    monkeypatch.setattr(training, "train", interrupted)
    run_jobs()
    assert kept_qsps(library) == [[0, 2, 4, 5]]
