"""Finding the case that a request names."""

from typing import Annotated

from fastapi import Depends

from app.cases.tables import Case
from app.db import Session
from app.errors import NotFound
from app.web.dependencies import Db


def find_case(db: Session, case_id: int) -> Case:
    """A case that is not in the bin. A transaction that writes holds it until it ends."""
    case = db.find(Case, case_id, what="case", lock=db.writable)
    if case.deleted_at:
        raise NotFound("This case is in the bin.")
    return case


def _visible_case(case_id: int, db: Db) -> Case:
    return find_case(db, case_id)


VisibleCase = Annotated[Case, Depends(_visible_case, scope="function")]
