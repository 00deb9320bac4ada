"""The grid, the map and the tissue calls."""

from dataclasses import asdict
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from acinus.errors import AcinusError
from app.audit import trail
from app.errors import Conflict
from app.slides.service import require_viewable
from app.tma import arrays, layout, mapping
from app.tma.access import VisibleArray, cores_of, find_array
from app.tma.forms import MapIn, TissueCalls
from app.tma.picture import Picture
from app.tma.tables import Layout, TissueArray
from app.web.dependencies import CurrentLibrary, Db, Pathologist, Viewer
from app.web.rendering import back, render, see_other

router = APIRouter(prefix="/tma/{array_id}")
MapForm = Annotated[MapIn, Form()]


@router.get("/grid")
def show_grid(request: Request, array: VisibleArray, by: Pathologist, db: Db) -> Response:
    if array.slide is None:
        raise Conflict("Loose spots have no grid.")
    require_viewable(array.slide)
    cores = cores_of(db, array)
    grid = {
        "save": f"/arrays/{array.id}/grid",
        "done": f"/tma/{array.id}",
        "version": array.grid_version,
        "mapped": any(core.patient_id or core.control for core in cores),
        "positions": [asdict(core.position) | {"id": core.id} for core in cores],
    }
    others = arrays.listed().where(TissueArray.layout == Layout.SLIDE, TissueArray.id != array.id).limit(200)
    return render(request, "tma/grid.html", array=array, grid=grid, sections=db.scalars(others).all())


@router.post("/grid/reuse")
def reuse_layout(array: VisibleArray, source: Annotated[int, Form()], by: Pathologist, db: Db) -> Response:
    layout.reuse(db, array, find_array(source, db), by=by)
    return see_other(f"/tma/{array.id}/map", notice="The layout is reused. Check the patients on the slide.")


@router.get("/map")
def show_map(request: Request, array: VisibleArray, by: Viewer, db: Db) -> Response:
    cores = cores_of(db, array)
    entries = {core: core.entry for core in cores}
    trail.record(db, by, "viewed", array.subject)
    picture = Picture(array, cores) if cores else None
    return render(request, "tma/map.html", array=array, entries=entries, picture=picture)


@router.post("/map/preview")
def preview_map(
    request: Request, array_id: int, form: MapForm, by: Pathologist, library: CurrentLibrary
) -> Response:
    with library.read() as db:
        array = find_array(array_id, db)
        cores = cores_of(db, array)
    try:
        shown = mapping.lay(library, array_id, form.model_copy(update={"confirm": ""}), by=by)
    except AcinusError as error:
        if not cores:
            raise
        shown = mapping.Preview(dict.fromkeys(cores), mismatch=str(error))
    cores = list(shown.entries)
    return render(request, "tma/map_preview.html", shown=shown, picture=Picture(cores[0].array, cores))


@router.post("/map")
def confirm_map(array_id: int, form: MapForm, by: Pathologist, library: CurrentLibrary) -> Response:
    if not form.confirm:
        raise AcinusError("Look at the preview first.")
    mapping.lay(library, array_id, form, by=by)
    return see_other(f"/tma/{array_id}", notice="The map is confirmed.")


@router.get("/tissue")
def show_gallery(request: Request, array: VisibleArray, db: Db) -> Response:
    cores = [
        core
        for core in cores_of(db, array)
        if core.has_tissue and core.slide.is_viewable and not core.control
    ]
    return render(request, "tma/tissue.html", array=array, cores=cores)


@router.post("/tissue")
def call_tissue(
    request: Request, array: VisibleArray, calls: Annotated[TissueCalls, Form()], by: Pathologist, db: Db
) -> Response:
    mapping.call_tissue(db, array, calls, by=by)
    return back(request)
