"""The bin, and erasing for good."""

from sqlalchemy import select

from acinus.errors import AcinusError
from app.accounts.tables import User
from app.audit import trail
from app.cases import changes, signals
from app.cases.importing import drafts
from app.cases.patients import forget_unused
from app.cases.tables import Case, Patient
from app.db import Session, now
from app.errors import Conflict
from app.slides import analyses, service


def move_to_bin(db: Session, case: Case, *, by: User) -> None:
    case.deleted_at = now()
    changes.note(db, case)
    trail.record(db, by, "deleted", case.subject)


def restore(db: Session, case_id: int, *, by: User) -> Case:
    case = _binned(db, case_id)
    case.deleted_at = None
    changes.note(db, case)
    trail.record(db, by, "restored", case.subject)
    return case


def _binned(db: Session, case_id: int) -> Case:
    case = db.find(Case, case_id, what="case", lock=True)
    if case.deleted_at is None:
        raise Conflict("This case is not in the bin.")
    return case


def erase_binned(db: Session, case_id: int, *, by: User) -> None:
    case = _binned(db, case_id)
    drafts.discard_naming(db, [case])
    _erase(db, case, by)
    service.remove_if_unused(db, case.slide_id)
    forget_unused(db, [case.patient_id])
    db.after_commit(db.library.scrub)


def erase_patient(db: Session, patient_id: int, *, typed_label: str, by: User) -> int:
    """Erase a patient with their cases, readings and files. Gives how many shared slides stay."""
    patient = db.find(Patient, patient_id, what="patient", lock=True)
    if typed_label.strip().casefold() != patient.key:
        raise AcinusError("Nothing was erased: type the patient's id exactly, to confirm.")
    cases = db.scalars(select(Case).filter_by(patient_id=patient.id).with_for_update()).all()
    drafts.discard_naming(db, cases, patient)
    signals.erasing_patient.send(db, patient)
    for case in cases:
        _erase(db, case, by)
    shared = sum(not service.remove_if_unused(db, slide_id) for slide_id in {case.slide_id for case in cases})
    db.delete(patient)
    db.flush()
    trail.record(db, by, "erased", f"patient:{patient.id}")
    db.after_commit(db.library.scrub)
    return shared


def _erase(db: Session, case: Case, by: User) -> None:
    signals.erasing_case.send(db, case)
    changes.note(db, case)
    db.delete(case)
    db.flush()
    if case.analysis_id:
        analyses.remove(db, case.analysis_id)
    trail.record(db, by, "erased", case.subject)
