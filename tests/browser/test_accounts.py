import pytest
from playwright.sync_api import expect

PASSWORD = "a long enough one"


@pytest.mark.parametrize("database", ["sqlite"])
def test_invited_colleague_signs_in_and_makes_a_token(admin_page):
    page = admin_page
    page.goto("/admin/users")
    page.get_by_label("Username or email").fill("reader")
    page.get_by_role("button", name="Invite").click()
    expect(page.locator("#users")).to_contain_text("reader")
    link = page.locator("#link .row code").inner_text()
    expect(page.get_by_label("Username or email")).to_be_empty()
    page.get_by_label("Username or email").fill("reader")
    page.get_by_role("button", name="Invite").click()
    expect(page.get_by_role("alert")).to_have_text("That username is taken.")

    page.goto(link)
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Set the password").click()
    page.wait_for_url("**/cases")
    page.get_by_role("button", name="Sign out").click()
    page.wait_for_url("**/login")

    page.goto("/account")
    page.get_by_label("Username").fill("reader")
    page.get_by_label("Password").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("wrong")
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")

    page.wait_for_url(lambda url: url.endswith("/account") and "/login" not in url)
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_label("What the new token is for").fill("a script")
    page.get_by_role("button", name="Create a token").click()
    bearer = {"Authorization": f"Bearer {page.locator('#tokens code').inner_text()}"}
    assert page.request.get("/api/v1/me", headers=bearer).json()["username"] == "reader"
    page.get_by_role("button", name="Revoke").click()
    expect(page.locator(".toast")).to_have_text("The token is revoked.")
    assert page.request.get("/api/v1/me", headers=bearer).status == 401
