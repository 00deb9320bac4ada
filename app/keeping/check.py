"""Comparing the files in the data folder with the database's record of them."""

import time
from collections.abc import Callable, Iterable
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import select

from app.library import Library
from app.storage import files
from app.storage.tables import StoredFile

Track = Callable[[list[tuple[str, str]]], Iterable[tuple[str, str]]]


class Fault(StrEnum):
    MISSING = "missing"
    ALTERED = "altered"
    ORPHANED = "orphaned"


class Finding(NamedTuple):
    fault: Fault
    name: str


def recorded(library: Library) -> dict[str, str]:
    with library.read() as db:
        return dict(db.execute(select(StoredFile.name, StoredFile.sha256)).all())


def _fault(file: Path, sha256: str) -> Fault | None:
    try:
        return None if files.checksum(file) == sha256 else Fault.ALTERED
    except FileNotFoundError:
        return Fault.MISSING


def orphans(library: Library) -> list[str]:
    root = library.files_folder
    on_disk = {path.relative_to(root).as_posix() for path in root.rglob("*") if path.is_file()}
    return sorted(on_disk - recorded(library).keys())


def check(library: Library, *, track: Track = iter) -> list[Finding]:
    faults = {
        name: _fault(files.path(library, name), sha256)
        for name, sha256 in track([*recorded(library).items()])
    }
    still_there = recorded(library)  # people may have erased some meanwhile
    damaged = [Finding(fault, name) for name, fault in faults.items() if fault and name in still_there]
    return damaged + [Finding(Fault.ORPHANED, name) for name in orphans(library)]


def remove_orphans(library: Library, *, older_than_seconds: float = 24 * 3600) -> None:
    """A young orphan may be the file of a job that has yet to commit."""
    for name in orphans(library):
        file = files.path(library, name)
        if time.time() - file.stat().st_ctime >= older_than_seconds:
            file.unlink()
