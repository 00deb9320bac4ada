from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from app.db import Base


class PaperFeatures(Base):
    """`paper.every_feature` of an analysis, kept because it takes far longer than a retraining."""

    __tablename__ = "paper_features"

    analysis_id: Mapped[int] = mapped_column(ForeignKey("analyses.id", ondelete="CASCADE"), primary_key=True)
    region_ids: Mapped[list[Any]]
    values: Mapped[dict[str, Any]]
