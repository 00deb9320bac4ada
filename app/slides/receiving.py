"""Writing an upload's bytes as they arrive. The file's length is the record of how far it has come."""

import hashlib
import os
from collections import OrderedDict
from contextlib import suppress
from typing import Any, Self

from sqlalchemy import update

from app.errors import Conflict
from app.library import Library
from app.slides import uploads
from app.slides.tables import Upload
from app.storage import files

BLOCK_BYTES = 1 << 20
_MOST_REMEMBERED = 1000
# Each upload's running checksum, so that the last request needn't read the whole file again.
_digests: OrderedDict[str, tuple[int, Any]] = OrderedDict()


def received_bytes(library: Library, upload: Upload) -> int:
    size = uploads.path(library, upload).stat().st_size
    if size == upload.size and not upload.sha256:  # the request with the last byte never ended
        Receiver(library, upload, size).close()
    return size


class Receiver:
    """One request's part of an upload.

    It writes at a position, never by appending: the request of a dropped connection may still be running when
    the client resumes, and then both write the same bytes to the same place.
    """

    def __init__(self, library: Library, upload: Upload, offset: int) -> None:
        self.library, self.upload, self.offset = library, upload, offset
        self.file = uploads.path(library, upload).open("r+b", buffering=0)
        hashed, self.digest = _digests.pop(upload.id, (0, hashlib.sha256()))
        if hashed > offset:
            hashed, self.digest = 0, hashlib.sha256()
        self.file.seek(hashed)
        while block := self.file.read(min(BLOCK_BYTES, offset - self.file.tell())):
            self.digest.update(block)

    @classmethod
    def resume(cls, library: Library, upload: Upload, offset: int) -> Self:
        if upload.sha256 or offset != uploads.path(library, upload).stat().st_size:
            raise Conflict("The upload is at another offset. Ask for it with HEAD.")
        return cls(library, upload, offset)

    def write(self, block: bytes | bytearray) -> None:
        if self.offset + len(block) > self.upload.size:
            raise uploads.TooLarge("More bytes were sent than the upload declared.")
        rest = memoryview(block)
        while rest:
            written = self.file.write(rest)
            self.digest.update(rest[:written])
            self.offset += written
            rest = rest[written:]

    def close(self) -> None:
        with self.file:
            os.fsync(self.file.fileno())
        if self.offset < self.upload.size:
            _digests[self.upload.id] = self.offset, self.digest
            if len(_digests) > _MOST_REMEMBERED:
                _digests.popitem(last=False)
            return
        with suppress(FileNotFoundError):  # cancelled meanwhile
            files.flush(uploads.path(self.library, self.upload))
        with self.library.write() as db:
            db.execute(update(Upload).filter_by(id=self.upload.id).values(sha256=self.digest.hexdigest()))
