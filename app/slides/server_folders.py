"""Taking slides from the folders that an admin allows, without copying them."""

from pathlib import Path

from acinus.errors import AcinusError
from acinus.slides.bundles import find_slides, slide_files
from app.accounts.tables import User
from app.audit import trail
from app.db import Session
from app.errors import Forbidden
from app.library import Library
from app.slides import uploads
from app.slides.tables import Upload

MOST_SLIDES = 5000


def find(library: Library, typed: str) -> dict[str, Path]:
    """The slide at a path, or all those in a folder, by their names within it.

    The path is whole, or counts from an allowed folder.
    """
    allowed = [folder.resolve() for folder in library.settings.import_folders]
    if not allowed:
        raise Forbidden("No server folder is allowed. An admin can name some in ACINUS_IMPORT_FOLDERS.")

    def is_allowed(path: Path) -> bool:
        return any(path.resolve().is_relative_to(folder) for folder in allowed)

    try:
        candidates = [folder / typed.strip().strip('"') for folder in allowed]
        target = next((path.resolve() for path in candidates if is_allowed(path) and path.exists()), None)
    except (OSError, ValueError, RuntimeError):
        target = None
    if target is None:  # the same words either way, so that nobody learns what exists elsewhere
        raise AcinusError("There is nothing at this path in the allowed server folders.")
    entries = find_slides(target) if target.is_dir() else [target]
    if not 0 < len(entries) <= MOST_SLIDES:
        raise AcinusError(
            f"The folder holds {len(entries):,} slides. It must hold from 1 to {MOST_SLIDES:,}."
        )
    if not all(is_allowed(part) for entry in entries for part in slide_files(entry).values()):
        raise Forbidden("A file here is a link to somewhere outside the allowed server folders.")
    base = target if target.is_dir() else target.parent
    return {entry.relative_to(base).as_posix(): entry.resolve() for entry in entries}


def offer(db: Session, found: dict[str, Path], *, by: User) -> list[Upload]:
    """Make what `find` gave into finished uploads, which features claim like any others."""
    trail.record(db, by, "read a server folder", f"user:{by.id}", f"{len(found)} slides")
    return [
        uploads.add(db, name=name, size=path.stat().st_size, by=by, server_path=path)
        for name, path in found.items()
    ]
