import csv

import pytest
from playwright.sync_api import expect

from tests.support.tma import MAP, MPP, PERCENTS, centre, slide_file


def tab(page, name):
    link = page.get_by_role("navigation", name="Array").get_by_role("link", name=name, exact=True)
    link.click()
    expect(link).to_have_attribute("aria-current", "page")
    page.wait_for_load_state()


def on_screen(page, x, y):
    """Where a point of the slide is in the window."""
    convert = """([x, y]) => {
        const point = new DOMPoint(x,
        y).matrixTransform(document.querySelector(".viewer-marks").getScreenCTM()); return [point.x, point.y];
    }"""
    expect(page.locator(".viewer-scale")).to_be_visible()
    return page.evaluate(convert, [x, y])


def upload(page):
    page.goto("/tma")
    file = {"name": "array.jpg", "mimeType": "image/jpeg", "buffer": slide_file()}
    page.get_by_label("Choose files").set_input_files(file)
    for label, text in {
        "Marker": "er",
        "Antibody clone": "SP1",
        "Staining run": "7",
        "Microns per pixel": MPP,
    }.items():
        page.get_by_label(label).fill(str(text))
    page.get_by_text("More options").click()
    page.get_by_label("One image is").select_option(label="A whole array")
    page.get_by_role("button", name="Add and score").click()
    expect(page.get_by_text("3 rows × 3 columns, 1 missing")).to_be_visible()


def edit_the_grid(page):
    tab(page, "Grid")
    core = page.get_by_role("button", name="C-3", exact=True)
    core.hover()
    x, y = on_screen(page, *centre("C-3"))
    page.mouse.down()
    page.mouse.move(x + 6, y + 4, steps=3)
    page.mouse.up()
    page.get_by_role("button", name="Add below").click()
    expect(page.get_by_text("8 cores in 4 rows and 3 columns")).to_be_visible()
    page.keyboard.press("z")
    page.get_by_text("Start from an even grid").click()
    page.get_by_role("button", name="Follow the corners").click()
    corners = [page.get_by_role("button", name=name) for name in ("A-1", "A-3", "C-1", "C-3")]
    for axis in ("cx", "cy"):
        middle = float(page.get_by_role("button", name="B-2").get_attribute(axis))
        assert middle == pytest.approx(sum(float(corner.get_attribute(axis)) for corner in corners) / 4)
    page.get_by_role("button", name="Undo").click()
    page.get_by_role("button", name="Save the grid").click()
    expect(page.locator(".heat .core:is(.scored, .needs-review)")).to_have_count(8)


def load_the_map(page):
    tab(page, "Map")
    pasted = page.get_by_label("Or paste it")
    pasted.fill(MAP.rpartition("\n")[0])
    expect(page.get_by_role("alert")).to_contain_text("The map has 2 rows")
    pasted.fill("P1\tP2\tP3\n\tP5\tP6\nP7\tP8\tP9")
    page.get_by_role("button", name="Lay it that way").click()
    expect(page.locator("#verdict")).not_to_contain_text("where the map is blank")
    page.get_by_label("Rotate").select_option(label="No")
    for flip in page.get_by_label("Flip").all():
        flip.uncheck()
    pasted.fill(MAP.replace("negative", "positive"))
    expect(page.locator("#verdict")).to_contain_text("4 patients, 2 controls")
    page.get_by_role("button", name="Confirm this map").click()
    expect(page.get_by_text("Results are held.")).to_be_visible()
    page.get_by_label("Why they can be trusted").fill("A-2 is a negative tumour")
    page.get_by_role("button", name="Release").click()
    expect(page.get_by_text("released the results: A-2")).to_be_visible()


def correct_a_core(page):
    page.get_by_role("link", name="C-3, P4").click()
    expect(page.locator("#percent")).to_have_text("0.0%")
    page.wait_for_load_state()
    page.keyboard.type("00")
    page.get_by_role("button", name="Undo", exact=True).click()
    expect(page.get_by_text("· undone")).to_be_visible()
    page.wait_for_load_state()
    page.get_by_role("button", name="Positive", exact=True).click()
    page.mouse.click(*on_screen(page, *centre("C-3")))
    expect(page.get_by_text("before 1 correction")).to_be_visible()
    page.get_by_role("button", name="Box ROI").click()
    page.mouse.move(*on_screen(page, *(value - 130 for value in centre("C-3"))))
    page.mouse.down()
    page.mouse.move(*on_screen(page, *(value + 130 for value in centre("C-3"))), steps=3)
    page.mouse.up()
    expect(page.get_by_text("in the ROI")).to_be_visible()


