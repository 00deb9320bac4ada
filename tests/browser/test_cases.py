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

    page.goto(f"/cases/{first}/report")
    expect(page.locator(".printed-matches li")).to_have_count(5)
    assert len(re.findall(rb"/Type /Page\b", page.pdf(format="Letter"))) == 1
