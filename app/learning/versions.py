"""Storing, activating and rolling back model versions."""

from pathlib import Path
from typing import Any

from sqlalchemy import select, update
from sqlalchemy.orm import joinedload

from app.accounts.tables import User
from app.audit import trail
from app.db import Session
from app.learning.tables import ModelVersion
from app.library import Library
from app.signals import Signal
from app.storage import files
from app.storage.tables import StoredFile

# Sent with the kind and scope whose active version changed.
active_changed: Signal[[Session, str, str], None] = Signal()


def store(
    db: Session,
    file: StoredFile,
    *,
    kind: str,
    scope: str = "",
    summary: str,
    evaluation: dict[str, Any],
    by: User | None,
) -> ModelVersion:
    """Record a trained model, not yet active."""
    db.add(file)
    db.flush()
    version = ModelVersion(
        kind=kind,
        scope=scope,
        file=file.name,
        summary=summary,
        evaluation=evaluation,
        trained_by_id=by and by.id,
    )
    db.add(version)
    db.flush()
    trail.record(db, by, "retrained", f"model:{version.id}", kind)
    return version


def active(db: Session, kind: str, scope: str = "") -> ModelVersion | None:
    return db.scalar(select(ModelVersion).filter_by(kind=kind, scope=scope, active=True))


def history(db: Session, kind: str, scope: str = "") -> list[ModelVersion]:
    """Newest first."""
    query = select(ModelVersion).filter_by(kind=kind, scope=scope).order_by(ModelVersion.id.desc())
    return list(db.scalars(query.options(joinedload(ModelVersion.trained_by))))


def path(library: Library, version: ModelVersion) -> Path:
    return files.path(library, version.file)


def set_active(db: Session, version: ModelVersion, *, on: bool = True, by: User | None) -> None:
    """Put a version to use in place of any other. Switching it off returns to the untrained method."""
    if on:
        db.execute(
            update(ModelVersion).filter_by(kind=version.kind, scope=version.scope).values(active=False)
        )
    version.active = on
    db.flush()
    trail.record(db, by, "activated" if on else "deactivated", f"model:{version.id}", version.kind)
    active_changed.send(db, version.kind, version.scope)
