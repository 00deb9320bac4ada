import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from fastapi.testclient import TestClient
from sqlalchemy import func, select

from acinus.errors import AcinusError
from app.cases.tables import Case, Reading
from app.db import all_tables
from app.keeping.backup import back_up
from app.keeping.check import check
from app.keeping.restore import restore
from app.library import Library
from app.settings import Settings
from app.storage import files
from app.storage.tables import StoredFile
from app.web.application import create_app
from tests.support.browser import session_cookie
from tests.support.filled import HOSTILE, REFERENCES, routes

RELEASED = sorted(Path(__file__).with_name("released").glob("*.zip"))
on_sqlite = pytest.mark.parametrize("database", ["sqlite"])


@pytest.fixture
def other(database, postgres, tmp_path):
    """An empty library on the other kind of database."""
    url = postgres.url(postgres.new_database()) if database == "sqlite" else None
    with closing(Library(Settings(data=tmp_path / "other", database_url=url, encoder="none"))) as library:
        yield library


def answers(library, addresses):
    cookie = {"Cookie": "=".join(session_cookie(library, "admin"))}
    with TestClient(create_app(library), base_url="http://localhost/api/v1", headers=cookie) as client:
        return [client.get(address).raise_for_status().json() for address in addresses]


def stored_names(library):
    with library.read() as db:
        return list(db.scalars(select(StoredFile.name).order_by(StoredFile.name)))


def test_backup_taken_under_load_gives_the_same_library_on_the_other_database(
    filled, other, pathologist, tmp_path
):
    written, stop = threading.Semaphore(0), threading.Event()

    def keep_scoring():
        while not stop.is_set():
            pathologist.post("/api/v1/cases/1/readings", json={"gleason": "4+3"}).raise_for_status()
            written.release()

    def slowly(stored):
        assert written.acquire(timeout=60)
        return stored

    with ThreadPoolExecutor(1) as pool:
        scoring = pool.submit(keep_scoring)
        slowly(None)
        try:
            assert back_up(filled, tmp_path / "backup.zip", track=slowly) == []
        finally:
            stop.set()
        scoring.result()
    restore(other, tmp_path / "backup.zip")

    same = [f"/cases/{n}{part}" for n in (2, 3, 4) for part in ("", "/readings", "/matches")]
    same += ["/arrays/1/cores", "/admin/models"]
    assert answers(other, same) == answers(filled, same)
    (then,), (now,) = (answers(library, ["/cases/1/readings"]) for library in (other, filled))
    assert len(then) > 1
    assert then == now[: len(then)]
    with other.read() as db:
        assert db.get(Case, 1).shown_reading_id == db.scalar(select(func.max(Reading.id)))
    assert check(other) == []


def test_backup_starts_again_when_a_case_is_erased_under_it(filled, admin, other, tmp_path):
    def erasing(stored):
        admin.delete("/api/v1/cases/2")
        admin.delete("/api/v1/admin/cases/2")
        return stored

    assert back_up(filled, tmp_path / "backup.zip", track=erasing) == []
    restore(other, tmp_path / "backup.zip")
    assert stored_names(other) == stored_names(filled)
    assert check(other) == []


def test_restore_overwrites_only_when_asked(filled, filled_backup, pathologist):
    pathologist.delete("/api/v1/cases/1")
    with pytest.raises(AcinusError, match="a library here already"):
        restore(filled, filled_backup)
    assert pathologist.get("/api/v1/cases/1").status_code == 404
    restore(filled, filled_backup, replace=True)
    assert answers(filled, ["/cases/1"])[0]["label"] == f"{HOSTILE}1"


@on_sqlite
@pytest.mark.parametrize("harm", ["cut short", "a file changed", "a table changed", "a name that climbs"])
def test_damaged_backup_changes_nothing(filled, filled_backup, tmp_path, harm):
    damaged, before = tmp_path / "damaged.zip", stored_names(filled)
    changed = {"a file changed": f"files/{before[0]}", "a table changed": "tables/cases.jsonl"}.get(harm)
    with zipfile.ZipFile(filled_backup) as source, zipfile.ZipFile(damaged, "w") as target:
        for name in source.namelist():
            content = source.read(name) + b" " * (name == changed)
            if harm == "a name that climbs":
                name, content = (
                    name.replace("files/", "files/../../"),
                    content.replace(b'"files/', b'"files/../../'),
                )
            target.writestr(name, content)
    if harm == "cut short":
        damaged.write_bytes(damaged.read_bytes()[:-500])
    with pytest.raises(AcinusError, match="damaged"):
        restore(filled, damaged, replace=True)
    assert stored_names(filled) == before
    assert check(filled) == []


@on_sqlite
def test_check_names_missing_altered_and_orphaned_files(filled, acinus, settings):
    missing, altered, *_ = stored_names(filled)
    files.path(filled, missing).unlink()
    files.path(filled, altered).write_bytes(b"something else")
    files.path(filled, "stray").touch()
    lines = acinus("check", settings=settings, status=1).stdout.splitlines()
    assert set(lines[:-1]) == {
        f"missing\tfiles/{missing}",
        f"altered\tfiles/{altered}",
        "orphaned\tfiles/stray",
    }
    assert "damaged" in acinus("backup", "backup.zip", settings=settings, status=1).stdout
    assert "exists already" in acinus("backup", "backup.zip", settings=settings, status=1).stderr


def test_what_each_release_stored_opens_whole(library, client_as):
    assert RELEASED
    for backup in RELEASED:
        restore(library, backup, replace=True)
        assert check(library) == []
        with library.read() as db, zipfile.ZipFile(backup) as archive:
            for name in (
                "cases",
                "readings",
                "patients",
                "slides",
                "analyses",
                "model_versions",
                "tma_cores",
            ):
                rows = db.scalar(select(func.count()).select_from(all_tables().tables[name]))
                assert rows == len(archive.read(f"tables/{name}.jsonl").splitlines()) > 0
        admin = client_as("admin")
        statuses = {
            address: admin.get(address).status_code
            for method, _, address in routes(admin.app)
            if method == "GET"
        }
        assert {address for address, status in statuses.items() if status >= 500} == set()
        assert admin.get("/api/v1/cases").json()["total"] == 1 + REFERENCES
        assert len(admin.get("/api/v1/cases/1/matches").json()["matches"]) == 5
        assert admin.get("/api/v1/slides/1/overlays/types/0/0/0.png").is_success
