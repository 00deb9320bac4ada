import pytest
from playwright.sync_api import expect

from tests.support.cases import import_sheet, write_library_sheet


@pytest.fixture
def filled(library, run_jobs, tmp_path):
    import_sheet(library, write_library_sheet(tmp_path / "sheet", 8))
    run_jobs()


@pytest.mark.parametrize("database", ["sqlite"])
def test_reader_steers_a_search_draws_a_region_and_compares(filled, admin_page):
    page, cards = admin_page, admin_page.locator("ol .match")
    page.goto("/cases/1")
    expect(cards).to_have_count(5)
    first = cards.first.locator("a").inner_text().split()[-1]
    page.get_by_label(f"{first} is a worse match").click()
    expect(page.get_by_label(f"Bring back {first}")).to_be_visible()
    expect(cards.first).not_to_contain_text(first)

    page.get_by_role("button", name="Refine").click()
    page.get_by_text("Only cases with").click()
    page.get_by_label("Age from").fill("61")
    page.keyboard.press("Tab")
    expect(page.get_by_text("Filtered by clinical data")).to_be_visible()
    page.get_by_role("button", name="Reset").click()
    expect(cards).to_have_count(5)

    page.get_by_role("button", name="Search by a region").click()
    page.mouse.move(200, 170)
    page.mouse.down()
    page.mouse.move(680, 640, steps=3)
    page.mouse.up()
    expect(page.get_by_text("This region is too small")).to_be_visible()
    cards.first.click()
    expect(page.get_by_text("a region of this case")).to_be_visible()
    bars = page.locator(".viewer-scale")
    expect(bars.last).to_contain_text("µm")
    expect(bars.first).to_have_text(bars.last.inner_text())
    page.wait_for_load_state()
    page.keyboard.press("Escape")
    expect(page.get_by_text("Searching by the outlined region")).to_be_visible()

    expect(bars).to_contain_text("µm")
    page.get_by_label("Zoom in").click()
    in_view = "document.querySelector('slide-viewer').visibleBox()"
    chosen = page.evaluate(in_view)
    page.reload()
    page.wait_for_function(f"() => Math.abs({in_view}[2] - {chosen[2]}) < 3")
