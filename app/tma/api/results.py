import json
from typing import Literal

from fastapi import APIRouter, Response

from acinus.sheets.write import MEDIA_TYPES, to_bytes
from acinus.tma.rollup import Method
from app.audit import trail
from app.tma import agreement, blinding, patients
from app.tma.access import VisibleArray
from app.tma.exports import Export
from app.tma.forms import RollupChoice
from app.tma.schemas import CoreOut, PatientOut, QueuedOut
from app.tma.standing import standing_of
from app.tma.tables import TissueArray
from app.web.dependencies import Db, Pathologist, Viewer
from app.web.rendering import download

router = APIRouter(prefix="/arrays/{array_id}", tags=["arrays"])
GEOJSON = "application/geo+json"


@router.get("/cores")
def list_cores(array: VisibleArray, by: Viewer, db: Db) -> list[CoreOut]:
    standing = standing_of(db, array)
    hidden = blinding.conceal(db, standing.outcomes, by)
    trail.record(db, by, "viewed", array.subject)
    return [CoreOut.of(outcome, standing, hidden=outcome.core.id in hidden) for outcome in standing.outcomes]


@router.get("/queue")
def get_queue(array: VisibleArray, by: Pathologist, db: Db, second: bool = False) -> list[QueuedOut]:
    """The cores to read, the most doubtful first; or those to read a second time."""
    standing = standing_of(db, array)
    return [
        QueuedOut(
            id=(core := outcome.core).id,
            name=core.name,
            blind=(blind := second or blinding.is_hidden(outcome, by)),
            slide=core.slide.view,
            box=list(core.box),
            circle=[core.x, core.y, core.radius],
            analysis=None if blind else core.analysis_id,
        )
        for outcome in (standing.second_queue(by) if second else standing.queue)
    ]


@router.get("/patients")
def list_array_patients(
    array: VisibleArray, by: Viewer, db: Db, method: Method | None = None
) -> list[PatientOut]:
    standing = standing_of(db, array)
    trail.record(db, by, "viewed", array.subject)
    return [
        PatientOut(
            patient=row.patient.label,
            core_ids=[outcome.core.id for outcome in row.cores],
            used_core_ids=[outcome.core.id for outcome in row.used],
            result=row.result,
            note=row.note,
        )
        for row in patients.by_patient(
            standing, method=method, hidden=blinding.conceal(db, standing.outcomes, by)
        )
    ]


@router.put("/rollup", status_code=204)
def choose_rollup(array: VisibleArray, choice: RollupChoice, by: Pathologist, db: Db) -> None:
    patients.choose_method(db, array, choice.method, by=by)


@router.get("/agreement")
def get_array_agreement(
    array: VisibleArray, db: Db, whole_marker: bool = False
) -> list[agreement.Comparison]:
    return agreement.compare(
        db, TissueArray.marker == array.marker if whole_marker else TissueArray.id == array.id
    )


@router.get("/export/cores.geojson", response_class=Response, responses={200: {"content": {GEOJSON: {}}}})
def export_outlines(array: VisibleArray, by: Viewer, db: Db) -> Response:
    content = json.dumps(Export(db, array, kind="geojson", by=by).geojson())
    return download(content, filename=f"array-{array.id}-cores.geojson", media_type=GEOJSON)


@router.get(
    "/export/{table}.{kind}",
    response_class=Response,
    responses={200: {"content": {media_type: {} for media_type in MEDIA_TYPES.values()}}},
)
def export_table(
    array: VisibleArray, table: Literal["cores", "patients"], kind: Literal["csv", "xlsx"], by: Viewer, db: Db
) -> Response:
    export = Export(db, array, kind=f"{table}.{kind}", by=by)
    rows = export.cores() if table == "cores" else export.patients()
    content = to_bytes(list(rows[0]), (list(row.values()) for row in rows), kind=kind)
    return download(content, filename=f"array-{array.id}-{table}.{kind}", media_type=MEDIA_TYPES[kind])
