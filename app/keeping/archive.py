"""The backup format: a zip of `tables/*.jsonl`, `files/…` and a manifest with the checksum of each."""

import hashlib
from datetime import datetime
from typing import IO, Literal

from pydantic import BaseModel

MANIFEST = "manifest.json"


class Manifest(BaseModel):
    format: Literal[1] = 1
    made_at: datetime
    revision: str  # of the tables
    last_ids: dict[str, int]
    checksums: dict[str, str] = {}


def pour(source: IO[bytes], target: IO[bytes]) -> str:
    """Copy, and return the SHA-256 of what went through."""
    digest = hashlib.sha256()
    while block := source.read(2**20):
        digest.update(block)
        target.write(block)
    return digest.hexdigest()
