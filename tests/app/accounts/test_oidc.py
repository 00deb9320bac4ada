import pytest
from pydantic import SecretStr

from app.accounts import invitations
from app.accounts.roles import Role
from tests.support.oidc import CLIENT_ID, CLIENT_SECRET, new_key, running_provider

READER = "reader@lab.example"


@pytest.fixture(scope="module")
def provider():
    with running_provider() as provider:
        yield provider


@pytest.fixture
def settings(settings, provider):
    settings.public_url, settings.oidc_issuer = "http://localhost", provider.url
    settings.oidc_client_id, settings.oidc_client_secret = CLIENT_ID, SecretStr(CLIENT_SECRET)
    return settings


@pytest.fixture
def invitation(library):
    with library.write() as db:
        return invitations.invite(db, READER, role=Role.PATHOLOGIST, by=None).rpartition("/")[2]


@pytest.fixture
def sign_in(client_as, provider):
    def sign_in(claims, *, key=None, returning=None, **query):
        client = client_as(None)
        at_provider = client.get("/login/oidc", params=query, follow_redirects=False).headers["location"]
        client = returning or client
        client.get(provider.consent(at_provider, claims, key=key), follow_redirects=False)
        return client.get("/api/v1/me").json().get("username")

    return sign_in


def test_verified_email_finds_the_invited_account_and_keeps_it(invitation, sign_in):
    claims = {"sub": "one", "email": READER.upper(), "email_verified": True}
    assert sign_in(claims | {"email_verified": False}) is None
    assert sign_in(claims) == READER
    assert sign_in(claims | {"sub": "two"}) is None


def test_invitation_link_ties_an_account_to_the_provider(invitation, sign_in, client_as):
    assert sign_in({"sub": "one"}) is None
    assert sign_in({"sub": "one"}, invitation=invitation) == READER
    assert sign_in({"sub": "one"}) == READER
    assert client_as(None).get(f"/setup/{invitation}").status_code == 404


def test_answer_that_is_forged_stale_or_meant_for_another_is_refused(invitation, sign_in, client_as):
    for wrong in ({"aud": "another"}, {"nonce": "another"}, {"iss": "http://localhost"}, {"exp": 1}):
        assert sign_in({"sub": "one"} | wrong, invitation=invitation) is None
    assert sign_in({"sub": "one"}, key=new_key(), invitation=invitation) is None
    assert sign_in({"sub": "one"}, returning=client_as(None), invitation=invitation) is None
