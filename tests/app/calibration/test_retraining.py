import csv

import pytest

from app.calibration.spots import read_spots
from app.tma import readings
from app.tma.forms import ReadingIn
from app.tma.scorer import scorer_for
from tests.support.browser import account
from tests.support.calibration import PAST_SCORES, cores

API = "/api/v1/admin/quickscore"
one_database = pytest.mark.parametrize("database", ["sqlite"])


def state(admin, marker="ER"):
    return next(each for each in admin.get(f"{API}/markers").json() if each["marker"] == marker)


def test_retraining_rescores_undecided_cores_and_can_be_rolled_back(
    array, send_sheet, admin, library, run_jobs
):
    send_sheet(PAST_SCORES, confirm=True)
    run_jobs()
    before = cores(library)["B-3"].result
    assert admin.put(f"{API}/validation", json={"marker": "ER", "validated": True}).json()["validated"]

    assert admin.post(f"{API}/retrain", json={"marker": "er"}).status_code == 202
    run_jobs()
    now, after = state(admin), cores(library)
    assert (now["model"], now["validated"], state(admin, "PR")["model"]) == ("ER v1", False, "prior")
    assert (after["B-3"].result.scoring_model, after["A-2"].result.scoring_model) == ("ER v1", "prior")
    assert (before.score.qsp, before.score.qss) == (4, 2)
    assert (after["B-3"].result.score.qsp, after["B-3"].result.score.qss) == (3, 1)

    report = admin.get(f"{API}/versions/1").json()
    assert report["evaluation"]["spots"] == report["comparison"]["spots"] == 5
    assert report["evaluation"]["qsp"]["mean"] < report["untrained_qsp_error"]
    assert len(report["comparison"]["experiments"]) == 8
    assert "Patches and nuclei, whole spot" in admin.get("/admin/quickscore").text

    admin.patch("/api/v1/admin/models/1", json={"active": False})
    run_jobs()
    assert cores(library)["B-3"].result.score == before.score
    assert state(admin)["validated"]


def test_accepted_undone_and_unscorable_readings_never_train(array, admin, library, run_jobs):
    run_jobs()
    with library.write() as db:
        reader, found = (
            account(db, "pathologist"),
            {name: db.merge(core) for name, core in cores(library).items()},
        )
        for name in ("A-1", "A-2", "A-3"):
            readings.record(db, found[name], ReadingIn(accept=found[name].result.id), by=reader)
        undone = readings.record(db, found["B-1"], ReadingIn(qsp=1, qss=1), by=reader)
        readings.undo(db, found["B-1"], undone.id, by=reader)
        readings.record(db, found["B-2"], ReadingIn(unscorable_reason="torn"), by=reader)
        readings.record(db, found["B-3"], ReadingIn(qsp=4, qss=2), by=reader).chance = 0.05
    with library.read() as db:
        assert [(spot.core.name, spot.example.chance) for spot in read_spots(db, "ER")] == [("B-3", 0.2)]
    refusal = admin.post(f"{API}/retrain", json={"marker": "ER"})
    assert (refusal.status_code, "there are 1" in refusal.text) == (422, True)


def test_a_new_threshold_flags_the_undecided_cores_again(array, admin, library, run_jobs):
    run_jobs()
    assert admin.put(f"{API}/settings", json={"marker": "ER", "threshold_bits": 0.01}).is_success
    run_jobs()
    assert cores(library)["A-3"].result.score.review_reasons[0].startswith("entropy")


def test_only_markers_other_than_er_and_pr_take_a_cutoff(admin):
    assert state(admin, "Ki-67")["policy"]["cutoffs_percent"] == [20]
    changed = admin.put(f"{API}/settings", json={"marker": "ki67", "cutoff_percent": 14})
    assert changed.json()["policy"]["cutoffs_percent"] == [14]
    for refused in ({"cutoff_percent": 14}, {"target_error": -1}, {"threshold_bits": "many"}):
        assert admin.put(f"{API}/settings", json={"marker": "ER", **refused}).status_code == 422
    assert state(admin)["policy"]["cutoffs_percent"] == [1, 10]


def test_only_admins_may_calibrate_and_unknown_things_are_not_found(client_as, admin):
    assert client_as(None).get(f"{API}/markers").status_code == 401
    assert client_as("pathologist").post(f"{API}/retrain", json={"marker": "ER"}).status_code == 403
    assert admin.post(f"{API}/retrain", json={"marker": "HER2"}).status_code == 404
    assert admin.get(f"{API}/versions/7").status_code == 404
    assert "No evaluation yet" in admin.get("/admin/quickscore").text
    assert "No ER arrays yet" in admin.get("/admin/quickscore/past-scores?marker=ER").text


@one_database
def test_the_papers_features_can_be_put_to_use(array, send_sheet, admin, library, run_jobs):
    send_sheet(PAST_SCORES, confirm=True)
    run_jobs()
    admin.post(f"{API}/retrain", json={"marker": "ER", "method": "both"})
    run_jobs()
    with library.read() as db:
        assert scorer_for(db, "ER").model.method == "both"
    result = cores(library)["B-3"].result
    assert result.score.percent == result.measurement.paper["nuclei"][0] == pytest.approx(48, abs=8)


@one_database
def test_the_commands_train_and_then_score_with_the_librarys_model(
    array, send_sheet, run_jobs, acinus, settings, spot_files, tmp_path
):
    send_sheet(PAST_SCORES, confirm=True)
    run_jobs()
    assert "ER: 5 cores" in acinus("train", "quickscore", settings=settings).stdout
    acinus("score", spot_files[-1], "--mpp", 0.5, "--data", settings.data, "--out", "scores.csv")
    (row,) = csv.DictReader((tmp_path / "scores.csv").read_text().splitlines())
    assert (row["model"], row["qsp"], row["qss"]) == ("ER v1", "3", "1")


@one_database
def test_a_sampled_core_stands_only_for_those_that_nobody_read(array, send_sheet, library, run_jobs):
    def chance():
        with library.read() as db:
            return next(spot.example.chance for spot in read_spots(db, "ER") if spot.core.name == "B-3")

    run_jobs()
    with library.write() as db:
        core = db.merge(cores(library)["B-3"])
        readings.record(db, core, ReadingIn(qsp=4, qss=2), by=account(db, "pathologist")).chance = 0.2
    assert chance() == 0.2
    send_sheet(PAST_SCORES, confirm=True)
    assert chance() == 1
