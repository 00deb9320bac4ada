"""Hashing and checking passwords, with Argon2."""

import secrets
import threading
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError

from acinus.errors import AcinusError

SHORTEST, LONGEST = 10, 1000
_hasher = PasswordHasher()
_turns = threading.Semaphore(4)  # each hash takes 64 MB


def hash_password(password: str) -> str:
    if not SHORTEST <= len(password) <= LONGEST:
        raise AcinusError(f"A password needs {SHORTEST} to {LONGEST:,} characters.")
    with _turns:
        return _hasher.hash(password)


@cache
def _decoy() -> str:
    return hash_password(secrets.token_hex())


def matches(password_hash: str | None, password: str) -> bool:
    """Takes as long without a hash, so that timing doesn't tell which accounts exist."""
    password_hash = password_hash or _decoy()
    try:
        with _turns:
            return _hasher.verify(password_hash, password)
    except VerificationError:
        return False
