from typing import Annotated

from fastapi import APIRouter, Form, Response

from app.audit import trail
from app.slides.schemas import ScaleIn
from app.tma import arrays, layout, mapping, removal, standing
from app.tma.access import VisibleArray, find_array
from app.tma.forms import ArrayDetails, ArrayIn, GridIn, LayoutSource, MapIn, Release, TissueCalls
from app.tma.schemas import ArrayOut, PlacedOut, PreviewOut, StandingOut
from app.tma.tables import TissueArray
from app.web.dependencies import Admin, CurrentLibrary, Db, Pathologist, Viewer
from app.web.paging import Page, PageNumber, paginate
from app.web.schemas import Listing

router = APIRouter(prefix="/arrays", tags=["arrays"])


@router.get("", response_model=Listing[ArrayOut])
def list_arrays(db: Db, search: str = "", in_bin: bool = False, page: PageNumber = 1) -> Page[TissueArray]:
    return paginate(db, arrays.listed(search=search, in_bin=in_bin), page)


@router.post("", status_code=201, response_model=ArrayOut)
def add_array(form: ArrayIn, response: Response, by: Pathologist, library: CurrentLibrary) -> TissueArray:
    """A whole slide, or an image a core. Images that are already an array give that array, and status 200."""
    added = arrays.add_uploads(library, form, by=by)
    response.status_code = 200 if added.known else 201
    return added.array


@router.get("/{array_id}")
def get_array(array: VisibleArray, by: Viewer, db: Db) -> StandingOut:
    trail.record(db, by, "viewed", array.subject)
    return StandingOut.of(standing.standing_of(db, array))


@router.patch("/{array_id}", response_model=ArrayOut)
def change_array(array: VisibleArray, details: ArrayDetails, by: Pathologist, db: Db) -> TissueArray:
    arrays.change(db, array, details, by=by)
    return array


@router.delete("/{array_id}", status_code=204)
def move_array_to_bin(array: VisibleArray, by: Pathologist, db: Db) -> None:
    removal.move_to_bin(db, array, by=by)


@router.post("/{array_id}/restore", response_model=ArrayOut)
def restore_array(array_id: int, by: Pathologist, db: Db) -> TissueArray:
    return removal.restore(db, array_id, by=by)


@router.post("/{array_id}/erase", status_code=204)
def erase_array(array_id: int, by: Admin, db: Db) -> None:
    removal.erase(db, array_id, by=by)


@router.put("/{array_id}/scale", status_code=204)
def set_array_scale(array: VisibleArray, scale: ScaleIn, by: Pathologist, db: Db) -> None:
    """For those of its images that have none."""
    arrays.set_scale(db, array, scale, by=by)


@router.post("/{array_id}/retry", status_code=202)
def retry_array(array: VisibleArray, db: Db) -> None:
    arrays.try_again(db, array)


@router.put("/{array_id}/grid", response_model=ArrayOut)
def replace_grid(array: VisibleArray, grid: GridIn, by: Pathologist, db: Db) -> TissueArray:
    """Cores that moved are scored again. If any changes its row or column, the map is taken off."""
    layout.edit(db, array, grid, by=by)
    return array


@router.post("/{array_id}/grid/reuse", response_model=ArrayOut)
def reuse_layout(array: VisibleArray, source: LayoutSource, by: Pathologist, db: Db) -> TissueArray:
    layout.reuse(db, array, find_array(source.array_id, db), by=by)
    return array


@router.post("/{array_id}/map")
def lay_map(
    array_id: int,
    form: Annotated[MapIn, Form(media_type="multipart/form-data")],
    by: Pathologist,
    library: CurrentLibrary,
) -> PreviewOut:
    """Send it once for a preview, and again with the preview's digest as `confirm`."""
    shown = mapping.lay(library, array_id, form, by=by)
    return PreviewOut(
        digest=shown.digest,
        confirmed=bool(form.confirm),
        mismatch=shown.mismatch,
        note=shown.note,
        warnings=shown.warnings,
        better=shown.better,
        cores=[
            PlacedOut(core_id=core.id, name=core.name, entry=entry) for core, entry in shown.entries.items()
        ],
    )


@router.post("/{array_id}/tissue", status_code=204)
def call_tissue(array: VisibleArray, calls: TissueCalls, by: Pathologist, db: Db) -> None:
    mapping.call_tissue(db, array, calls, by=by)


@router.post("/{array_id}/release", status_code=204)
def release_results(array: VisibleArray, release: Release, by: Pathologist, db: Db) -> None:
    """Release the results that a failed control holds."""
    standing.release(db, array, release.reason, by=by)


@router.post("/{array_id}/sign-off", status_code=204)
def sign_off_array(array: VisibleArray, by: Pathologist, db: Db) -> None:
    standing.sign_off(db, array, by=by)


@router.delete("/{array_id}/sign-off", status_code=204)
def reopen_array(array: VisibleArray, by: Pathologist, db: Db) -> None:
    standing.reopen(db, array, by=by)
