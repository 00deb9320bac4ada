from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, Form, Request, Response

from acinus.errors import AcinusError
from acinus.quickscore import scales
from acinus.quickscore.evaluation import FEWEST_EXAMPLES, FEWEST_FOR_THRESHOLD
from app.calibration import past_scores, service, spots
from app.calibration.schemas import PastScoresIn, RetrainIn, SettingsIn, ValidationIn
from app.jobs.service import latest
from app.learning import versions
from app.tma.scorer import KIND
from app.web.dependencies import Admin, CurrentLibrary, Db
from app.web.rendering import back, render, see_other

router = APIRouter(prefix="/admin/quickscore")


@router.get("")
def marker_page(request: Request, db: Db, marker: str = "", version: int | None = None) -> Response:
    shown = service.find_version(db, version) if version is not None else None
    markers = service.markers(db)
    in_use = spots.markers(db)
    marker = (
        shown.scope
        if shown
        else service.known_marker(db, marker or min(in_use, key=markers.index, default=scales.ER))
    )
    history = versions.history(db, KIND, marker)
    shown = shown or versions.active(db, KIND, marker)
    return render(
        request,
        "calibration/marker.html",
        markers=markers,
        state=service.describe(db, marker),
        has_own_cutoff=marker not in (scales.ER, scales.PR),
        read=len(spots.read_spots(db, marker)),
        fewest=FEWEST_EXAMPLES,
        fewest_for_threshold=FEWEST_FOR_THRESHOLD,
        history=history,
        shown=shown,
        report=shown and service.report(db, shown),
        retraining=latest(db, service.subject(marker), kind=service.RETRAIN),
        comparing=shown and latest(db, service.subject(shown), kind=service.COMPARE),
    )


@router.post("/retrain")
def retrain(asked: Annotated[RetrainIn, Form()], admin: Admin, db: Db) -> Response:
    service.retrain(db, asked.marker, asked.method, by=admin)
    return see_other(f"{router.prefix}?{urlencode({'marker': asked.marker})}")


@router.post("/settings")
def change_settings(
    request: Request, change: Annotated[SettingsIn, Form()], admin: Admin, db: Db
) -> Response:
    service.change_settings(db, change, by=admin)
    return back(request, notice="Saved. It applies to every core that nobody has decided.")


@router.post("/validation")
def set_validated(
    request: Request, change: Annotated[ValidationIn, Form()], admin: Admin, db: Db
) -> Response:
    service.set_validated(db, change.marker, validated=change.validated, by=admin)
    return back(
        request, notice=f"{change.marker} is now {'validated' if change.validated else 'provisional'}."
    )


@router.get("/past-scores")
def past_scores_page(request: Request, db: Db, marker: str) -> Response:
    marker = service.known_marker(db, marker)
    return render(request, "calibration/past_scores.html", marker=marker, arrays=spots.arrays(db, marker))


@router.post("/past-scores")
def import_past_scores(
    request: Request, form: Annotated[PastScoresIn, Form()], admin: Admin, library: CurrentLibrary
) -> Response:
    if not form.confirm:
        return _preview(request, library, form, admin)
    found = past_scores.load(library, form, by=admin)
    notice = f"Past scores imported: {found.new:,}. Retrain to learn from them."
    return see_other(f"{router.prefix}?{urlencode({'marker': form.marker})}", notice=notice)


def _preview(request: Request, library: CurrentLibrary, form: PastScoresIn, admin: Admin) -> Response:
    """A refusal takes the place of the last preview, so that its Import button goes too."""
    try:
        found = past_scores.load(library, form, by=admin)
    except AcinusError as error:
        return render(request, "calibration/preview.html", refusal=str(error))
    return render(request, "calibration/preview.html", refusal=None, found=found)
