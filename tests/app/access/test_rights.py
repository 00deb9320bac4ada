from pathlib import Path

import pytest

from tests.support.browser import session_cookie
from tests.support.filled import routes

ROLES = ["anybody", "viewer", "pathologist", "admin"]
LINES = [line.split() for line in Path(__file__).with_name("rights.txt").read_text().splitlines()[1:]]
LEAST_ROLE = {(method, pattern): role for role, method, pattern in LINES}


def is_refused(response):
    return response.status_code in (401, 403) or response.headers.get("location", "").startswith("/login?")


@pytest.mark.parametrize("database", ["sqlite"])
def test_table_of_rights_lists_every_route_and_no_other(client_as):
    assert {(method, pattern) for method, pattern, _ in routes(client_as(None).app)} == set(LEAST_ROLE)


def test_every_route_admits_its_roles_and_refuses_the_others(filled, client_as):
    client, wrong = client_as(None), []
    # What changes nothing comes first, so that later requests still find what they name.
    walk = sorted(
        routes(client.app), key=lambda route: (route[0] != "GET", route[0] == "DELETE", "bin" in route[1])
    )
    for role in ROLES:
        cookie = {} if role == "anybody" else {"Cookie": "=".join(session_cookie(filled, role))}
        for method, pattern, address in sorted(walk, key=lambda route: route[1] == "/logout"):
            response = client.request(method, address, headers=cookie, follow_redirects=False)
            allowed = ROLES.index(role) >= ROLES.index(LEAST_ROLE[method, pattern])
            if is_refused(response) == allowed or response.status_code >= 500:
                wrong.append((role, method, pattern, response.status_code))
    assert not wrong


def test_nothing_of_a_binned_case_or_array_is_served(filled, admin):
    core_slide = admin.get("/api/v1/cores/1").json()["slide_id"]
    named = ("{case_id}", "{slide_id}", "{array_id}", "{core_id}")
    addresses = [
        address
        for method, pattern, address in routes(admin.app)
        if method == "GET" and any(name in pattern for name in named)
    ]
    addresses.append(f"/api/v1/slides/{core_slide}/thumbnail.jpg")
    assert admin.get("/api/v1/slides/1/tiles/0/0/0.jpg").is_success
    assert admin.delete("/api/v1/cases/1").is_success
    assert admin.delete("/api/v1/arrays/1").is_success
    assert [address for address in addresses if admin.get(address).status_code != 404] == []
