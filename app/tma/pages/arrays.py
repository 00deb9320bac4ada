from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from sqlalchemy import select

from acinus.quickscore import scales
from acinus.tma.entries import TissueCall
from acinus.tma.rollup import Method
from app.audit import trail
from app.slides.schemas import ScaleIn
from app.tma import arrays, blinding, removal, standing
from app.tma.access import VisibleArray
from app.tma.forms import ArrayDetails, ArrayIn, Release
from app.tma.picture import Picture
from app.tma.scorer import scorer_for
from app.tma.tables import TissueArray
from app.web.dependencies import Admin, CurrentLibrary, Db, Pathologist, Viewer
from app.web.paging import PageNumber, paginate
from app.web.rendering import back, is_scripted, refresh, render, see_other, templates

router = APIRouter(prefix="/tma")
# For macros, which are imported without a context. The letters are keys.
templates.globals["tma"] = {
    "qsp_words": scales.QUICKSCORE.words,
    "qsp_from": [scales.QUICKSCORE.span(rank)[0] for rank in range(scales.QSP_RANKS)],
    "percent": scales.percent_text,
    "qss_words": scales.STRENGTH_WORDS,
    "unscorable_reasons": {
        "no tumour cells": "u",
        "too few cells": "c",
        "folded or torn": "f",
        "out of focus": "x",
        "stain failed": "w",
    },
    "tissue_calls": dict(zip(TissueCall, "isbn", strict=True)),
    "methods": list(Method),
}


@router.get("")
def list_arrays(request: Request, db: Db, search: str = "", page: PageNumber = 1) -> Response:
    found = paginate(db, arrays.listed(search=search), page, size=12)
    markers = dict.fromkeys(
        [scales.ER, scales.PR, scales.KI67, *db.scalars(select(TissueArray.marker).distinct())]
    )
    standings = standing.standings_of(db, found.items)
    return render(request, "tma/list.html", page=found, standings=standings, search=search, markers=markers)


@router.post("")
def add_array(form: Annotated[ArrayIn, Form()], by: Pathologist, library: CurrentLibrary) -> Response:
    added = arrays.add_uploads(library, form, by=by)
    notice = "This was already here, so nothing was added." if added.known else None
    return see_other(f"/tma/{added.array.id}", notice=notice)


@router.get("/bin")
def show_bin(request: Request, db: Db, page: PageNumber = 1) -> Response:
    return render(request, "tma/bin.html", page=paginate(db, arrays.listed(in_bin=True), page))


@router.get("/{array_id}")
def show_array(request: Request, array: VisibleArray, by: Viewer, db: Db, overview: bool = False) -> Response:
    """While there is work in hand, the page asks for itself again and takes the parts that change."""
    now = standing.standing_of(db, array)
    if len(now.outcomes) == 1 and array.slide is None and not overview:
        return refresh() if is_scripted(request) else see_other(f"/tma/cores/{now.outcomes[0].core.id}")
    if not is_scripted(request):
        trail.record(db, by, "viewed", array.subject)
    return render(
        request,
        "tma/array.html",
        array=array,
        standing=now,
        picture=Picture(array, [outcome.core for outcome in now.outcomes]) if now.outcomes else None,
        hidden=blinding.conceal(db, now.outcomes, by),
        scorer=scorer_for(db, array.marker),
    )


@router.post("/{array_id}")
def change_array(
    request: Request, array: VisibleArray, form: Annotated[ArrayDetails, Form()], by: Pathologist, db: Db
) -> Response:
    # A form leaves its empty fields out, and here empty means none.
    arrays.change(db, array, ArrayDetails(**form.model_dump()), by=by)
    return back(request, notice="Saved.")


@router.post("/{array_id}/scale")
def set_scale(
    request: Request, array: VisibleArray, form: Annotated[ScaleIn, Form()], by: Pathologist, db: Db
) -> Response:
    arrays.set_scale(db, array, form, by=by)
    return back(request)


@router.post("/{array_id}/retry")
def try_again(request: Request, array: VisibleArray, db: Db) -> Response:
    arrays.try_again(db, array)
    return back(request)


@router.post("/{array_id}/release")
def release(
    request: Request, array: VisibleArray, form: Annotated[Release, Form()], by: Pathologist, db: Db
) -> Response:
    standing.release(db, array, form.reason, by=by)
    return back(request, notice="The results are released.")


@router.post("/{array_id}/sign-off")
def sign_off(request: Request, array: VisibleArray, by: Pathologist, db: Db) -> Response:
    standing.sign_off(db, array, by=by)
    return back(request, notice="Signed off.")


@router.post("/{array_id}/reopen")
def reopen(request: Request, array: VisibleArray, by: Pathologist, db: Db) -> Response:
    standing.reopen(db, array, by=by)
    return back(request, notice="Reopened.")


@router.post("/{array_id}/delete")
def move_to_bin(array: VisibleArray, by: Pathologist, db: Db) -> Response:
    removal.move_to_bin(db, array, by=by)
    return see_other("/tma", notice="The array is in the bin, from which it can be restored.")


@router.post("/{array_id}/restore")
def restore(array_id: int, by: Pathologist, db: Db) -> Response:
    return see_other(f"/tma/{removal.restore(db, array_id, by=by).id}", notice="Restored.")


@router.post("/{array_id}/erase")
def erase(array_id: int, by: Admin, db: Db) -> Response:
    removal.erase(db, array_id, by=by)
    return see_other("/tma/bin", notice="Erased for good.")
