"""Carrying out an import's plan, inside the caller's one transaction.

On SQLite that transaction holds up every other writer, so each kind of change is made for all rows at once.
"""

from collections.abc import Sequence

from acinus.slides.scale import ScaleSource
from app.accounts.tables import User
from app.audit import trail
from app.cases import readings, service
from app.cases.analysis import request_analyses
from app.cases.forms import findings_of
from app.cases.importing.plan import SHEET_READER, Step, differ
from app.cases.patients import own_patient, patients_by_label
from app.cases.tables import Case, CaseState, Reading
from app.db import Session
from app.jobs.tables import Queue
from app.slides.service import set_scales


def apply(db: Session, steps: Sequence[Step], *, classical: bool = False, by: User | None) -> None:
    scales = {
        step.slide: (mpp, ScaleSource.ENTERED)
        for step in reversed(steps)  # an image's first row gives its scale
        if (mpp := step.row.mpp) and (not step.slide.mpp or (not step.case and differ(step.slide.mpp, mpp)))
    }
    set_scales(db, scales, by=by)
    added = _add(db, [step for step in steps if step.case is None], classical, by)
    _update(db, steps, by)
    _score(db, [*added, *((step.case, step) for step in steps if step.case)], by)
    trail.record(db, by, "imported", "cases", f"{len(steps)} rows")


def _add(db: Session, steps: Sequence[Step], classical: bool, by: User | None) -> list[tuple[Case, Step]]:
    owners = [step.row.patient or own_patient(step.row.label) for step in steps]
    patients = patients_by_label(db, owners)
    cases = [
        Case(
            label=step.row.label,
            patient=patients[owner],
            slide=step.slide,
            box=step.row.box,
            classical=classical,
            readings=[],
            **step.row.clinical.model_dump(),
        )
        for step, owner in zip(steps, owners, strict=True)
    ]
    service.admit(db, cases, queue=Queue.BATCH, by=by)
    return list(zip(cases, steps, strict=True))


def _update(db: Session, steps: Sequence[Step], by: User | None) -> None:
    placed = {step.row.label.casefold() for step in steps if step.row.patient}
    for step in steps:
        if step.case and step.clinical:
            service.set_clinical(
                db, step.case, step.clinical, patient=step.row.patient, staying=placed, by=by
            )
    # An earlier import may have been cut short.
    unfinished = (CaseState.WAITING, CaseState.FAILED)
    request_analyses(db, [s.case for s in steps if s.case and s.case.state in unfinished], queue=Queue.BATCH)


def _score(db: Session, rows: Sequence[tuple[Case, Step]], by: User | None) -> None:
    made = [
        (case, Reading(**findings_of(step.findings), reader_name=step.row.reader or SHEET_READER))
        for case, step in rows
        if step.findings
    ]
    readings.add_all(db, made, by=by)
    for case, step in rows:
        if step.signs_off:
            reading_id = case.readings[-1].id if step.findings else case.shown_reading_id
            readings.make_reference(db, case, reading_id or case.readings[-1].id, by=None)
        if step.joins is not None:
            readings.set_reference(db, case, step.joins, by=by)
