"""One core, and the queue that shows them one after another."""

from typing import Annotated, Any

from fastapi import APIRouter, Form, Request, Response

from app.accounts.tables import User
from app.audit import trail
from app.db import Session
from app.tma import blinding, mapping, readings
from app.tma.access import VisibleArray, VisibleCore, neighbours_of
from app.tma.forms import CoreChange, ReadingIn
from app.tma.scorer import scorer_for
from app.tma.standing import standing_around, standing_of
from app.tma.tables import Core
from app.web.dependencies import Db, Pathologist, Viewer
from app.web.rendering import back, render

router = APIRouter(prefix="/tma")


def _panel(db: Session, core: Core, user: User, *, second: bool = False) -> dict[str, Any]:
    standing = standing_around(db, core)
    outcome = standing.of(core)
    return {
        "array": core.array,
        "core": core,
        "outcome": outcome,
        "standing": standing,
        "second": second,
        "is_hidden": second or bool(blinding.conceal(db, [outcome], user)),
        "scorer": scorer_for(db, core.array.marker),
    }


@router.get("/cores/{core_id}")
def show_core(request: Request, core: VisibleCore, by: Viewer, db: Db) -> Response:
    trail.record(db, by, "viewed", core.subject)
    previous, following = neighbours_of(db, core)
    return render(request, "tma/core.html", **_panel(db, core, by), previous=previous, next=following)


@router.get("/cores/{core_id}/panel")
def show_panel(
    request: Request, core: VisibleCore, by: Viewer, db: Db, second: bool = False, in_queue: bool = False
) -> Response:
    if in_queue:
        trail.record(db, by, "viewed", core.subject)
    return render(request, "tma/panel.html", **_panel(db, core, by, second=second), in_queue=in_queue)


@router.post("/cores/{core_id}")
def change_core(
    request: Request, core: VisibleCore, form: Annotated[CoreChange, Form()], by: Pathologist, db: Db
) -> Response:
    # A form leaves its empty fields out, and here empty means none.
    mapping.change_core(db, core, CoreChange(patient=form.patient, control=form.control), by=by)
    return back(request, notice="Saved.")


@router.post("/cores/{core_id}/readings")
def add_reading(
    request: Request, core: VisibleCore, form: Annotated[ReadingIn, Form()], by: Pathologist, db: Db
) -> Response:
    readings.record(db, core, form, by=by)
    return back(request, notice="Your reading is saved.")


@router.post("/cores/{core_id}/readings/{reading_id}/undo")
def undo_reading(request: Request, core: VisibleCore, reading_id: int, by: Pathologist, db: Db) -> Response:
    readings.undo(db, core, reading_id, by=by)
    return back(request, notice="The reading is undone.")


@router.get("/{array_id}/review")
def show_queue(
    request: Request, array: VisibleArray, by: Pathologist, db: Db, second: bool = False
) -> Response:
    standing = standing_of(db, array)
    queue = standing.second_queue(by) if second else standing.queue
    first = queue[0].core if queue else None
    return render(request, "tma/review.html", array=array, standing=standing, second=second, first=first)
