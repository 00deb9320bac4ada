from dataclasses import replace

import pytest
from fastapi.testclient import TestClient

from acinus.retrieval import storage
from acinus.synthetic.references import reference_cases
from app.matching import index
from app.web.application import create_app
from tests.support.matching import add_queries, add_references, matches, notices, retrain


def test_too_few_cases_says_how_many_are_needed(library, admin):
    add_references(library, 6)
    assert "4 more" in admin.post("/api/v1/admin/retrieval/trainings", json={}).json()["detail"]
    assert "4 more patients" in admin.get("/admin/retrieval").text


def test_version_is_evaluated_activated_and_rolled_back(library, admin, run_jobs):
    add_references(library, 20, encoder="test-1", embedding_width=8)
    first = retrain(admin, run_jobs)
    assert (first["active"], first["evaluation"]["encoder"]) == (True, "test-1")
    ndcg = first["evaluation"]["ndcg"]
    assert ndcg["ranker"]["top"][0] > ndcg["chance"]["top"][0]
    assert "at least 4 good matches" in admin.get("/admin/retrieval").text

    second = retrain(admin, run_jobs)
    assert second["active"]
    assert second["evaluation"]["comparison"]["refitted"]
    assert matches(admin, 1)["version_id"] == second["id"]
    admin.patch(f"/api/v1/admin/models/{first['id']}", json={"active": True}).raise_for_status()
    assert matches(admin, 1)["version_id"] == first["id"]

    (offline,) = add_queries(library, 1, seed=3)
    found = matches(admin, offline)
    assert (found["method"], found["encoder"], "passed_over" in notices(found)) == ("nearest", None, True)


@pytest.mark.parametrize("database", ["sqlite"])
def test_worse_version_waits_for_the_admin(library, admin, run_jobs):
    """Only the embedding tells these cases apart, and the paper's method does not use it."""
    cases = reference_cases(22, embedding_width=60, noise=0.1)
    cases = replace(cases, features=replace(cases.features, morphology=0 * cases.features.morphology))
    add_references(library, 16, cases=cases[:16], encoder="test-1")
    first = retrain(admin, run_jobs)
    add_references(library, 6, cases=cases[16:], encoder="test-1")
    second = retrain(admin, run_jobs, method="paper")
    comparison = second["evaluation"]["comparison"]
    assert (second["active"], comparison["patients"], comparison["refitted"]) == (False, 6, False)
    assert comparison["new"] < comparison["active"]
    assert matches(admin, 1)["version_id"] == first["id"]
    page = admin.get("/admin/retrieval").text
    assert "Use it anyway" in page
    assert "selected feature" in page
    admin.patch(f"/api/v1/admin/models/{second['id']}", json={"active": True}).raise_for_status()
    assert matches(admin, 1)["method"] == "paper"


def test_no_version_outlives_a_case_that_it_learnt_from(library, admin, run_jobs):
    add_references(library, 14)
    retrain(admin, run_jobs)
    (later,) = add_references(library, 1, seed=3)
    (unscored,) = add_queries(library, 1)

    def erase(patient):
        admin.post(
            f"/api/v1/admin/patients/{patient}/erase", json={"label": f"P{patient}"}
        ).raise_for_status()

    def learnt_from():
        stored = (library.folder / "files" / "models").rglob("*.npz")
        return [storage.load(path).patients.tolist() for path in stored]

    erase(later)
    erase(unscored)
    assert learnt_from() == [list(range(1, 15))]
    erase(1)
    assert (learnt_from(), matches(admin, 2)["method"]) == ([], "nearest")
    run_jobs()
    assert (learnt_from(), matches(admin, 2)["method"]) == ([list(range(2, 15))], "expected")


@pytest.mark.parametrize("database", ["sqlite"])
def test_training_starts_again_without_a_case_erased_meanwhile(library, admin, run_jobs, monkeypatch):
    add_references(library, 12)
    save = storage.save

    def interrupted(*arguments):
        monkeypatch.setattr(storage, "save", save)
        admin.post("/api/v1/admin/patients/1/erase", json={"label": "P1"}).raise_for_status()
        save(*arguments)

    monkeypatch.setattr(storage, "save", interrupted)
    retrain(admin, run_jobs)
    (stored,) = library.files_folder.glob("models/*/*.npz")
    assert storage.load(stored).patients.tolist() == list(range(2, 13))


def test_a_large_library_is_read_before_the_first_search(library, admin, run_jobs, monkeypatch):
    add_references(library, 12)
    retrain(admin, run_jobs)
    assert index.read_ahead(library) is None
    monkeypatch.setattr(index, "_SLOW_TO_READ", 12)
    threads, read_ahead = [], index.read_ahead
    monkeypatch.setattr(index, "read_ahead", lambda started: threads.append(read_ahead(started)))
    with TestClient(create_app(library)):
        threads[0].join()
    monkeypatch.delattr(index, "_built")
    assert len(matches(admin, 1)["matches"]) == 5
