"""A new laboratory's first day, on PostgreSQL, Redis and Celery."""

import re

import pytest
from PIL import Image
from playwright.sync_api import expect

from acinus.retrieval.training import LEAST_PATIENTS
from acinus.synthetic.spots import ihc_spot
from tests.support.cases import write_image, write_library_sheet

pytestmark = pytest.mark.parametrize("database", ["postgresql"])


def choose(page, *files, zone=0):
    page.locator("drop-zone").nth(zone).locator("[type=file]").first.set_input_files(files)


def drop_case(page, file):
    page.goto("/cases")
    choose(page, file)
    page.wait_for_url(re.compile(r"/cases/\d+$"))


def create_the_admin(page, server):
    page.goto(server.setup_link)
    page.get_by_label("Your name").fill("First admin")
    page.get_by_label("Username").fill("first")
    page.get_by_label("Password").fill("a long enough phrase")
    page.get_by_role("button", name="Create the account").click()
    page.wait_for_url("**/cases")


def import_and_retrain(page, folder):
    sheet = write_library_sheet(folder, LEAST_PATIENTS)
    page.get_by_role("link", name="Import diagnosed cases").click()
    page.wait_for_url("**/imports")
    choose(page, sheet)
    choose(page, *folder.glob("*.png"), zone=1)
    expect(page.locator("[name=uploads]")).to_have_count(LEAST_PATIENTS)
    page.get_by_role("button", name="Preview").click()
    page.get_by_role("button", name=f"Import {LEAST_PATIENTS} rows").click()
    page.get_by_role("button", name="Train the matching on them").click()
    expect(page.get_by_role("heading", name="Versions")).to_be_visible()
    expect(page.get_by_text("NDCG@5").first).to_be_visible()


def match_an_image_without_a_scale(page, file):
    write_image(file, pattern=4, seed=99)
    drop_case(page, file)
    expect(page.get_by_role("alert")).to_contain_text("The image has no scale")
    page.get_by_label("Microns per pixel").fill("0,5")
    page.get_by_role("button", name="Set the scale").click()
    matches = page.get_by_role("list", name="Matches", exact=True).locator(".match")
    expect(matches).to_have_count(5)
    expect(matches.first).to_contain_text(re.compile(r"Age \d\d"))
    expect(matches.first).to_contain_text("TMS estimate")


def score_by_keyboard(page):
    page.keyboard.press("s")
    page.wait_for_url("**/score*")
    expect(page.locator(".criterion.current")).to_contain_text("Gland crowding")
    expect(page.locator(".suggested").first).to_be_visible()
    page.keyboard.type("3212n32143")
    page.get_by_label("Sign off as a reference").check()
    page.keyboard.press("Enter")
    expect(page.locator(".case-bar")).to_contain_text("4+3=7, grade group 3")
    expect(page.locator(".case-bar")).to_contain_text("Reference")
    reading = page.request.get(page.url.replace("/cases", "/api/v1/cases")).json()["shown_reading"]
    assert (list(reading["scores"].values()), reading["saw_suggestion"]) == (
        [3, 2, 1, 2, 0, 3, 2, 1, 7],
        True,
    )


def score_a_spot(page, file):
    Image.fromarray(ihc_spot(percent_positive=90, strength=3, seed=0).field.rgb).save(file)
    page.get_by_role("link", name="Breast arrays").click()
    page.get_by_label("Marker", exact=True).fill("ER")
    page.get_by_label("Microns per pixel").fill("0.5")
    choose(page, file)
    page.get_by_role("button", name="Add and score").click()
    panel = page.locator("#core-panel")
    expect(panel.locator(".prediction")).to_have_text([re.compile("QSP [56]"), re.compile("QSS [23]")])
    expect(panel.locator(".badge").first).to_have_text(re.compile("Needs review|Not flagged"))


def bad_files_harm_nothing(page, folder, good):
    before = page.request.get("/api/v1/cases?show=library").json()
    for content, cause in ((good.read_bytes()[:9000], "truncated"), (b"%PDF-1.7\n", "PDF")):
        (folder / "bad.png").write_bytes(content)
        drop_case(page, folder / "bad.png")
        expect(page.get_by_role("alert")).to_contain_text(cause)
    assert page.request.get("/api/v1/cases?show=library").json() == before
    assert before["total"] == LEAST_PATIENTS + 1


def test_both_jobs_work_from_an_empty_installation(page, server, acinus, settings, tmp_path):
    create_the_admin(page, server)
    import_and_retrain(page, tmp_path / "references")
    match_an_image_without_a_scale(page, tmp_path / "query.png")
    score_by_keyboard(page)
    score_a_spot(page, tmp_path / "spot.png")
    bad_files_harm_nothing(page, tmp_path, tmp_path / "query.png")
    acinus("check", settings=settings)
