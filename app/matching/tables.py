from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from app.db import Base, Created, Id


class StoredDescription(Base):
    """The features of an analysed case, or of a drawn region, and the versions that made them."""

    __tablename__ = "descriptions"

    id: Mapped[Id]
    analysis_id: Mapped[int | None] = mapped_column(
        ForeignKey("analyses.id", ondelete="CASCADE"), unique=True
    )
    region_id: Mapped[int | None] = mapped_column(ForeignKey("regions.id", ondelete="CASCADE"), unique=True)
    mpp: Mapped[float]  # of the slide
    segmentation: Mapped[str]
    features: Mapped[str]  # the version of the morphology features
    encoder: Mapped[str]  # empty for none
    doubts: Mapped[list[str]]
    morphology: Mapped[bytes]  # little-endian float32
    embedding: Mapped[bytes]
    created_at: Mapped[Created]


class Feedback(Base):
    """A reader's verdict on one match of a case, or of a region drawn on it."""

    __tablename__ = "match_feedback"

    id: Mapped[Id]
    case_id: Mapped[int] = mapped_column(ForeignKey("cases.id", ondelete="CASCADE"), index=True)
    region_id: Mapped[int | None] = mapped_column(ForeignKey("regions.id", ondelete="CASCADE"), index=True)
    match_id: Mapped[int] = mapped_column(ForeignKey("cases.id", ondelete="CASCADE"), index=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id", ondelete="CASCADE"), index=True)
    better: Mapped[bool]
    created_at: Mapped[Created]
