"""Finding arrays and cores that are not in the bin, and locking those that are about to change."""

from typing import Annotated

from fastapi import Depends
from sqlalchemy import ColumnElement, select, tuple_
from sqlalchemy.orm import joinedload

from app.db import Session
from app.errors import Conflict, NotFound
from app.tma.tables import Core, CoreState, TissueArray
from app.web.dependencies import Db


def find_array(array_id: int, db: Db) -> TissueArray:
    """Writers take turns on an array, so that nothing slips in beside a sign-off or a new grid."""
    array = db.find(TissueArray, array_id, what="array", lock=db.writable)
    if array.deleted_at:
        raise NotFound("This array is in the bin.")
    return array


def find_core(core_id: int, db: Db) -> Core:
    find_array(db.find(Core, core_id, what="core").array_id, db)
    return db.find(Core, core_id, what="core", lock=db.writable)


VisibleArray = Annotated[TissueArray, Depends(find_array)]
VisibleCore = Annotated[Core, Depends(find_core)]


def require_open(array: TissueArray) -> None:
    if array.signed_off_at:
        raise Conflict("This array is signed off. Reopen it to change anything.")


def lock_arrays(db: Session, *conditions: ColumnElement[bool]) -> None:
    """Wait for a sign-off in progress, and keep the next one out, on the arrays of these cores."""
    chosen = select(Core.array_id).join(Core.array).where(*conditions).correlate(None)
    query = select(TissueArray).where(TissueArray.id.in_(chosen)).order_by(TissueArray.id)
    db.flush()
    db.scalars(query.with_for_update().execution_options(populate_existing=True)).all()


def cores_where(db: Session, *conditions: ColumnElement[bool]) -> list[Core]:
    """Cores outside the bin, row by row, with their arrays, slides, patients, results and readings."""
    query = (
        select(Core)
        .join(Core.array)
        .where(TissueArray.deleted_at.is_(None), *conditions)
        .options(joinedload(Core.array), joinedload(Core.slide), joinedload(Core.patient))
        .options(joinedload(Core.result), joinedload(Core.readings))
        .order_by(Core.array_id, Core.row, Core.column)
    )
    return list(db.scalars(query).unique())


def neighbours_of(db: Session, core: Core) -> tuple[Core | None, Core | None]:
    """The cores with tissue before and after this one, row by row."""
    has_tissue = Core.state.not_in([CoreState.MISSING, CoreState.ERASED])
    others = select(Core).where(Core.array_id == core.array_id, has_tissue).limit(1)
    place, here = tuple_(Core.row, Core.column), (core.row, core.column)
    return (
        db.scalar(others.where(place < here).order_by(Core.row.desc(), Core.column.desc())),
        db.scalar(others.where(place > here).order_by(Core.row, Core.column)),
    )


def cores_of(db: Session, array: TissueArray) -> list[Core]:
    return cores_where(db, Core.array_id == array.id)
