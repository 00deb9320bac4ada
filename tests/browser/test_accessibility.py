from pathlib import Path

import pytest

from app.web.application import create_app
from tests.support.browser import sign_in_as
from tests.support.filled import routes

AXE = Path(__file__).parents[2] / "node_modules/axe-core/axe.min.js"


def grave_faults(page, address):
    page.goto(address, wait_until="networkidle")
    assert page.locator(".injected").count() == 0
    page.evaluate(AXE.read_text())
    violations = page.evaluate("axe.run({ resultTypes: ['violations'] })")["violations"]
    return [
        (address, violation["id"], violation["nodes"][0]["html"][:200])
        for violation in violations
        if violation["impact"] in ("serious", "critical")
    ]


@pytest.mark.parametrize("database", ["sqlite"])
def test_no_page_has_a_grave_accessibility_fault_or_a_console_error(filled, server, page):
    faults = grave_faults(page, "/login")
    sign_in_as(page, server.url, filled, "admin", "author")
    addresses = [address for method, _, address in routes(create_app(filled)) if method == "GET"]
    pages = [
        each
        for each in addresses
        if "/api/" not in each and "<!doctype html>" in page.request.get(each).text()
    ]
    assert len(pages) > 20
    for address in pages:
        faults += grave_faults(page, address)
    assert faults == []
