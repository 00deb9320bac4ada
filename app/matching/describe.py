"""Describing an image for matching, and keeping the description."""

from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, Row, and_, true

from acinus.morphology.features import VERSION
from acinus.retrieval import description
from acinus.retrieval.description import Description, Doubt
from acinus.slides.field import Field
from acinus.tissue.result import Segmentation
from app.db import Session
from app.matching.tables import StoredDescription
from app.settings import Settings
from app.slides.tables import Analysis

_NUMBER = np.dtype("<f4")
COLUMNS = (
    StoredDescription.morphology,
    StoredDescription.embedding,
    StoredDescription.encoder,
    StoredDescription.doubts,
)


def describe(field: Field, segmentation: Segmentation, *, settings: Settings) -> Description:
    """This takes about a second, so call it outside any transaction."""
    from acinus.retrieval.encoder import open_encoder  # onnxruntime stays out of the web process

    return description.describe(field, segmentation, open_encoder(settings.encoder))


def store(db: Session, analysis: Analysis, described: Description) -> None:
    db.add(pack(described, analysis_id=analysis.id, mpp=analysis.mpp, segmentation=analysis.model))
    db.flush()


def pack(described: Description, **origin: Any) -> StoredDescription:
    return StoredDescription(
        **origin,
        features=VERSION,
        encoder=described.encoder,
        doubts=[doubt.name for doubt in described.doubts],
        morphology=described.morphology.astype(_NUMBER).tobytes(),
        embedding=described.embedding.astype(_NUMBER).tobytes(),
    )


def unpack(row: StoredDescription | Row[*tuple[Any, ...]]) -> Description:
    """From a stored description, or from a row with its COLUMNS."""
    morphology, embedding = np.frombuffer(row.morphology, _NUMBER), np.frombuffer(row.embedding, _NUMBER)
    return Description(morphology, embedding, row.encoder, tuple(Doubt[name] for name in row.doubts))


def is_comparable() -> ColumnElement[bool]:
    """True of descriptions whose morphology features are today's."""
    return StoredDescription.features == VERSION


def is_current(settings: Settings) -> ColumnElement[bool]:
    """True of descriptions that lack nothing which describing the image again would give."""
    from acinus.retrieval.encoder import encoder_version

    encoder = encoder_version(settings.encoder)
    return and_(is_comparable(), StoredDescription.encoder == encoder if encoder else true())
