import pytest
from playwright.sync_api import expect

from tests.support import slide_files as make
from tests.support.slide_files import encoded, tissue
from tests.support.slides import add_slide

pytestmark = pytest.mark.parametrize("database", ["sqlite"])
TO_SCREEN = """([x, y]) => {
  const point = new DOMPoint(x, y).matrixTransform(document.querySelector(".viewer-marks").getScreenCTM());
  return [point.x, point.y];
}"""


def test_regions_land_where_they_are_drawn_and_go_by_keyboard(admin_page, admin, run_jobs):
    address, page = add_slide(admin, encoded(tissue(800, 600)), mpp=0.5), admin_page
    run_jobs()
    page.goto(address.removeprefix("/api/v1"))
    bar = page.locator(".viewer-scale span")
    expect(bar).to_have_text("50 µm")
    corner, opposite = (page.evaluate(TO_SCREEN, point) for point in ([200, 150], [300, 400]))
    assert bar.bounding_box()["width"] == pytest.approx(opposite[0] - corner[0], abs=1)

    page.get_by_role("button", name="Box ROI").click()
    page.mouse.move(*corner)
    page.mouse.down()
    page.mouse.move(*opposite, steps=3)
    page.mouse.up()
    expect(page.locator(".region.roi")).to_have_count(1)
    page.get_by_role("button", name="Exclude", exact=True).click()
    for point in ([500, 100], [700, 100], [600, 300]):
        page.mouse.click(*page.evaluate(TO_SCREEN, point))
    page.keyboard.press("Enter")
    expect(page.locator(".region.exclusion")).to_have_count(1)
    drawn = [
        [one[key] for key in ("x", "y", "width", "height")] for one in admin.get(f"{address}/regions").json()
    ]
    assert drawn == [pytest.approx([200, 150, 100, 250], abs=2), pytest.approx([500, 100, 200, 200], abs=2)]

    page.locator(".region.roi").focus()
    page.mouse.move(*opposite)
    page.mouse.down()
    page.mouse.move(*page.evaluate(TO_SCREEN, [350, 450]), steps=3)
    page.mouse.up()
    expect(page.locator(".region.roi[data-id='3']")).to_be_focused()
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Enter")
    expect(page.locator(".region.roi[data-id='4']")).to_be_focused()
    reshaped = admin.get(f"{address}/regions").json()[-1]
    assert [reshaped[key] for key in ("x", "y", "width", "height")] == pytest.approx(
        [204, 150, 150, 300], abs=2
    )
    page.keyboard.press("Delete")
    expect(page.locator(".region")).to_have_count(1)
    assert [one["kind"] for one in admin.get(f"{address}/regions").json()] == ["exclusion"]


def test_dropped_folder_survives_a_broken_connection_and_opens_as_one_slide(admin_page, tmp_path):
    page, broken = admin_page, []
    make.mirax(tmp_path / "scan", tissue())

    def break_once(route):
        if route.request.method == "PATCH" and not broken:
            broken.append(route.request.url)
            return route.fulfill(status=409)
        return route.continue_()

    page.route("**/api/v1/uploads/*", break_once)
    page.goto("/cases")
    page.locator("[webkitdirectory]").set_input_files(tmp_path / "scan")
    expect(page.locator(".viewer-scale span")).to_contain_text("µm")
    assert broken
    assert make.PATIENT not in page.content() + page.evaluate("JSON.stringify(localStorage)")
