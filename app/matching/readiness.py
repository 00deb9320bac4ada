"""What the library offers to train on, and bringing its descriptions up to date."""

from sqlalchemy import Select, delete, exists, func, select
from sqlalchemy.orm import joinedload

from acinus.errors import AcinusError
from acinus.retrieval.training import LEAST_PATIENTS
from app.accounts.tables import User
from app.audit import trail
from app.cases.analysis import request_analyses
from app.cases.tables import Case, CaseState
from app.db import Session
from app.jobs.tables import Queue
from app.matching import catalogue, describe, retraining
from app.matching.schemas import Readiness
from app.matching.tables import StoredDescription


def of(db: Session) -> Readiness:
    patients, lacking, problem = catalogue.count_patients(db), 0, None
    try:
        lacking = db.execute(select(func.count()).select_from(_lacking(db).subquery())).scalar_one()
    except AcinusError as error:
        problem = str(error)
    return Readiness(
        references=sum(catalogue.encoders(db).values()),
        patients=patients,
        patients_needed=max(LEAST_PATIENTS - patients, 0),
        encoder=retraining.encoder_to_train_on(db) or None,
        encoder_problem=problem,
        lacking=lacking,
    )


def _lacking(db: Session) -> Select[Case]:
    """Analysed cases that today's features or the configured encoder have not described."""
    described = exists().where(
        StoredDescription.analysis_id == Case.analysis_id, describe.is_current(db.library.settings)
    )
    return select(Case).where(Case.state == CaseState.ANALYSED, Case.deleted_at.is_(None), ~described)


def describe_lacking(db: Session, *, by: User) -> int:
    cases = db.scalars(_lacking(db).options(joinedload(Case.slide), joinedload(Case.analysis))).all()
    request_analyses(db, cases, queue=Queue.BATCH)
    # A region is described again when somebody next searches by it.
    of_regions = delete(StoredDescription).where(StoredDescription.region_id.is_not(None))
    db.execute(of_regions.where(~describe.is_current(db.library.settings)))
    trail.record(db, by, "re-analysed", "descriptions", f"{len(cases)} lacking")
    return len(cases)
