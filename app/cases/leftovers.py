"""Clearing up files after a transaction that went wrong."""

from collections.abc import Iterable

from app.library import Library
from app.storage import files
from app.storage.tables import StoredFile


def discard_unrecorded(library: Library, written: Iterable[StoredFile]) -> None:
    """A commit that failed may still have gone through, so only the database can say what is unused."""
    with library.read() as db:
        for file in written:
            if db.get(StoredFile, file.name) is None:
                files.path(library, file.name).unlink(missing_ok=True)
