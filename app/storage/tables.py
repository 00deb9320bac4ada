from sqlalchemy import BigInteger
from sqlalchemy.orm import Mapped, mapped_column

from app.db import Base, Created


class StoredFile(Base):
    """A file that belongs to the library: what is backed up, and what `acinus check` verifies."""

    __tablename__ = "stored_files"

    name: Mapped[str] = mapped_column(primary_key=True)  # relative to the data folder's `files`, with slashes
    sha256: Mapped[str]
    size: Mapped[int] = mapped_column(BigInteger)
    created_at: Mapped[Created]
