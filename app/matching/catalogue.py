"""Reading the reference library from the database, as arrays."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from sqlalchemy import Select, func, select

from acinus.arrays import IntArray
from acinus.retrieval.cases import Cases
from acinus.retrieval.criteria import CRITERIA, MORPHOLOGIC, NOT_SCORED, Scores
from acinus.retrieval.description import Description, stack
from app.cases.tables import Case, Reading
from app.db import Session
from app.matching import describe
from app.matching.tables import StoredDescription

_AT_ONCE = 2000  # references in memory with all their features
_SCORES = [
    func.coalesce(column, NOT_SCORED)
    for column in (*(getattr(Reading, criterion.key) for criterion in MORPHOLOGIC), Reading.gleason_level)
]


def _searchable(*columns: Any) -> Select[*tuple[Any, ...]]:
    return (
        select(*columns)
        .select_from(Case)
        .join(Reading, Reading.id == Case.reference_reading_id)
        .join(StoredDescription, StoredDescription.analysis_id == Case.analysis_id)
        .where(Case.in_library, describe.is_comparable())
    )


def listing(db: Session) -> tuple[IntArray, IntArray, Scores]:
    """The id, patient and scores of every searchable reference, in the order of their ids."""
    rows = db.execute(_searchable(Case.id, Case.patient_id, *_SCORES).order_by(Case.id))
    table = np.fromiter(map(tuple, rows), (np.int64, 2 + len(CRITERIA)))
    return table[:, 0], table[:, 1], table[:, 2:].astype(np.int8)


def encoders(db: Session) -> dict[str, int]:
    """How many searchable references each encoder has described, the commonest first."""
    query = _searchable(StoredDescription.encoder, func.count()).group_by(StoredDescription.encoder)
    return {row[0]: row[1] for row in db.execute(query.order_by(func.count().desc()))}


def count_patients(db: Session) -> int:
    return db.execute(_searchable(func.count(Case.patient_id.distinct()))).scalar_one()


def count_outdated(db: Session) -> int:
    """References that cannot be searched until their images are described again."""
    everything = db.execute(select(func.count()).where(Case.in_library)).scalar_one()
    return everything - db.execute(_searchable(func.count())).scalar_one()


def in_batches(db: Session, ids: Sequence[int], encoder: str) -> Iterator[tuple[IntArray, Cases]]:
    for start in range(0, len(ids), _AT_ONCE):
        yield load(db, ids[start : start + _AT_ONCE], encoder)


def load(db: Session, ids: Sequence[int], encoder: str) -> tuple[IntArray, Cases]:
    """Those of a few thousand cases that are searchable, with the embeddings that `encoder` made."""
    query = _searchable(*describe.COLUMNS, Case.id, Case.patient_id, *_SCORES).where(Case.id.in_(ids))
    rows = db.execute(query.order_by(Case.id)).all()
    table = np.array([row[len(describe.COLUMNS) :] for row in rows], np.int64).reshape(-1, 2 + len(CRITERIA))
    features = stack([describe.unpack(row) for row in rows], encoder)
    return table[:, 0], Cases(features, table[:, 2:].astype(np.int8), table[:, 1])


def description_of(db: Session, case: Case, region_id: int | None = None) -> Description | None:
    """Of a case's image, or of a region on it; None if there is none that can be compared with others."""
    if region_id is None and case.analysis_id is None:
        return None
    query = select(*describe.COLUMNS).where(describe.is_comparable())
    if region_id is None:
        query = query.where(StoredDescription.analysis_id == case.analysis_id)
    else:
        query = query.where(StoredDescription.region_id == region_id, StoredDescription.mpp == case.slide.mpp)
    row = db.execute(query).first()
    return describe.unpack(row) if row else None
