"""The backup format: a zip of `tables/*.jsonl`, `files/…` and a manifest with the checksum of each."""

import hashlib
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import partial
from typing import IO, Literal

from pydantic import BaseModel

MANIFEST = "manifest.json"


class Manifest(BaseModel):
    format: Literal[1] = 1
    made_at: datetime
    revision: str  # of the tables
    last_ids: dict[str, int]
    checksums: dict[str, str] = {}


def blocks(stream: IO[bytes]) -> Iterator[bytes]:
    return iter(partial(stream.read, 2**20), b"")


def pour(source: Iterable[bytes], target: IO[bytes]) -> str:
    """Copy, and return the SHA-256 of what went through."""
    digest = hashlib.sha256()
    for block in source:
        digest.update(block)
        target.write(block)
    return digest.hexdigest()
