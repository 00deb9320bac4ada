"""Files on their way in: making room for them, and handing them to the feature that asked."""

import secrets
import shutil
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

from sqlalchemy import event, func, select
from sqlalchemy.orm import SessionTransaction

from acinus.errors import AcinusError
from acinus.slides.bundles import inner_path
from app.accounts.tables import User
from app.db import Session, now
from app.errors import Conflict, NotFound, Throttled
from app.library import Library
from app.slides.tables import Upload
from app.storage import files
from app.storage.tables import StoredFile

MOST_WAITING = 20_000
LONGEST_NAME = 250
SPARE_BYTES = 10**9  # left free for the database and for results


class TooLarge(AcinusError):
    pass


def folder(library: Library) -> Path:
    return library.folder / "uploads"


def path(library: Library, upload: Upload) -> Path:
    return Path(upload.server_path) if upload.server_path else folder(library) / upload.id


def max_bytes(library: Library) -> int:
    return int(library.settings.max_upload_gb * 1e9)


def add(db: Session, *, name: str, size: int, by: User, server_path: Path | None = None) -> Upload:
    if max(len(part.encode(errors="replace")) for part in name.split("/")) > LONGEST_NAME or len(name) > 1000:
        raise AcinusError(f"A file's name is longer than {LONGEST_NAME} characters.")
    upload = Upload(id=secrets.token_hex(16), user_id=by.id, name=str(inner_path(name)), size=size)
    upload.server_path = str(server_path) if server_path else None
    db.add(upload)
    return upload


def begin(db: Session, *, name: str, size: int, by: User) -> Upload:
    """Accept a file of `size` bytes, if there is room for it beside those that are still arriving."""
    library = db.library
    if size > max_bytes(library):
        raise TooLarge(
            f"The file is {size / 1e9:.3g} GB, and the limit is {library.settings.max_upload_gb:g} GB."
        )
    if db.execute(select(func.count()).where(Upload.user_id == by.id)).scalar_one() >= MOST_WAITING:
        raise Throttled(f"You have {MOST_WAITING:,} uploads waiting, which is the limit.")
    folder(library).mkdir(exist_ok=True)
    arriving = db.scalars(select(Upload).where(Upload.sha256.is_(None), Upload.server_path.is_(None)))
    promised = sum(_still_to_come(library, upload) for upload in arriving)
    room = max(0, shutil.disk_usage(folder(library)).free - promised - SPARE_BYTES)
    if size > room:
        raise TooLarge(
            f"The file is {size / 1e9:.3g} GB, and the server's disk has room for {room / 1e9:.3g} GB."
        )
    upload = add(db, name=name, size=size, by=by)
    db.flush()
    path(library, upload).touch()
    return upload


def _still_to_come(library: Library, upload: Upload) -> int:
    """An upload that has been silent for an hour holds no room."""
    try:
        status = path(library, upload).stat()
    except FileNotFoundError:
        return 0
    return upload.size - status.st_size if now().timestamp() - status.st_mtime < 3600 else 0


def find(db: Session, upload_id: str, *, by: User) -> Upload:
    upload = db.get(Upload, upload_id) if upload_id.isalnum() else None
    if upload is None or upload.user_id != by.id or not path(db.library, upload).exists():
        raise NotFound("An upload has expired or was already used. Choose the file again.")
    return upload


def finished(db: Session, upload_ids: Sequence[str], *, by: User) -> list[Upload]:
    """This user's whole uploads, in the order given."""
    if not upload_ids:
        raise AcinusError("Choose a file first.")
    found = [find(db, upload_id, by=by) for upload_id in dict.fromkeys(upload_ids)]
    if not all(upload.sha256 or upload.server_path for upload in found):
        raise Conflict("A file has not finished uploading.")
    return found


def read(library: Library, upload: Upload, *, limit_bytes: int) -> bytes:
    if upload.size > limit_bytes:
        raise AcinusError(f"The file is larger than the limit of {limit_bytes / 1e6:.0f} MB.")
    return path(library, upload).read_bytes()


def keep(db: Session, upload: Upload, name: str) -> StoredFile:
    """Make an upload a stored file of the library, under a name from `files.new_name`."""
    stored = files.take(
        db.library, name, path(db.library, upload), link=upload.server_path is None, sha256=upload.sha256
    )
    db.add(stored)
    remove_unless_committed(db, [stored])
    discard(db, [upload])
    return stored


def remove_unless_committed(db: Session, stored: Sequence[StoredFile]) -> None:
    """For files stored inside a transaction. One left behind would outlive the erasure of its patient."""
    tried: list[Session] = []  # a commit that fails may have gone through, so once it is tried the files stay
    event.listen(db, "before_commit", tried.append)

    def ended(_: Session, transaction: SessionTransaction) -> None:
        if transaction.parent is None and not tried:
            for file in stored:
                files.path(db.library, file.name).unlink(missing_ok=True)

    event.listen(db, "after_transaction_end", ended)


def discard(db: Session, uploads: Iterable[Upload]) -> None:
    """Forget uploads and their names. Nothing is lost unless the transaction commits."""
    for upload in uploads:
        db.delete(upload)
        db.after_commit(partial((folder(db.library) / upload.id).unlink, missing_ok=True))
