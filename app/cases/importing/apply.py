"""Carrying out an import's plan, inside the caller's one transaction."""

from collections.abc import Sequence

from app.accounts.tables import User
from app.audit import trail
from app.cases import readings, service
from app.cases.analysis import request_analysis
from app.cases.importing.plan import SHEET_READER, Step, differ
from app.cases.tables import Case, CaseState
from app.db import Session
from app.jobs.tables import Queue
from app.slides.service import set_scale


def apply(db: Session, steps: Sequence[Step], *, classical: bool = False, by: User | None) -> None:
    placed = {step.row.label.casefold() for step in steps if step.row.patient}
    for step in steps:
        row, slide = step.row, step.slide
        if row.mpp and (slide.mpp is None or (step.case is None and differ(slide.mpp, row.mpp))):
            set_scale(db, slide, mpp=row.mpp, by=by)
        if step.case is None:
            case = service.add(
                db,
                slide,
                row.box,
                label=row.label,
                patient=row.patient,
                clinical=row.clinical,
                classical=classical,
                queue=Queue.BATCH,
                by=by,
            )
        else:
            _update(db, case := step.case, step, placed, by)
        _score(db, case, step, by)
    trail.record(db, by, "imported", "cases", f"{len(steps)} rows")


def _update(db: Session, case: Case, step: Step, placed: set[str], by: User | None) -> None:
    if step.clinical:
        service.set_clinical(db, case, step.clinical, patient=step.row.patient, staying=placed, by=by)
    if case.state in (CaseState.WAITING, CaseState.FAILED):  # an earlier import may have been cut short
        request_analysis(db, case, queue=Queue.BATCH)


def _score(db: Session, case: Case, step: Step, by: User | None) -> None:
    if step.findings:
        readings.add(db, case, step.findings, reader_name=step.row.reader or SHEET_READER, by=by)
    if step.signs_off:
        reading_id = case.readings[-1].id if step.findings else case.shown_reading_id
        readings.make_reference(db, case, reading_id or case.readings[-1].id, by=None)
    if step.joins is not None:
        readings.set_reference(db, case, step.joins, by=by)
