"""The pages of an idle server in Chromium, from choosing the files until the result is shown."""

from pathlib import Path

from playwright.sync_api import Page

from benchmarks.served_slides import served
from benchmarks.ways.clock import Clock, Task
from benchmarks.ways.inputs import MARKER, MPP, Inputs
from tests.support.browser import chromium, new_page, sign_in_as

PATIENCE_MS = 300_000


def run(given: Inputs, clock: Clock) -> None:
    with served() as site, chromium() as browser:
        page = new_page(browser, site.server.url)
        page.set_default_timeout(PATIENCE_MS)
        sign_in_as(page, site.server.url, site.library)
        site.wait_until_idle()
        _prostate(page, given, clock)
        site.wait_until_idle()
        _breast(page, given, clock)
        assert not page.faults, page.faults


def _choose(page: Page, *files: Path, zone: int = 0) -> None:
    page.locator("drop-zone").nth(zone).locator("[type=file]").first.set_input_files(files)


def _press(page: Page, name: str) -> None:
    page.get_by_role("button", name=name).first.click()


def _see(page: Page, selector: str) -> None:
    """Playwright's own waits look only twice a second."""
    page.wait_for_function("selector => document.querySelector(selector)", arg=selector, polling=50)


def _retrain(page: Page) -> None:
    _press(page, "train")
    _see(page, "a[href*='version=']")


def _prostate(page: Page, given: Inputs, clock: Clock) -> None:
    page.goto("/cases/imports")
    with clock(Task.IMPORT):
        _choose(page, given.cases)
        _choose(page, *given.case_images, zone=1)
        _press(page, "Preview")
        page.locator("form[action$='/confirm'] button").click()
        _see(page, "#import:not([hx-get])")
    page.goto("/admin/retrieval")
    with clock(Task.RETRAIN_MATCHING):
        _retrain(page)
    with clock(Task.SEARCH):
        page.goto("/cases?q=case1")
    with clock(Task.MATCH):
        _choose(page, given.he)
        _see(page, "form[action$='/scale']")
        page.get_by_label("Microns per pixel").fill(str(MPP))
        _press(page, "Set the scale")
        _see(page, ".match")


def _add_array(page: Page, image: Path, marker: str) -> None:
    page.get_by_label("Marker", exact=True).fill(marker)
    page.get_by_label("Microns per pixel").fill(str(MPP))
    _choose(page, image)
    _press(page, "Add and score")


def _breast(page: Page, given: Inputs, clock: Clock) -> None:
    page.goto("/tma")
    with clock(Task.SPOT):
        _add_array(page, given.spot, "PR")
        _see(page, ".prediction")
    page.goto("/tma")
    with clock(Task.ARRAY):
        _add_array(page, given.array, MARKER)
        _see(page, "#summary:not([hx-get]) a[href$='/map']")
    array = page.url
    page.goto(f"{array}/map")
    with clock(Task.MAP):
        page.locator("[type=file]").set_input_files(given.map)
        _see(page, "button[name=confirm]")
    with page.expect_navigation():
        page.locator("button[name=confirm]").click()
    for task, part, shown in [
        (Task.CORES, "", "#heat svg"),
        (Task.QUEUE, "/review", "#core-panel > *"),
        (Task.PATIENTS, "/patients", "table"),
    ]:
        with clock(task):
            page.goto(array + part)
            _see(page, shown)
    page.goto(f"/admin/quickscore/past-scores?marker={MARKER}")
    with clock(Task.PAST_SCORES):
        page.locator("[type=file]").set_input_files(given.scores)
        with page.expect_navigation():
            page.locator("button[name=confirm]").click()
    page.goto(f"/admin/quickscore?marker={MARKER}")
    with clock(Task.RETRAIN_QUICKSCORE):
        _retrain(page)
