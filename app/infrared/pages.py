import re
from typing import Annotated, TypeVar

from fastapi import APIRouter, Form, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ValidationError
from sqlalchemy.orm import joinedload

from acinus.errors import AcinusError
from acinus.infrared.registration import LEAST_CORRELATION, LEAST_COVERAGE
from app.audit import trail
from app.cases.access import VisibleCase
from app.infrared import labels, service
from app.infrared.schemas import CELL_TYPES, Acceptance, Attachment, Move, RegionIn, Settings
from app.infrared.tables import MODEL_KIND, InfraredImage
from app.jobs import service as jobs
from app.learning import versions
from app.web.dependencies import Admin, Db, Pathologist, Viewer
from app.web.rendering import back, render, see_other

router = APIRouter()
IMAGE = "/cases/{case_id}/infrared"
Model = TypeVar("Model", bound=BaseModel)


def _checked(model: type[Model], **fields: object) -> Model:
    try:
        return model(**fields)
    except ValidationError as error:
        raise RequestValidationError(
            [{**fault, "loc": ("form", *fault["loc"])} for fault in error.errors()]
        ) from None


@router.get(IMAGE)
def show(request: Request, case: VisibleCase, user: Viewer, db: Db, label: bool = False) -> Response:
    image = service.of_case(db, case)
    trail.record(db, user, "viewed", case.subject, "infrared image")
    return render(
        request,
        "infrared/image.html" if image and image.picture else "infrared/attach.html",
        case=case,
        image=image,
        here=IMAGE.format(case_id=case.id),
        needs=image and service.needs(db, image),
        job=image and jobs.latest(db, image.subject),
        labelling=image and image.file and (label or not image.fit),
        cell_types=CELL_TYPES,
        least={"correlation": LEAST_CORRELATION, "coverage": LEAST_COVERAGE},
    )


@router.post(IMAGE)
def attach(
    request: Request, case: VisibleCase, attachment: Annotated[Attachment, Form()], user: Pathologist, db: Db
) -> Response:
    service.attach(db, case, attachment, by=user)
    return back(request)


@router.post(IMAGE + "/settings")
def configure(
    case: VisibleCase,
    user: Pathologist,
    db: Db,
    pixel_um: Annotated[str, Form()] = "",
    colour: Annotated[list[str] | None, Form()] = None,
    cell_type: Annotated[list[str] | None, Form()] = None,
) -> Response:
    settings = _checked(
        Settings, pixel_um=pixel_um, legend=dict(zip(colour or [], cell_type or [], strict=False))
    )
    service.configure(db, service.find(db, case), settings, by=user)
    return see_other(IMAGE.format(case_id=case.id))


@router.post(IMAGE + "/regions")
def label_region(
    case: VisibleCase,
    cell_type: Annotated[str, Form()],
    corners: Annotated[str, Form()],
    user: Pathologist,
    db: Db,
) -> Response:
    points = [corner.split(",") for corner in re.sub(r"\s*,\s*", ",", corners).split()]
    if len(points) < 3 or any(len(point) != 2 for point in points):
        raise AcinusError("Give three corners or more, each as x,y: for example 10,10 30,10 20,25.")
    region = labels.add(
        db, service.find(db, case), _checked(RegionIn, cell_type=cell_type, points=points), by=user
    )
    return see_other(f"{IMAGE.format(case_id=case.id)}?label=1&type={region.cell_type}")


@router.post(IMAGE + "/regions/{region_id}/remove")
def remove_region(request: Request, case: VisibleCase, region_id: int, user: Pathologist, db: Db) -> Response:
    labels.remove(db, service.find(db, case), region_id, by=user)
    return back(request)


@router.post(IMAGE + "/moves")
def move(
    request: Request, case: VisibleCase, form: Annotated[Move, Form()], user: Pathologist, db: Db
) -> Response:
    service.move(db, service.find(db, case), form, by=user)
    return back(request)


@router.post(IMAGE + "/accept")
def accept(
    request: Request, case: VisibleCase, acceptance: Annotated[Acceptance, Form()], user: Pathologist, db: Db
) -> Response:
    service.accept(db, service.find(db, case), acceptance, by=user)
    return back(request, notice="The case is being measured again, with this epithelium and stroma.")


@router.post(IMAGE + "/withdraw")
def withdraw(request: Request, case: VisibleCase, user: Pathologist, db: Db) -> Response:
    service.withdraw(db, service.find(db, case), by=user)
    return back(request, notice="The case is being measured again, from its H&E alone.")


@router.post(IMAGE + "/remove")
def remove(case: VisibleCase, user: Pathologist, db: Db) -> Response:
    service.remove(db, service.find(db, case), by=user)
    return see_other(IMAGE.format(case_id=case.id), notice="The infrared image was removed.")


@router.get("/admin/infrared")
def show_classifier(request: Request, db: Db) -> Response:
    return render(
        request,
        "infrared/admin.html",
        counts=labels.counts(db),
        cubes=db.scalars(labels.labelled_images().options(joinedload(InfraredImage.case))).all(),
        job=jobs.latest(db, labels.TRAINING),
        versions=versions.history(db, MODEL_KIND),
    )


@router.post("/admin/infrared")
def train(admin: Admin, db: Db) -> Response:
    labels.request_training(db, by=admin)
    return see_other("/admin/infrared")
