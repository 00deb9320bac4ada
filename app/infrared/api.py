from fastapi import APIRouter, Response
from fastapi.responses import FileResponse

from app.audit import trail
from app.cases.access import VisibleCase
from app.db import Session
from app.errors import NotFound
from app.infrared import labels, maps, service
from app.infrared.schemas import Acceptance, Attachment, ImageOut, Move, RegionIn, RegionOut, Settings
from app.infrared.tables import InfraredImage
from app.jobs import service as jobs
from app.storage import files
from app.web.dependencies import Admin, Db, Pathologist, Viewer

router = APIRouter(tags=["infrared"])
IMAGE = "/cases/{case_id}/infrared"
_PNG: dict[int | str, dict[str, object]] = {200: {"content": {"image/png": {}}}}


def _out(db: Session, image: InfraredImage) -> ImageOut:
    job = jobs.latest(db, image.subject)
    state = {"needs": service.needs(db, image), "job_id": job and job.id}
    return ImageOut.model_validate(image).model_copy(update=state)


@router.post(IMAGE, status_code=202)
def attach_infrared_image(case: VisibleCase, attachment: Attachment, user: Pathologist, db: Db) -> ImageOut:
    """Attach uploads: the files of one cube, a zip of them, or one colour-coded image."""
    return _out(db, service.attach(db, case, attachment, by=user))


@router.get(IMAGE)
def get_infrared_image(case: VisibleCase, user: Viewer, db: Db) -> ImageOut:
    """`needs` is what registration waits for, and `job_id` the latest work on the image."""
    trail.record(db, user, "viewed", case.subject, "infrared image")
    return _out(db, service.find(db, case))


@router.patch(IMAGE)
def configure_infrared_image(case: VisibleCase, settings: Settings, user: Pathologist, db: Db) -> ImageOut:
    """Set the pixel size or the legend, and register again."""
    image = service.find(db, case)
    service.configure(db, image, settings, by=user)
    return _out(db, image)


@router.delete(IMAGE, status_code=204)
def remove_infrared_image(case: VisibleCase, user: Pathologist, db: Db) -> None:
    service.remove(db, service.find(db, case), by=user)


@router.get(IMAGE + "/picture.png", response_class=Response, responses=_PNG)
def get_infrared_picture(case: VisibleCase, db: Db) -> Response:
    """A cube in false colour, or the colour-coded image itself."""
    if picture := service.find(db, case).picture:
        return FileResponse(files.path(db.library, picture), media_type="image/png")
    raise NotFound("The image has not been read.")


@router.get(IMAGE + "/overlay.png", response_class=Response, responses=_PNG)
def get_infrared_overlay(case: VisibleCase, db: Db) -> Response:
    """The registered cell types, over the case's part of the slide."""
    return Response(maps.overlay_png(db, service.find(db, case)), media_type="image/png")


@router.post(IMAGE + "/regions", status_code=201)
def label_infrared_region(case: VisibleCase, region: RegionIn, user: Pathologist, db: Db) -> RegionOut:
    return RegionOut.model_validate(labels.add(db, service.find(db, case), region, by=user))


@router.delete(IMAGE + "/regions/{region_id}", status_code=204)
def remove_infrared_region(case: VisibleCase, region_id: int, user: Pathologist, db: Db) -> None:
    labels.remove(db, service.find(db, case), region_id, by=user)


@router.post(IMAGE + "/moves")
def move_infrared_fit(case: VisibleCase, move: Move, user: Pathologist, db: Db) -> ImageOut:
    """Turn and shift a map that is not in use. The fit gets a new id."""
    image = service.find(db, case)
    service.move(db, image, move, by=user)
    return _out(db, image)


@router.put(IMAGE + "/acceptance")
def accept_infrared_fit(case: VisibleCase, acceptance: Acceptance, user: Pathologist, db: Db) -> ImageOut:
    image = service.find(db, case)
    service.accept(db, image, acceptance, by=user)
    return _out(db, image)


@router.delete(IMAGE + "/acceptance", status_code=204)
def withdraw_infrared_fit(case: VisibleCase, user: Pathologist, db: Db) -> None:
    service.withdraw(db, service.find(db, case), by=user)


@router.post("/admin/infrared/training", status_code=202)
def train_infrared_classifier(admin: Admin, db: Db) -> dict[str, int]:
    return {"job_id": labels.request_training(db, by=admin).id}
