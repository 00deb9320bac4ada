from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from app.db import Base


class MarkerSettings(Base):
    __tablename__ = "marker_settings"

    marker: Mapped[str] = mapped_column(primary_key=True)
    target_error: Mapped[float]
    threshold_bits: Mapped[float | None]  # None: chosen for the target error
    cutoff_percent: Mapped[float | None]  # the laboratory's own, for markers other than ER and PR
    validated_model: Mapped[str | None]  # the `Scorer.version` that an admin validated


class PaperFeatures(Base):
    """`paper.every_feature` of an analysis, kept because it takes far longer than a retraining."""

    __tablename__ = "paper_features"

    analysis_id: Mapped[int] = mapped_column(ForeignKey("analyses.id", ondelete="CASCADE"), primary_key=True)
    region_ids: Mapped[list[Any]]
    values: Mapped[dict[str, Any]]
