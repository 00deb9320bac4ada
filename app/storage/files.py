"""Storing a file takes two steps, so that no transaction waits for a disk.

`write` or `take` puts it in place for good, under a name never used before. Adding the row that they return
makes it part of the library. A crash between the two leaves an orphan, never a row without its file.
"""

import hashlib
import os
import shutil
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from sqlalchemy import delete

from app.db import Session
from app.library import Library
from app.storage.tables import StoredFile


def path(library: Library, name: str) -> Path:
    return library.files_folder / name


def new_name(folder: str, suffix: str = "") -> str:
    """A name such as `slides/3f/3f9c….svs`, which says nothing of the patient."""
    token = uuid.uuid4().hex
    return f"{folder}/{token[:2]}/{token}{suffix}"


def checksum(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def write(
    library: Library, name: str, writer: Callable[[Path], object], *, sha256: str | None = None
) -> StoredFile:
    """Store what `writer` writes to the path that it is given. Pass `sha256` where it is known already."""
    target = path(library, name)
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        writer(target)
        flush(target)
    except BaseException:
        target.unlink(missing_ok=True)
        raise
    return StoredFile(name=name, sha256=sha256 or checksum(target), size=target.stat().st_size)


def take(
    library: Library, name: str, source: Path, *, link: bool = False, sha256: str | None = None
) -> StoredFile:
    """Store a copy of `source`. `link` saves the copying, for a file of our own that nobody will change."""

    def place(target: Path) -> None:
        if link:
            with suppress(OSError):  # not every file system has hard links
                target.hardlink_to(source)
                return
        shutil.copyfile(source, target)

    return write(library, name, place, sha256=sha256)


def release(db: Session, names: Iterable[str]) -> None:
    """Remove files from the library, and from the disk once that is committed."""
    for name in names:
        db.execute(delete(StoredFile).where(StoredFile.name == name))
        db.after_commit(partial(path(db.library, name).unlink, missing_ok=True))


def discard_unrecorded(library: Library, written: Iterable[StoredFile]) -> None:
    """Clear up after a failed transaction. Its commit may have gone through, so the database is asked."""
    with library.read() as db:
        for file in written:
            if db.get(StoredFile, file.name) is None:
                path(library, file.name).unlink(missing_ok=True)


@contextmanager
def kept_if_recorded(library: Library, *written: StoredFile) -> Iterator[None]:
    """Around the transaction that may record these files. One left behind would outlive an erasure."""
    try:
        yield
    finally:
        discard_unrecorded(library, written)


def flush(file: Path) -> None:
    """Make a file and its name survive a power cut."""
    with file.open("rb+") as stream:
        os.fsync(stream.fileno())
    if os.name == "posix":
        folder = os.open(file.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
