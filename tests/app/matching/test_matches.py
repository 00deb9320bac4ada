import pytest
from sqlalchemy import select, update

from acinus.synthetic.references import reference_cases
from app.cases import changes
from app.cases.tables import Case, SuggestionView
from app.matching.tables import StoredDescription
from app.slides.tables import Slide
from tests.support.matching import add_queries, add_references, labels, matches, notices, retrain

SCORES = {"gland_crowding": 1, "nuclear_grade": 2, "gleason": "3+4"}


@pytest.fixture
def query(library):
    """Case 25, unscored, beside 24 references."""
    add_references(library, 24)
    return add_queries(library, 1, seed=5)[0]


def change(library, case_id, **values):
    with library.write() as db:
        case = db.get(Case, case_id)
        changes.note(db, case)
        for name, value in values.items():
            setattr(case, name, value)


def test_empty_library_says_what_to_do(library, viewer):
    (query,) = add_queries(library, 1)
    assert notices(matches(viewer, query)) == {"empty_library"}
    assert "Import scored cases" in viewer.get(f"/cases/{query}/matches").text


def test_before_training_matches_are_nearest_neighbours_and_say_so(library, viewer, query):
    (twin,) = add_references(library, 1, seed=5)
    found = matches(viewer, query)
    assert (found["method"], labels(found)[0], len(found["matches"])) == ("nearest", f"C{twin}", 5)
    assert found["matches"][0]["estimate"] is found["grade"] is None
    assert {"untrained", "no_benign"} <= notices(found)
    assert "nearest neighbours" in viewer.get(f"/cases/{query}/matches").text
    assert viewer.get(f"/api/v1/cases/{query}/suggestions").json() == {}


def test_estimate_gives_way_to_the_true_tms_and_scores_leave_the_order_alone(admin, run_jobs, query):
    retrain(admin, run_jobs)
    before = matches(admin, query)
    first = before["matches"][0]
    assert first["tms"] is None
    assert first["estimate"]["low"] < first["estimate"]["value"] < first["estimate"]["high"]
    assert "gleason" not in admin.get(f"/api/v1/cases/{query}/suggestions").json()
    assert "TMS estimate" in admin.get(f"/cases/{query}/matches").text
    assert "predicted from the image" in admin.get(f"/cases/{query}/matches/{first['case_id']}").text

    admin.post(f"/api/v1/cases/{query}/readings", json=SCORES).raise_for_status()
    after = matches(admin, query)
    assert labels(after) == labels(before)
    assert all(0 <= match["tms"] <= 9 and match["criteria_used"] == 3 for match in after["matches"])
    by_scores = [match["tms"] for match in matches(admin, query, by="scores", top=24)["matches"]]
    assert by_scores == pytest.approx(sorted(by_scores, reverse=True), abs=0.02)


def test_references_join_and_leave_without_retraining(library, admin, run_jobs, query):
    retrain(admin, run_jobs)
    assert len(labels(matches(admin, query, top=99))) == 24
    (new,) = add_references(library, 1, seed=9)
    change(library, 3, is_reference=False)
    now = labels(matches(admin, query, top=99))
    assert (f"C{new}" in now, "C3" in now, len(now)) == (True, False, 24)


def test_own_patient_and_same_image_are_left_out_unless_asked_for(library, viewer, query):
    change(library, 1, patient_id=query)
    with library.write() as db:
        db.execute(update(Slide).where(Slide.id.in_([2, query])).values(checksum="same"))
    assert not {"C1", "C2"} & set(labels(matches(viewer, query, top=99)))
    everyone = {m["label"]: m for m in matches(viewer, query, top=99, include_own=True)["matches"]}
    assert (everyone["C1"]["same_patient"], everyone["C1"]["same_image"]) == (True, False)
    assert everyone["C2"]["same_image"]
    assert "C3" not in labels(matches(viewer, 3, top=99, include_own=True))


def test_other_cores_of_the_same_slide_are_not_the_same_image(library, viewer, query):
    change(library, query, box=(0, 0, 100, 100))
    change(library, 1, slide_id=query, box=(200, 200, 100, 100))
    assert "C1" in labels(matches(viewer, query, top=99))


def test_clinical_filter_and_weights(admin, run_jobs, query):
    assert set(labels(matches(admin, query, age_min=60, age_max=62))) == {"C10", "C11", "C12"}
    assert "weights_unused" in notices(matches(admin, query, clefts=3))
    retrain(admin, run_jobs)
    none = {c["key"]: 0 for c in matches(admin, query)["matches"][0]["criteria"]}
    on_clefts = matches(admin, query, top=3, **none | {"clefts": 1})["matches"]
    assert len({match["criteria"][4]["match"] for match in on_clefts}) == 1
    assert "at least one criterion" in admin.get(f"/api/v1/cases/{query}/matches", params=none).text
    assert (
        "No reference is left" in admin.get(f"/cases/{query}/matches/results?age_min=99&region=&stage=").text
    )


