"""A trained version holds its references' features, so it does not outlive any of them."""

from sqlalchemy import select

from acinus.retrieval.model import Method
from app.audit import trail
from app.cases.tables import Case
from app.db import Session
from app.learning.tables import ModelVersion
from app.matching import retraining
from app.matching.index import KIND
from app.storage import files


def erase_versions(db: Session, case: Case) -> None:
    """Erase those that may have learnt from `case`, and have the one in use trained again without it."""
    if case.reference_reading_id is None:
        return
    since_scored = select(ModelVersion).where(
        ModelVersion.kind == KIND, ModelVersion.created_at >= case.readings[0].created_at
    )
    for version in db.scalars(since_scored.with_for_update()).all():
        if version.active:
            retraining.enqueue(db, Method(version.evaluation["method"]), by=None)
        db.delete(version)
        db.flush()
        files.release(db, [version.file])
        trail.record(db, None, "erased", f"model:{version.id}", f"with {case.subject}")
