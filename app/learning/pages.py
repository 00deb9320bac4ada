from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from app.learning import versions
from app.learning.tables import ModelVersion
from app.web.dependencies import Admin, Db
from app.web.rendering import back

router = APIRouter()


@router.post("/admin/models/{version_id}")
def set_active(
    request: Request, version_id: int, active: Annotated[bool, Form()], admin: Admin, db: Db
) -> Response:
    version = db.find(ModelVersion, version_id, what="model version")
    versions.set_active(db, version, on=active, by=admin)
    return back(request, notice=f"Version {version.id} is {'now' if active else 'no longer'} in use.")
