import pytest
from playwright.sync_api import expect

from app.jobs import service
from app.jobs.tables import Job
from app.matching.retraining import SUBJECT


@pytest.fixture
def settings(settings):
    settings.workers = 0
    return settings


@pytest.mark.parametrize("database", ["sqlite"])
def test_job_that_ends_does_not_cancel_a_link_that_was_just_clicked(admin_page, library):
    page, held = admin_page, []
    with library.write() as db:
        job = service.enqueue(db, "matching.retrain", subject=SUBJECT)
    page.clock.set_fixed_time(0)  # however slow the machine, the click stays recent
    page.goto("/admin/retrieval")
    page.route("**/admin/users", lambda route: held.append(route))
    with page.expect_request("**/admin/users"):
        page.get_by_role("link", name="Users").click(no_wait_after=True)
    with library.write() as db:
        service.cancel(db, db.get(Job, job.id))
    for _ in range(2):  # the second is asked for only if the first reloaded nothing
        page.wait_for_event("response", lambda response: "hx-refresh" in response.headers)
    held[0].continue_()
    expect(page.get_by_role("heading", name="Users")).to_be_visible()
