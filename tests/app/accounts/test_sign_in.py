from datetime import timedelta

import pytest
from sqlalchemy import select, update

from app.accounts import invitations, throttle, tokens, users
from app.accounts.roles import Role
from app.accounts.tables import Purpose, SignInAttempt, Token, User
from app.db import now

PASSWORD = "a long enough one"


@pytest.fixture
def reader(library):
    with library.write() as db:
        user = users.create(db, "Reader", role=Role.PATHOLOGIST, by=None)
        users.set_password(db, user, PASSWORD)
    return user


def sign_in(client, password=PASSWORD, **more):
    return client.post(
        "/login", data={"username": "READER ", "password": password, **more}, follow_redirects=False
    )


def test_anonymous_api_call_is_401_and_anonymous_page_ends_on_sign_in(client_as):
    client = client_as(None)
    assert client.get("/api/v1/me").status_code == 401
    assert client.get("/healthz").json() == {"status": "ok"}
    page = client.get("/")
    assert (page.status_code, page.url.path) == (200, "/login")


def test_first_admin_link_works_once(library, client_as):
    with library.write() as db:
        link, spare = (invitations.first_admin_link(db).partition(":8000")[2] for _ in range(2))
    client, form = client_as(None), {"username": "first", "password": PASSWORD}
    assert client.post(link, data=form | {"password": "short"}).status_code == 422
    assert client.post(link, data=form, follow_redirects=False).status_code == 303
    assert client.get("/api/v1/me").json()["role"] == "admin"
    for used in (link, spare):
        assert client_as(None).post(used, data=form | {"username": "second"}).status_code == 404
    with library.write() as db:
        assert invitations.first_admin_link(db) is None
        assert db.scalar(select(User.password_hash)).startswith("$argon2id$")


def test_signing_out_ends_the_session_on_the_server(reader, client_as):
    client = client_as(None)
    assert "httponly" in sign_in(client).headers["set-cookie"].lower()
    cookie = {"Cookie": f"acinus_session={client.cookies['acinus_session']}"}
    assert client_as(None).get("/api/v1/me", headers=cookie).status_code == 200
    client.post("/logout")
    assert client_as(None).get("/api/v1/me", headers=cookie).status_code == 401


@pytest.mark.parametrize("database", ["sqlite"])
def test_sign_in_never_leads_to_another_site(reader, client_as):
    client = client_as(None)
    for elsewhere in ("//example.org", "/\\example.org", "https://example.org"):
        assert sign_in(client, next=elsewhere).headers["location"] == "/"
    assert sign_in(client, next="/account").headers["location"] == "/account"


def test_guessing_is_throttled(reader, client_as):
    client = client_as(None)
    assert [sign_in(client, "wrong").status_code for _ in range(11)] == [422] * 10 + [429]
    assert sign_in(client).status_code == 429


def test_lock_out_says_how_long_is_left_and_a_new_password_ends_it(library, reader, client_as):
    with library.write() as db:
        for _ in range(throttle.MOST_FOR_A_USERNAME):
            throttle.count_attempt(db, "reader", "elsewhere")
        db.execute(update(SignInAttempt).values(at=now() - timedelta(minutes=10)))
    assert "in 5 minutes" in sign_in(client_as(None)).text
    with library.write() as db:
        users.set_password(db, db.get(User, reader.id), PASSWORD)
    assert sign_in(client_as(None)).status_code == 303


def test_failed_sign_ins_are_audited_without_what_was_typed(reader, admin, client_as):
    sign_in(client_as(None), "wrong")
    sign_in(client_as(None), "wrong", username=PASSWORD)
    answer = admin.get("/api/v1/admin/audit?action=failed")
    assert [event["subject"] for event in answer.json()["items"]] == ["unknown username", reader.subject]
    assert PASSWORD not in answer.text


@pytest.mark.parametrize("database", ["sqlite"])
def test_only_the_right_password_learns_that_its_account_is_disabled(library, reader, client_as):
    with library.write() as db:
        users.change(db, db.get(User, reader.id), disabled=True, by=None)
    assert "disabled" in sign_in(client_as(None)).text
    assert "disabled" not in sign_in(client_as(None), "wrong").text


def test_idle_session_ends(library, viewer):
    assert viewer.get("/login?next=/account").url.path == "/account"
    with library.write() as db:
        db.execute(update(Token).values(used_at=now() - timedelta(minutes=61)))
    assert viewer.get("/api/v1/me").status_code == 401
    assert "Your session has ended" in viewer.get("/account").text


def test_form_from_another_site_is_refused(pathologist):
    for headers in ({"Origin": "http://localhost:9"}, {"Sec-Fetch-Site": "same-site"}, {"Origin": ""}):
        assert pathologist.post("/account/tokens", data={"label": "x"}, headers=headers).status_code == 403
    assert pathologist.post("/account/tokens", data={"label": "x"}).status_code == 200


def test_unknown_host_is_refused(viewer):
    assert viewer.get("/account", headers={"Host": "rebound.example"}).status_code == 400


def test_cookie_is_secure_behind_https(library, reader, client_as):
    library.settings.public_url = "https://acinus.example"
    assert "secure" in sign_in(client_as(None)).headers["set-cookie"].lower()


def test_api_token_works_until_revoked_and_only_its_owner_revokes(library, reader, client_as):
    with library.write() as db:
        bearer = {"Authorization": f"Bearer {tokens.issue(db, Purpose.API, reader)}"}
        revoke = f"/account/tokens/{tokens.api_tokens(db, reader)[0].id}/revoke"
    program = client_as(None)
    assert program.get("/api/v1/me", headers=bearer).json()["username"] == "reader"
    assert client_as("viewer").post(revoke).status_code == 404
    client_as("pathologist", "reader").post(revoke)
    assert program.get("/api/v1/me", headers=bearer).status_code == 401


def test_changing_a_password_signs_out_elsewhere(reader, client_as):
    here, elsewhere = client_as("pathologist", "reader"), client_as("pathologist", "reader")
    change = {"current": "wrong", "password": "another long one"}
    assert here.post("/account/password", data=change).status_code == 422
    assert here.post("/account/password", data=change | {"current": PASSWORD}).url.path == "/account"
    assert elsewhere.get("/api/v1/me").status_code == 401
    assert sign_in(client_as(None), "another long one").status_code == 303
