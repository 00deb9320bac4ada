import json

from fastapi import APIRouter, Response
from sqlalchemy import select

from acinus.tissue import outlines
from app.audit import trail
from app.errors import Conflict
from app.slides import analyses
from app.tma import blinding, mapping, readings, scoring
from app.tma.access import VisibleCore
from app.tma.api.results import GEOJSON
from app.tma.forms import CoreChange, CorrectionIn, ReadingIn
from app.tma.outcomes import Outcome
from app.tma.schemas import CoreOut, CorrectionOut, ReadingOut, ResultOut
from app.tma.standing import standing_around
from app.tma.tables import CoreReading, NucleusCorrection, Result
from app.web.dependencies import Db, Pathologist, Viewer
from app.web.rendering import download

router = APIRouter(prefix="/cores/{core_id}", tags=["cores"])


@router.get("")
def get_core(core: VisibleCore, by: Viewer, db: Db) -> CoreOut:
    standing = standing_around(db, core)
    outcome = standing.of(core)
    trail.record(db, by, "viewed", core.subject)
    return CoreOut.of(outcome, standing, hidden=bool(blinding.conceal(db, [outcome], by)))


@router.patch("", status_code=204)
def change_core(core: VisibleCore, change: CoreChange, by: Pathologist, db: Db) -> None:
    mapping.change_core(db, core, change, by=by)


@router.get("/results", response_model=list[ResultOut])
def list_core_results(core: VisibleCore, by: Viewer, db: Db) -> list[Result]:
    """Every result that the machine has given this core, the oldest first."""
    blinding.require_shown(db, Outcome(core), by)
    return list(db.scalars(select(Result).filter_by(core_id=core.id).order_by(Result.id)))


@router.get("/nuclei.geojson", response_class=Response, responses={200: {"content": {GEOJSON: {}}}})
def export_nuclei(core: VisibleCore, by: Viewer, db: Db) -> Response:
    """The nuclei as the machine found them, for QuPath."""
    if (analysis := scoring.usable_analysis(db, core)) is None:
        raise Conflict("This core has not been analysed.")
    blinding.require_shown(db, Outcome(core), by)
    trail.record(db, by, "exported", core.subject)
    content = json.dumps(outlines.geojson(analyses.load(db.library, analysis)))
    return download(content, filename=f"core-{core.id}.geojson", media_type=GEOJSON)


@router.post("/readings", status_code=201, response_model=ReadingOut)
def add_core_reading(core: VisibleCore, form: ReadingIn, by: Pathologist, db: Db) -> CoreReading:
    return readings.record(db, core, form, by=by)


@router.post("/readings/{reading_id}/undo", status_code=204)
def undo_core_reading(core: VisibleCore, reading_id: int, by: Pathologist, db: Db) -> None:
    """The reading is kept, and no longer counts."""
    readings.undo(db, core, reading_id, by=by)


@router.get("/corrections", response_model=list[CorrectionOut])
def list_corrections(core: VisibleCore, db: Db) -> list[NucleusCorrection]:
    return scoring.corrections_of(db, core)


@router.post("/corrections", status_code=201, response_model=CorrectionOut)
def correct_nucleus(core: VisibleCore, form: CorrectionIn, by: Pathologist, db: Db) -> NucleusCorrection:
    """Say what the nucleus at a point of the slide is. Off any nucleus, it adds one."""
    return readings.correct(db, core, form, by=by)


@router.delete("/corrections/{correction_id}", status_code=204)
def remove_correction(core: VisibleCore, correction_id: int, by: Pathologist, db: Db) -> None:
    readings.remove_correction(db, core, correction_id, by=by)
