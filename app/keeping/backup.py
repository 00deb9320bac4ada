"""Backing up a library while people work in it."""

import tempfile
from contextlib import suppress
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

import sqlalchemy as sa

from acinus.errors import AcinusError
from app.audit import trail
from app.db import now
from app.keeping import rows
from app.keeping.archive import MANIFEST, Manifest, pour
from app.keeping.check import Fault, Finding, Track, recorded
from app.library import Library
from app.storage import files
from app.storage.tables import StoredFile

_NOT_KEPT = ("alembic_version", "workers")
_TRIES = 10


def back_up(library: Library, target: Path, *, track: Track = iter) -> list[Finding]:
    """Write the library as it stood at one moment. Returns the files that were found damaged."""
    if target.exists():
        raise AcinusError(f"{target} exists already. A backup never replaces a file: choose another name.")
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".acinus-backup-") as folder:
        draft = Path(folder, "draft")
        draft.touch(mode=0o600)
        with ZipFile(draft, "w") as archive:
            damage = _write(library, archive, Path(folder), track)
        files.flush(draft)
        files.flush(draft.rename(target))
    with library.write() as db:
        trail.record(db, None, "backed up", "library")
    return damage


def _write(library: Library, archive: ZipFile, scratch: Path, track: Track) -> list[Finding]:
    """Stored files never change, so a snapshot is whole unless one of its files was removed before its turn.

    Then a newer snapshot is taken, and only its new files are copied: each round is shorter than the last.
    """
    copied: dict[str, str] = {}
    for _ in range(_TRIES):
        manifest, stored = _snapshot(library, scratch)
        for name, _sha256 in track([entry for entry in stored.items() if entry[0] not in copied]):
            with suppress(FileNotFoundError):
                copied[name] = _add(archive, f"files/{name}", files.path(library, name), ZIP_STORED)
        missing = stored.keys() - copied.keys()
        if missing <= recorded(library).keys():
            break
    else:
        raise AcinusError("Files were being removed faster than they could be backed up. Try again later.")
    manifest.checksums = {f"files/{name}": copied[name] for name in stored if name in copied}
    for table in sorted(scratch.glob("*.jsonl")):
        manifest.checksums[f"tables/{table.name}"] = _add(
            archive, f"tables/{table.name}", table, ZIP_DEFLATED
        )
    archive.writestr(MANIFEST, manifest.model_dump_json())
    return [
        Finding(Fault.MISSING if name in missing else Fault.ALTERED, name)
        for name, sha256 in stored.items()
        if copied.get(name) != sha256
    ]


def _snapshot(library: Library, folder: Path) -> tuple[Manifest, dict[str, str]]:
    """Write the tables into `folder`. Also gives the checksum of each stored file that they name."""
    with library.reader.connect() as snapshot:
        revision = snapshot.exec_driver_sql("SELECT version_num FROM alembic_version").scalar_one()
        manifest = Manifest(made_at=now(), revision=revision, last_ids=rows.last_ids(snapshot))
        for table in rows.reflect(snapshot).sorted_tables:
            if table.name not in _NOT_KEPT:
                with (folder / f"{table.name}.jsonl").open("wb") as stream:
                    stream.writelines(rows.dump(snapshot, table))
        return manifest, dict(snapshot.execute(sa.select(StoredFile.name, StoredFile.sha256)).all())


def _add(archive: ZipFile, name: str, file: Path, compression: int) -> str:
    member = ZipInfo(name)
    member.compress_type = compression
    with file.open("rb") as source, archive.open(member, "w", force_zip64=True) as stream:
        return pour(source, stream)
