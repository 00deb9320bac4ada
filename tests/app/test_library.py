import shutil
from contextlib import closing

import pytest
from pydantic import SecretStr
from sqlalchemy import func, select

from acinus.errors import AcinusError
from app.audit import trail
from app.audit.tables import AuditEvent
from app.keeping.restore import restore
from app.library import Library
from app.settings import load_settings
from app.storage import files

EVENTS = select(func.count(AuditEvent.id))


def record_an_event(library):
    with library.write() as db:
        trail.record(db, None, "viewed", "case:1")


def test_a_reader_does_not_see_what_is_committed_while_it_reads(library):
    with library.read() as db:
        assert db.scalar(EVENTS) == 0
        record_an_event(library)
        assert db.scalar(EVENTS) == 0
    with library.read() as db:
        assert db.scalar(EVENTS) == 1


@pytest.fixture
def stored(library):
    file = files.write(library, "slides/a", lambda path: path.write_text("pixels"))
    with library.write() as db:
        db.add(file)


def test_folder_is_refused_with_the_other_kind_of_database(stored, settings, database, postgres):
    other_url = SecretStr(postgres.url(postgres.new_database())) if database == "sqlite" else None
    with pytest.raises(AcinusError, match="ACINUS_DATABASE_URL"):
        Library.open(settings.model_copy(update={"database_url": other_url}), create=True)
    Library.open(settings).close()


def test_database_is_refused_without_its_files(stored, library, settings):
    shutil.rmtree(library.files_folder)
    with pytest.raises(AcinusError, match="files are not in"):
        Library.open(settings, create=True)


def test_empty_database_is_no_library(postgres, tmp_path):
    with pytest.raises(AcinusError, match="no library"):
        Library.open(load_settings(data=tmp_path, database_url=postgres.url(postgres.new_database())))


def test_restoring_what_is_no_backup_creates_nothing(tmp_path):
    (tmp_path / "notes.zip").write_text("notes")
    with pytest.raises(AcinusError, match="not an Acinus backup"):
        restore(Library(load_settings(data=tmp_path / "new")), tmp_path / "notes.zip")
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize(
    ("name", "value", "advice"),
    [
        ("DATBASE_URL", "postgresql://secret@localhost/acinus", "Did you mean ACINUS_DATABASE_URL"),
        ("DATABASE_URL", "postgresql://acinus:secret@localhost:port/acinus", "must look like"),
        ("DATABASE_URL", "postgres secret", "must look like"),
        ("BROKER_URL", "secret@localhost:6379", "like redis://"),
        ("PUBLIC_URL", "acinus.example", "like https://"),
    ],
)
def test_wrong_setting_is_named_and_its_secret_is_not(monkeypatch, tmp_path, name, value, advice):
    monkeypatch.setenv(f"ACINUS_{name}", value)
    with pytest.raises(AcinusError, match=advice) as refusal:
        Library.open(load_settings(data=tmp_path), create=True)
    assert "secret" not in str(refusal.value)


def test_a_library_opens_while_another_process_writes(library):
    with library.write() as db:
        db.connection()  # takes SQLite's one write lock
        with closing(Library.open(library.settings)) as second:
            assert second.folder == library.folder
