import re

import pytest
from playwright.sync_api import expect

from tests.support.cases import add_case, import_sheet, write_library_sheet

pytestmark = pytest.mark.parametrize("database", ["sqlite"])


def test_a_reader_scores_in_turn_edits_picks_a_region_and_prints(admin_page, library, tmp_path):
    page = admin_page
    import_sheet(library, write_library_sheet(tmp_path, 5))
    first, second = (
        add_case(library, tmp_path, label, seed=seed) for seed, label in enumerate("AB", start=7)
    )
    page.goto("/cases")
    expect(page.get_by_text("Analysing…")).to_have_count(0)

    next_slide = page.request.get(f"/api/v1/cases/{second}").json()["slide"]["id"]
    with page.expect_response(re.compile(f"/slides/{next_slide}/tiles/")):
        page.get_by_role("link", name="Score unread cases").click()
    expect(page.locator(".criterion.current")).to_be_visible()
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("score at least one criterion")
    page.locator("[data-grade='3+4']").click()
    page.get_by_label("Note").fill("A long note. " * 150)
    page.keyboard.press("Enter")
    page.wait_for_url(f"**/cases/{second}/score")

    page.goto(f"/cases/{first}?tab=details")
    page.get_by_role("button", name="Add a field of your own").click()
    page.keyboard.type("Site")
    page.keyboard.press("Tab")
    page.keyboard.type("Apex\n")
    expect(page.get_by_label("Clinical data")).to_contain_text("Apex")
    import_sheet(library, "case,age\nA,70", tmp_path)
    page.get_by_label("Stage").fill("pT2")
    page.keyboard.press("Enter")
    expect(page.locator(".form-error")).to_contain_text("Somebody else changed this case")
    expect(page.get_by_label("Stage")).to_have_value("pT2")

    page.get_by_role("tab", name="Details").press("ArrowLeft")
    page.get_by_role("button", name="Use what is in view").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("A R1")
    expect(page.locator("ol .match")).to_have_count(
        5
    )  # or the end of its analysis would reload the next page

    page.goto(f"/cases/{first}/report")
    expect(page.locator(".printed-matches li")).to_have_count(5)
    assert len(re.findall(rb"/Type /Page\b", page.pdf(format="Letter"))) == 1


@pytest.fixture
def no_workers(settings):
    settings.workers = 0


def test_what_is_typed_outlasts_a_refusal_and_an_analysis(
    no_workers, admin_page, library, tmp_path, run_jobs
):
    page, case = admin_page, f"/cases/{add_case(library, tmp_path)}"
    page.goto(f"{case}?tab=details")
    page.get_by_label("PSA").fill("<0.1")
    run_jobs()
    expect(page.get_by_text("Save your changes")).to_be_attached()
    page.keyboard.press("Enter")
    expect(page.get_by_label("Clinical data")).to_contain_text("<0.1 ng/mL")

    page.goto("/cases?gleason=7")
    page.get_by_label("Gleason").fill("12")
    page.keyboard.press("Enter")
    expect(page.get_by_role("search")).to_contain_text("A Gleason sum is from 6 to 10")
    page.get_by_label("Gleason").fill("")
    page.keyboard.press("Enter")
    expect(page.locator(".tile")).to_have_count(1)

    page.goto(f"{case}/array/grid")
    expect(page.locator(".viewer-scale")).to_contain_text("µm")
    page.get_by_label("Rows", exact=True).fill("1")
    page.get_by_label("Columns", exact=True).fill("2")
    page.get_by_role("button", name="Draw a box round the cores").click()
    page.mouse.move(250, 300)
    page.mouse.down()
    page.mouse.move(700, 520, steps=3)
    page.mouse.up()
    page.get_by_role("button", name="Save the grid").click()
    page.get_by_label("Paste the map").fill("P71,P82")
    expect(page.locator(".outline")).to_have_text(["P71", "P82"])