def call_the_tissue(page):
    tab(page, "Tissue calls")
    page.keyboard.type("ui")
    expect(page.locator(".tile[data-call=invasive]")).to_have_count(6)


def review_by_keyboard(page, keys_for):
    """Give each core's keys until the queue is empty, and return the cores' names."""
    place, names = page.locator("#place"), []
    expect(place).to_contain_text("Core 1 of")
    while not page.locator("#finished").is_visible():
        names.append(page.locator("#core-panel h2").inner_text())
        before = place.inner_text()
        page.keyboard.type(keys_for(names[-1]))
        expect(place).not_to_have_text(before)
    return names


def true_scores(name):
    return {0: "00", 10: "23", 50: "43", 92: "63"}[PERCENTS[name]]


def review(page):
    tab(page, "Review")
    expect(page.locator("#place")).to_contain_text("Core 1 of")
    first = page.locator("#core-panel h2").inner_text()
    page.keyboard.type("f")
    expect(page.locator("#place")).to_contain_text("Core 2 of")
    page.keyboard.type("z")
    expect(page.locator("#core-panel h2")).to_have_text(first)
    read = review_by_keyboard(
        page, lambda name: {"C-2": "a", "B-1": "p12,5\n3"}.get(name) or true_scores(name)
    )
    assert {"B-1", "C-2", "C-3"} <= set(read)
    page.keyboard.press("Enter")
    expect(page.get_by_text("Nothing to read")).to_be_visible()

    tab(page, "Agreement")
    page.get_by_role("link", name="a second time").click()
    again = review_by_keyboard(page, true_scores)
    page.keyboard.press("Enter")
    expect(page.get_by_role("row", name="Intra-observer").first).to_contain_text(f"{len(again)} 100%")


def sign_off_and_export(page):
    tab(page, "Patients")
    with page.expect_event("load"):
        page.get_by_label("Maximum").click()
    expect(page.get_by_role("row", name="P1 ")).not_to_contain_text("Cores disagree")
    tab(page, "Heat map")
    page.get_by_role("button", name="Sign off").click()
    expect(page.get_by_role("button", name="Reopen")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("link", name="Cores as CSV").click()
    rows = {
        row["core"]: row for row in csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
    }
    assert [rows[name]["final_qsp"] for name in ("A-3", "B-1", "B-3", "C-1", "C-2")] == [
        "4",
        "2",
        "",
        "6",
        "2",
    ]
    assert (rows["C-2"]["reading"], rows["C-3"]["corrections"], rows["C-3"]["roi"]) == ("accepted", "1", "1")
    assert rows["B-1"]["final_percent"] == "12.5"
    tab(page, "Report")
    expect(page.get_by_text("Patients (invasive cores, maximum)")).to_be_visible()
    tab(page, "Heat map")
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Reopen").click()
    expect(page.get_by_role("button", name="Sign off")).to_be_visible()


def import_and_retrain(page):
    page.goto("/admin/quickscore?marker=ER")
    page.get_by_role("link", name="Import past scores").click()
    page.wait_for_url("**/past-scores?*")
    sheet = b"position,QSP,QSS\nA-3,4,3\nB-2,4,2\nC-1,6,3\n"
    page.get_by_label("Sheet").set_input_files({"name": "past.csv", "mimeType": "text/csv", "buffer": sheet})
    page.get_by_role("button", name="Import 3 scores").click()
    page.get_by_role("button", name="Retrain").click()
    expect(page.get_by_role("heading", name="Version 1 on your own cores")).to_be_visible()


@pytest.mark.parametrize("database", ["postgresql"])
def test_from_a_scanned_slide_to_a_signed_off_table_and_a_retrained_model(admin_page):
    upload(admin_page)
    edit_the_grid(admin_page)
    load_the_map(admin_page)
    correct_a_core(admin_page)
    call_the_tissue(admin_page)
    review(admin_page)
    sign_off_and_export(admin_page)
    import_and_retrain(admin_page)
