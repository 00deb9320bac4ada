"""Backing up a library while people work in it."""

import tempfile
from collections.abc import Iterable
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

import sqlalchemy as sa

from acinus.errors import AcinusError
from app.audit import trail
from app.db import now
from app.keeping import rows
from app.keeping.archive import MANIFEST, Manifest, blocks, pour
from app.keeping.check import Fault, Finding, Track
from app.library import Library
from app.storage import files
from app.storage.tables import StoredFile

_NOT_KEPT = ("alembic_version", "workers")
_TRIES = 5


class _FileErased(Exception):
    """A file of the snapshot was erased before it could be copied."""


def back_up(library: Library, target: Path, *, track: Track = iter) -> list[Finding]:
    """Write the library as it stood at one moment. Returns the files that were found damaged."""
    if target.exists():
        raise AcinusError(f"{target} exists already. A backup never replaces a file: choose another name.")
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".acinus-backup-") as folder:
        draft = Path(folder, "draft")
        draft.touch(mode=0o600)
        for _ in range(_TRIES):
            try:
                damage = _write(library, draft, track)
            except _FileErased:
                continue
            files.flush(draft)
            draft.rename(target)
            with library.write() as db:
                trail.record(db, None, "backed up", "library")
            return damage
    raise AcinusError("Files were being removed faster than they could be backed up. Try again later.")


def _write(library: Library, draft: Path, track: Track) -> list[Finding]:
    with ZipFile(draft, "w") as archive:

        def add(name: str, content: Iterable[bytes], compression: int) -> str:
            member = ZipInfo(name)
            member.compress_type = compression
            with archive.open(member, "w", force_zip64=True) as stream:
                manifest.checksums[name] = pour(content, stream)
            return manifest.checksums[name]

        with library.engine.connect() as snapshot:
            if snapshot.dialect.name == "postgresql":
                snapshot.execution_options(isolation_level="REPEATABLE READ")
            revision = snapshot.exec_driver_sql("SELECT version_num FROM alembic_version").scalar_one()
            manifest = Manifest(made_at=now(), revision=revision, last_ids=rows.last_ids(snapshot))
            stored = [
                (name, sha256)
                for name, sha256 in snapshot.execute(sa.select(StoredFile.name, StoredFile.sha256))
            ]
            for table in rows.reflect(snapshot).sorted_tables:
                if table.name not in _NOT_KEPT:
                    add(f"tables/{table.name}.jsonl", rows.dump(snapshot, table), ZIP_DEFLATED)

        # Stored files never change, so they still match the snapshot unless they are gone.
        damage = []
        for name, sha256 in track(stored):
            try:
                with files.path(library, name).open("rb") as stream:
                    if add(f"files/{name}", blocks(stream), ZIP_STORED) != sha256:
                        damage.append(Finding(Fault.ALTERED, name))
            except FileNotFoundError:
                with library.read() as db:
                    if db.get(StoredFile, name) is None:
                        raise _FileErased from None
                damage.append(Finding(Fault.MISSING, name))
        archive.writestr(MANIFEST, manifest.model_dump_json())
    return damage
