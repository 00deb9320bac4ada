"""Which references have changed, so that matching can keep its copy of the library current cheaply."""

from sqlalchemy import event, func, insert, select

from app.cases.tables import Case, ReferenceChange
from app.db import Session

_PENDING = "changed references"
_LOCK = 0x63617365


def note(db: Session, case: Case) -> None:
    """Say that `case` has changed. Call it while the case is still, or already, a reference."""
    if case.is_reference:
        db.info.setdefault(_PENDING, set()).add(case.id)


@event.listens_for(Session, "before_commit")
def _write_log(db: Session) -> None:
    if changed := db.info.pop(_PENDING, None):
        db.flush()
        if db.get_bind().dialect.name == "postgresql":
            # Ids must appear in order, or a reader would step past one. As the last lock, it cannot deadlock.
            db.execute(select(func.pg_advisory_xact_lock(_LOCK)))
        db.execute(insert(ReferenceChange), [{"case_id": case_id} for case_id in sorted(changed)])


def latest_mark(db: Session) -> int:
    return db.scalar(select(func.max(ReferenceChange.id))) or 0


def changed_since(db: Session, mark: int) -> tuple[int, set[int]]:
    """The new mark, and the cases that joined, left or changed after `mark`."""
    rows = db.execute(
        select(ReferenceChange.id, ReferenceChange.case_id).where(ReferenceChange.id > mark)
    ).all()
    return max((row.id for row in rows), default=mark), {row.case_id for row in rows}
