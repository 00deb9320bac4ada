from fastapi import APIRouter

from acinus.tma.grid import Position
from app.cases import arrays, regions
from app.cases.access import VisibleCase, find_case
from app.cases.api.cases import as_seen
from app.cases.schemas import BoxIn, CaseOut, CoreGridIn, MapIn
from app.web.dependencies import CurrentLibrary, Db, Pathologist

router = APIRouter(tags=["cases"])


@router.get("/cases/{case_id}/proposals")
def list_atypical_regions(case: VisibleCase, db: Db) -> list[regions.Proposal]:
    return regions.proposals(db, case)


@router.post("/cases/{case_id}/regions", status_code=201)
def add_region_as_case(case: VisibleCase, body: BoxIn, by: Pathologist, db: Db) -> CaseOut:
    return as_seen(db, [regions.add_region(db, case, body.box, by=by)], by)[0]


@router.post("/cases/{case_id}/array", status_code=202)
def find_cores_of_case(case: VisibleCase, db: Db) -> dict[str, int]:
    return {"job_id": arrays.find_cores(db, case).id}


@router.get("/cases/{case_id}/array/grid")
def get_grid_of_case(case: VisibleCase, db: Db) -> list[Position]:
    return arrays.grid_of(db, case)


@router.put("/cases/{case_id}/array/grid", status_code=204)
def edit_grid_of_case(case: VisibleCase, body: CoreGridIn, by: Pathologist, db: Db) -> None:
    """Cores that are cases already keep their outlines."""
    arrays.edit_grid(db, case, [Position(**each.model_dump()) for each in body.positions], by=by)


@router.post("/cases/{case_id}/array/preview")
def preview_cores_of_case(case_id: int, body: MapIn, library: CurrentLibrary) -> arrays.Layout:
    with library.read() as db:
        return arrays.layout(db, find_case(db, case_id), body.map, body.orientation)


@router.post("/cases/{case_id}/array/cores", status_code=201)
def add_cores_as_cases(case: VisibleCase, body: MapIn, by: Pathologist, db: Db) -> list[CaseOut]:
    found = arrays.layout(db, case, body.map, body.orientation)
    return as_seen(db, arrays.add_cores(db, case, found, by=by), by)
