"""Restoring a backup, into either kind of database."""

import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import sqlalchemy as sa
from pydantic import ValidationError

from acinus.errors import AcinusError
from app.audit import trail
from app.jobs import presence
from app.keeping import check, rows
from app.keeping.archive import MANIFEST, Manifest, pour
from app.library import Library
from app.schema import migrate
from app.storage import files

# What a server leaves behind merely by having been started.
_NOT_DATA = ("alembic_version", "workers", "tokens", "sign_in_attempts")


def restore(library: Library, source: Path, *, replace: bool = False) -> Manifest:
    """Nothing changes until the whole backup has been verified, and the tables change in one transaction."""
    with _reading(source) as archive:
        manifest = Manifest.model_validate_json(archive.read(MANIFEST))
    with library.altering() as connection:
        _refuse_to_overwrite(library, connection, replace=replace)
    with tempfile.TemporaryDirectory(dir=library.folder, prefix="restoring-") as scratch:
        folder = Path(scratch)
        with _reading(source) as archive:
            _unpack(archive, manifest, folder)
        with library.altering() as connection:
            _load_tables(connection, manifest, folder / "tables")
            for name in manifest.checksums:
                if name.startswith("files/"):
                    target = files.path(library, name.removeprefix("files/"))
                    target.parent.mkdir(parents=True, exist_ok=True)
                    (folder / name).replace(target)
                    files.flush(target)
    check.remove_orphans(library, older_than_seconds=0)
    for leftovers in ("cache", "uploads"):
        shutil.rmtree(library.folder / leftovers, ignore_errors=True)
    with library.write() as db:
        trail.record(db, None, "restored", "library")
    return manifest


def _refuse_to_overwrite(library: Library, connection: sa.Connection, *, replace: bool) -> None:
    tables = rows.reflect(connection).tables
    has_rows = any(
        connection.execute(table.select().limit(1)).first()
        for name, table in tables.items()
        if name not in _NOT_DATA
    )
    if not replace and (has_rows or any(path.is_file() for path in library.files_folder.rglob("*"))):
        raise AcinusError(
            "There is a library here already. Restore into an empty folder and database, "
            "or give --replace to discard this one."
        )
    if "workers" in tables:
        with library.read() as db:
            if presence.alive(db):
                raise AcinusError("Acinus is running on this library. Stop it and its workers first.")


@contextmanager
def _reading(source: Path) -> Iterator[ZipFile]:
    try:
        with ZipFile(source) as archive:
            yield archive
    except (BadZipFile, KeyError, ValidationError, EOFError, zlib.error) as error:
        raise AcinusError(f"{source} is damaged, or is not an Acinus backup. Nothing was changed.") from error


def _unpack(archive: ZipFile, manifest: Manifest, folder: Path) -> None:
    if sum(archive.getinfo(name).file_size for name in manifest.checksums) > shutil.disk_usage(folder).free:
        raise AcinusError("There is not enough free space for this backup. Nothing was changed.")
    for name, sha256 in manifest.checksums.items():
        target = folder / name
        if ".." in Path(name).parts or not name.startswith(("tables/", "files/")):
            raise BadZipFile(name)
        target.parent.mkdir(parents=True, exist_ok=True)
        with archive.open(name) as member, target.open("wb") as stream:
            if pour(member, stream) != sha256:
                raise AcinusError(f"The backup is damaged: {name} has another checksum. Nothing was changed.")


def _load_tables(connection: sa.Connection, manifest: Manifest, folder: Path) -> None:
    rows.reflect(connection).drop_all(connection)
    migrate(connection, manifest.revision)
    for table in rows.reflect(connection).sorted_tables:
        if f"tables/{table.name}.jsonl" in manifest.checksums:
            with (folder / f"{table.name}.jsonl").open("rb") as lines:
                rows.load(connection, table, lines)
        if table.name in manifest.last_ids:
            rows.set_last_id(connection, table.name, manifest.last_ids[table.name])
    migrate(connection)