def test_feedback_reorders_now_for_its_author_and_enters_training(admin, pathologist, run_jobs, query):
    before = matches(pathologist, query, top=10)["matches"]

    def judge(match, better):
        address = f"/api/v1/cases/{query}/matches/{match['case_id']}/feedback"
        pathologist.put(address, json={"better": better}).raise_for_status()

    judge(before[9], True)
    judge(before[0], False)
    after = matches(pathologist, query)
    assert labels(after)[0] == before[9]["label"]
    assert before[0]["label"] not in labels(after)
    assert after["set_aside"] == [[before[0]["case_id"], before[0]["label"]]]
    assert labels(matches(admin, query))[0] == before[0]["label"]
    judge(before[9], None)
    assert retrain(admin, run_jobs)["evaluation"]["verdicts"] == 1


def test_blind_mode_is_enforced_until_the_reader_has_scored(library, admin, pathologist, run_jobs, query):
    retrain(admin, run_jobs)
    pathologist.post("/account/blind", data={"blind": "true"}, follow_redirects=False)
    api = f"/api/v1/cases/{query}"
    for address in (f"{api}/matches", f"{api}/matches/1", f"/cases/{query}/matches/1"):
        assert pathologist.get(address).status_code == 403
    assert pathologist.get(f"{api}/suggestions").json() == {}
    assert "Blind mode" in (panel := pathologist.get(f"/cases/{query}/matches").text)
    assert "TMS" not in panel
    with library.read() as db:
        assert not db.scalars(select(SuggestionView)).all()
    assert pathologist.post(f"{api}/readings", json=SCORES).json()["saw_suggestion"] is False
    assert len(matches(pathologist, query)["matches"]) == 5
    assert pathologist.post(f"{api}/readings", json=SCORES).json()["saw_suggestion"] is True


def test_blind_matches_withhold_the_scores_of_unread_references(admin, pathologist, run_jobs, query):
    retrain(admin, run_jobs)
    pathologist.post("/account/blind", data={"blind": "true"}, follow_redirects=False)
    pathologist.post(f"/api/v1/cases/{query}/readings", json=SCORES)
    found = matches(pathologist, query)
    assert labels(found) == labels(matches(admin, query))
    assert found["other_grades"] == []
    for match in found["matches"]:
        assert (match["gleason"], match["tms"], match["estimate"], match["criteria"]) == (
            None,
            None,
            None,
            [],
        )
    first = found["matches"][0]["case_id"]
    assert pathologist.get(f"/api/v1/cases/{query}/matches/{first}").json()["gleason"] is None
    for page in (f"matches/{first}", "matches", "report"):
        assert "Hidden in blind mode" in pathologist.get(f"/cases/{query}/{page}").text
    assert pathologist.post(f"/api/v1/cases/{first}/readings", json=SCORES).json()["saw_suggestion"] is True
    assert [match["hidden"] for match in matches(pathologist, query)["matches"]] == [False] + 4 * [True]


def test_grade_needs_benign_references_and_an_image_like_prostate(library, admin, run_jobs):
    add_references(library, 40, benign_share=0.3)
    (query,) = add_queries(library, 1, benign_share=1)
    (foreign,) = add_queries(library, 1, cases=reference_cases(1, noise=9))
    retrain(admin, run_jobs)
    found = matches(admin, query)
    assert (found["grade"]["score"], found["matches"][0]["gleason"]) == (5, "Benign")
    assert found["cancer_probability"] < 0.5
    assert not {"no_benign", "not_prostate"} & notices(found)
    assert "Cancer:" in admin.get(f"/cases/{query}/matches").text
    assert "not_prostate" in notices(matches(admin, foreign))
    assert matches(admin, foreign)["grade"] is None
    assert admin.get(f"/api/v1/cases/{foreign}/suggestions").json() == {}


def test_outdated_descriptions_are_left_out_and_said_to_be(library, viewer, query):
    with library.write() as db:
        db.execute(
            update(StoredDescription).where(StoredDescription.id < 3).values(features="0", morphology=b"")
        )
    found = matches(viewer, query)
    assert (found["references"], "outdated" in notices(found)) == (22, True)
    assert viewer.get("/api/v1/cases/1/matches").status_code == 409


def test_refusals(client_as, viewer, pathologist, query):
    api = f"/api/v1/cases/{query}"
    assert client_as(None).get(f"{api}/matches").status_code == 401
    assert viewer.put(f"{api}/matches/1/feedback", json={"better": True}).status_code == 403
    assert pathologist.post("/api/v1/admin/retrieval/trainings", json={}).status_code == 403
    assert pathologist.put(f"{api}/matches/{query}/feedback", json={"better": True}).status_code == 422
    for missing in ("/api/v1/cases/999/matches", f"{api}/matches/{10**30}", f"{api}/matches?region=7"):
        assert viewer.get(missing).status_code == 404
    for bad in ("top=0", "top=201", "clefts=-1", "clefts=nan", "by=scores"):
        assert viewer.get(f"{api}/matches?{bad}").status_code == 422
