from dataclasses import asdict
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response, UploadFile

from acinus.errors import AcinusError
from acinus.sheets.limits import MAX_BYTES
from acinus.sheets.read import read_rows
from acinus.sheets.write import to_pasted
from app.cases import arrays
from app.cases.access import VisibleCase, find_case
from app.cases.schemas import MapIn
from app.cases.tables import Case
from app.db import Session
from app.jobs import service as jobs
from app.slides.service import require_viewable
from app.web.dependencies import CurrentLibrary, Db, Pathologist
from app.web.rendering import render, see_other

router = APIRouter()


class MapForm(MapIn):
    file: UploadFile | None = None


def _array_page(request: Request, db: Session, case: Case, form: MapIn, file: bytes = b"") -> Response:
    layout, problem = None, None
    if arrays.has_cores(db, case):
        try:
            if file:  # it goes into the text box, so that it can be mended and turned without a second upload
                form.map = to_pasted(row.cells for row in read_rows(file, keep_empty=True))
            layout = arrays.layout(db, case, form.map, form.orientation)
        except AcinusError as error:
            layout, problem = arrays.layout(db, case, "", form.orientation), str(error)
    job = jobs.latest(db, case.subject, kind=arrays.FIND_CORES)
    return render(request, "cases/array.html", case=case, form=form, layout=layout, problem=problem, job=job)


@router.get("/cases/{case_id}/array")
def show_array(request: Request, case: VisibleCase, by: Pathologist, db: Db) -> Response:
    return _array_page(request, db, case, MapIn())


@router.get("/cases/{case_id}/array/grid")
def show_grid(request: Request, case: VisibleCase, by: Pathologist, db: Db) -> Response:
    require_viewable(case.slide)
    positions = arrays.grid_of(db, case) if arrays.has_cores(db, case) else []
    here = f"/cases/{case.id}/array"
    grid = {"positions": list(map(asdict, positions)), "save": f"{here}/grid", "done": here}
    return render(request, "cases/grid.html", case=case, grid=grid)


@router.post("/cases/{case_id}/array")
def find_cores(case: VisibleCase, db: Db) -> Response:
    if not arrays.has_cores(db, case):  # it may have been corrected by hand
        arrays.find_cores(db, case)
    return see_other(f"/cases/{case.id}/array")


@router.post("/cases/{case_id}/array/preview")
def preview_map(
    request: Request, case_id: int, form: Annotated[MapForm, Form()], library: CurrentLibrary
) -> Response:
    with library.read() as db:
        file = form.file.file.read(MAX_BYTES + 1) if form.file else b""
        return _array_page(request, db, find_case(db, case_id), form, file)


@router.post("/cases/{case_id}/array/cores")
def add_cores(case: VisibleCase, form: Annotated[MapIn, Form()], by: Pathologist, db: Db) -> Response:
    added = arrays.add_cores(db, case, arrays.layout(db, case, form.map, form.orientation), by=by)
    notice = f"{len(added)} cores are cases. Score them here, or export this list, fill it in and import it."
    return see_other(f"/cases?slide={case.slide_id}", notice=notice)
