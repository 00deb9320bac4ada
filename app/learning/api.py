from datetime import datetime
from typing import Any

from fastapi import APIRouter
from sqlalchemy import select

from app.learning import versions
from app.learning.tables import ModelVersion
from app.web.dependencies import Admin, Db
from app.web.schemas import Input, Output

router = APIRouter(prefix="/admin/models", tags=["models"])


class VersionOut(Output):
    id: int
    kind: str
    scope: str
    summary: str
    evaluation: dict[str, Any]
    active: bool
    created_at: datetime


class VersionChange(Input):
    active: bool


@router.get("", response_model=list[VersionOut])
def list_versions(db: Db) -> list[ModelVersion]:
    return list(db.scalars(select(ModelVersion).order_by(ModelVersion.id.desc())))


@router.patch("/{version_id}", response_model=VersionOut)
def change_version(version_id: int, change: VersionChange, admin: Admin, db: Db) -> ModelVersion:
    version = db.find(ModelVersion, version_id, what="model version")
    versions.set_active(db, version, on=change.active, by=admin)
    return version
