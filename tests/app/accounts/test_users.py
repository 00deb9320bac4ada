from urllib.parse import urlsplit


def test_invited_user_sets_a_password_and_gets_the_role(admin, client_as):
    link = admin.post("/api/v1/admin/users", json={"username": "New@lab.example", "role": "viewer"}).json()[
        "link"
    ]
    newcomer = client_as(None)
    newcomer.post(urlsplit(link).path, data={"password": "a long enough one"}, follow_redirects=False)
    me = newcomer.get("/api/v1/me").json()
    assert (me["username"], me["role"]) == ("new@lab.example", "viewer")
    assert (
        admin.post("/api/v1/admin/users", json={"username": me["username"], "role": "admin"}).status_code
        == 409
    )


def test_disabling_and_resetting_take_effect_at_once(admin, viewer, pathologist):
    ids = {user["username"]: user["id"] for user in admin.get("/api/v1/admin/users").json()}
    assert "disabled" in admin.post(f"/admin/users/{ids['viewer']}", data={"disabled": "true"}).text
    assert "/setup/" in admin.post(f"/admin/users/{ids['pathologist']}/reset").text
    assert viewer.get("/api/v1/me").status_code == pathologist.get("/api/v1/me").status_code == 401


def test_anybody_corrects_their_own_name(viewer):
    viewer.post("/account/name", data={"name": " Zoë Reader "})
    assert viewer.get("/api/v1/me").json()["name"] == "Zoë Reader"


def test_only_admin_cannot_be_removed(admin):
    me = admin.get("/api/v1/me").json()["id"]
    for change in ({"role": "viewer"}, {"disabled": True}):
        assert admin.patch(f"/api/v1/admin/users/{me}", json=change).status_code == 409


def test_command_line_manages_accounts(acinus, settings, client_as):
    assert "/setup/" in acinus("user", "add", "reader", settings=settings).stdout
    token = acinus("user", "token", "reader", settings=settings).stdout.strip()
    me = client_as(None).get("/api/v1/me", headers={"Authorization": f"Bearer {token}"})
    assert me.json()["role"] == "pathologist"
    assert "no user nobody" in acinus("user", "reset", "nobody", settings=settings, status=1).stderr
