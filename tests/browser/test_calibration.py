import pytest
from playwright.sync_api import expect

from tests.support.calibration import PAST_SCORES, add_array, write_spots


@pytest.mark.parametrize("database", ["sqlite"])
def test_an_admin_imports_scores_retrains_and_sets_the_threshold(
    library, tmp_path_factory, run_jobs, request
):
    add_array(library, write_spots(tmp_path_factory.mktemp("spots")))
    run_jobs()
    page = request.getfixturevalue("admin_page")
    page.goto("/admin/quickscore")
    expect(page.get_by_role("button", name="Retrain")).to_be_disabled()

    page.get_by_role("link", name="Import past scores").click()
    for sheet, shown in ((PAST_SCORES + "B-3,9,1", "Row 7, column QSP"), (PAST_SCORES, "5 new scores")):
        page.get_by_label("Sheet").set_input_files(
            {"name": "s.csv", "mimeType": "text/csv", "buffer": sheet.encode()}
        )
        expect(page.get_by_text(shown)).to_be_visible()
    page.get_by_role("button", name="Import 5 scores").click()

    page.get_by_role("button", name="Retrain").click()
    expect(page.get_by_role("heading", name="Version 1 on your own cores")).to_be_visible()
    page.get_by_text("Nuclei, ROI", exact=True).click()
    expect(page.locator("details[open] table")).to_have_count(2)

    page.get_by_label("Threshold, bits").fill("0.75")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("0.75 bits", exact=True)).to_be_visible()
