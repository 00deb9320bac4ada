import pytest

from app.cases import changes
from app.cases.tables import Reading
from tests.support.matching import add_queries, add_references


@pytest.fixture
def case(library):
    return f"/api/v1/cases/{add_queries(library, 1)[0]}"


@pytest.fixture
def colleague(client_as):
    return client_as("pathologist", "colleague")


def read(client, case, **findings):
    return client.post(f"{case}/readings", json=findings).raise_for_status().json()


def test_a_correction_is_a_new_reading_and_none_can_be_changed(library, pathologist, case):
    first = read(pathologist, case, gleason="3 + 4 = 7", clefts=0)
    read(pathologist, case, gleason="4+3")
    assert [each["gleason"] for each in pathologist.get(f"{case}/readings").json()] == ["3+4", "4+3"]
    assert (first["scores"]["clefts"], first["scores"]["gland_crowding"]) == (0, None)
    assert not pathologist.get(case).json()["readers_disagree"]
    with pytest.raises(RuntimeError, match="never changed"), library.write() as db:
        db.get(Reading, first["id"]).clefts = 1


@pytest.mark.parametrize("database", ["sqlite"])
def test_scores_off_their_scales_are_refused(pathologist, case):
    for findings in ({}, {"clefts": 3}, {"gleason": "2+3"}, {"gleason": "7", "percent_pattern_4": 101}):
        assert pathologist.post(f"{case}/readings", json=findings).status_code == 422
    assert pathologist.get(f"{case}/readings").json() == []


def test_readers_who_disagree_need_a_sign_off(pathologist, colleague, case):
    first = read(pathologist, case, gleason="3+4")
    assert pathologist.put(f"{case}/library", json={"is_reference": True}).status_code == 422
    read(colleague, case, gleason="4+3", sign_off=True)
    state = pathologist.get(case).json()
    assert (state["readers_disagree"], state["in_library"]) == (True, False)
    pathologist.put(f"{case}/sign-off", json={"reading_id": first["id"]}).raise_for_status()
    state = pathologist.get(case).json()
    assert (state["readers_disagree"], state["in_library"]) == (False, True)
    assert state["shown_reading"]["gleason"] == "3+4"


def test_a_bare_sum_agrees_with_its_patterns(pathologist, colleague, case):
    read(pathologist, case, gleason="7", clefts=1)
    read(colleague, case, gleason="4+3", sign_off=True)
    assert pathologist.get(case).json()["in_library"]


def test_a_reading_of_another_case_cannot_be_signed_off(library, pathologist, case):
    (other,) = add_references(library, 1)
    assert pathologist.put(f"{case}/sign-off", json={"reading_id": other}).status_code == 404


def test_blind_mode_hides_scores_until_the_reader_has_submitted(library, pathologist, colleague, case):
    add_references(library, 6)
    read(colleague, case, gleason="5+4", note="a telling note")
    pathologist.post("/account/blind", data={"blind": "true"})
    page = case.removeprefix("/api/v1")
    assert pathologist.get(case).json()["shown_reading"] is None
    assert pathologist.get(f"{case}/readings").status_code == 403
    assert pathologist.get(f"{page}/report").status_code == 403
    assert all("telling" not in pathologist.get(path).text for path in (page, f"{page}/score"))
    assert "5+4=9" not in pathologist.get("/cases").text
    pathologist.get(f"{page}/matches")
    assert read(pathologist, case, gleason="5+4")["saw_suggestion"] is False
    assert "telling" in pathologist.get(page).text
    pathologist.get(f"{page}/matches")
    assert read(pathologist, case, gleason="5+5")["saw_suggestion"] is True


def test_saving_goes_on_to_the_next_unread_case(library, pathologist):
    first, second = add_queries(library, 2)
    add_references(library, 1)
    form = {"gleason": "benign", "go_on": "true", "percent_pattern_4": "", "cribriform_or_intraductal": ""}
    assert pathologist.post(f"/cases/{second}/readings", data=form).url.path == f"/cases/{first}/score"
    assert "No case is left" in pathologist.post(f"/cases/{first}/readings", data=form).text


def test_agreement_is_weighted_kappa_of_last_readings(library, pathologist, colleague):
    scores = [(1, 1), (2, 2), (3, 2), (0, 3)]
    for case_id, (mine, theirs) in zip(add_queries(library, 4), scores, strict=True):
        for client, score in ((pathologist, 3), (pathologist, mine), (colleague, theirs)):
            read(client, f"/api/v1/cases/{case_id}", gland_crowding=score)
    (pair,) = pathologist.get("/api/v1/cases/agreement").json()
    crowding = pair["criteria"][0]
    assert (crowding["cases"], crowding["same"], crowding["kappa"]) == (4, 2, pytest.approx(2 / 3))
    assert "0.67" in pathologist.get("/cases/agreement").text


def test_three_plus_four_is_not_the_same_as_four_plus_three(library, pathologist, colleague):
    for case_id, theirs in zip(add_queries(library, 3), ("3+4", "4+3", "7"), strict=True):
        read(pathologist, f"/api/v1/cases/{case_id}", gleason="3+4")
        read(colleague, f"/api/v1/cases/{case_id}", gleason=theirs)
    assert pathologist.get("/api/v1/cases/agreement").json()[0]["criteria"][-1]["same"] == 2
    assert 'href="/cases/2?tab=readings"' in pathologist.get("/cases/1").text  # the next to sign off


def test_matching_hears_of_each_change_to_a_reference_and_of_no_other(library, admin, case):
    with library.read() as db:
        mark = changes.latest_mark(db)

    def heard(response):
        nonlocal mark
        response.raise_for_status()
        with library.read() as db:
            mark, changed = changes.changed_since(db, mark)
        return bool(changed)

    assert not heard(admin.post(f"{case}/readings", json={"gleason": "7"}))
    assert heard(admin.post(f"{case}/readings", json={"gleason": "7", "sign_off": True}))
    version = admin.get(case).json()["version"]
    assert heard(admin.put(case, json={"label": "A", "patient": "P", "version": version}))
    assert heard(admin.delete(case))
    assert heard(admin.post(f"{case}/restore"))
    assert heard(admin.put(f"{case}/library", json={"is_reference": False}))
    assert not heard(admin.delete(case))


def test_blind_mode_covers_searches_and_exports(pathologist, colleague, case, listed):
    read(colleague, case, gleason="5+4", variant="Ductal", sign_off=True)
    details = {"label": "A", "patient": "P", "stage": "pT3a", "version": 1}
    pathologist.put(case, json=details).raise_for_status()
    pathologist.post("/account/blind", data={"blind": "true"})

    def given_away():
        searches = ({"gleason": "9"}, {"variant": "ductal"}, {"q": "pT3a ductal"})
        exported = pathologist.get("/api/v1/cases/export").text
        return [*(bool(listed(**search)) for search in searches), "5+4" in exported]

    assert list(listed(q="pT3a")) == ["A"]
    assert given_away() == [False] * 4
    read(pathologist, case, gleason="3+3")
    assert given_away() == [True] * 4
