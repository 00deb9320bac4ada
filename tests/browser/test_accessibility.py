"""axe-core on every page: empty, full, waiting and failing."""

from pathlib import Path

import pytest

from app.accounts import invitations
from app.accounts.roles import Role
from app.web.application import create_app
from tests.support.browser import sign_in_as
from tests.support.filled import routes
from tests.support.slide_files import encoded, tissue
from tests.support.slides import upload

pytestmark = pytest.mark.parametrize("database", ["sqlite"])
AXE = Path(__file__).parents[2] / "node_modules/axe-core/axe.min.js"


@pytest.fixture
def settings(settings):
    settings.workers = 0  # so that each page stays in the state in which it is checked
    return settings


def grave_faults(page, *addresses, wait_until="load"):
    faults = []
    for address in addresses:
        page.goto(address, wait_until=wait_until)
        assert page.locator(".injected").count() == 0
        page.evaluate(AXE.read_text())
        faults += [
            (address, violation["id"], violation["nodes"][0]["html"][:200])
            for violation in page.evaluate("axe.run({ resultTypes: ['violations'] })")["violations"]
            if violation["impact"] in ("serious", "critical")
        ]
    return faults


def pages_of(library, page):
    """The addresses that give a whole page in this library."""
    addresses = [each for method, _, each in routes(create_app(library)) if method == "GET"]
    answers = [page.request.get(each) for each in addresses if "/api/" not in each]
    return sorted({each.url for each in answers if each.ok and "<!doctype html>" in each.text()})


def test_no_full_page_has_a_grave_fault_or_a_console_error(filled, server, page):
    faults = grave_faults(page, "/login")
    sign_in_as(page, server.url, filled, "admin", "author")
    pages = pages_of(filled, page)
    assert len(pages) > 20
    assert faults + grave_faults(page, *pages, wait_until="networkidle") == []


def test_no_empty_waiting_or_failing_page_has_one(library, server, page, pathologist, admin):
    # Polling would replace parts of a page while they are checked.
    page.add_init_script("addEventListener('htmx:beforeRequest', (event) => event.preventDefault())")
    with library.write() as db:
        invitation = invitations.invite(db, "newcomer", role=Role.VIEWER, by=None)
    faults = grave_faults(page, invitation.replace(library.settings.base_url, ""), "/setup/used")
    sign_in_as(page, server.url, library)
    empty = pages_of(library, page)
    assert len(empty) > 10
    faults += grave_faults(page, *empty, "/nothing")

    for path, details in (("cases", {}), ("arrays", {"marker": "ER"})):
        uploads = [upload(pathologist, "A-1.png", encoded(tissue(seed=len(path))))]
        pathologist.post(
            f"/api/v1/{path}", json={"uploads": uploads, "mpp": 0.5, **details}
        ).raise_for_status()
    affected = ("/cases", "/cases/1", "/tma", "/tma/1", "/admin/jobs")
    faults += grave_faults(page, *affected)

    for job in admin.get("/api/v1/admin/jobs").json()["items"]:
        admin.post(f"/api/v1/admin/jobs/{job['id']}/cancel").raise_for_status()
    assert "Cancelled by an admin" in admin.get("/cases/1").text
    assert faults + grave_faults(page, *affected) == []
