"""Patients, known only by the laboratory's own id."""

from collections.abc import Iterable

from sqlalchemy import delete, exists, select

from app.cases.tables import Patient
from app.chunks import where_in
from app.db import Session, all_tables


def patients_by_label(db: Session, labels: Iterable[str]) -> dict[str, Patient]:
    """The patient of each label, in any letter case; those not yet known are added."""
    labels = list(labels)
    known = {
        patient.key: patient
        for patient in where_in(db, select(Patient), Patient.key, map(str.casefold, labels))
    }
    for label in labels:
        if label.casefold() not in known:
            db.add(known.setdefault(label.casefold(), Patient(label=label)))
    db.flush()
    return {label: known[label.casefold()] for label in labels}


def forget_unused(db: Session, patient_ids: Iterable[int | None]) -> None:
    """A patient's id is patient data, so it goes with the last row that names it."""
    db.flush()
    chosen = Patient.id.in_(set(filter(None, patient_ids)))
    db.execute(select(Patient.id).where(chosen).with_for_update())  # waits for anyone about to name them
    keys = (key for table in all_tables().tables.values() for key in table.foreign_keys)
    unused = (
        ~exists().where(key.parent == Patient.id) for key in keys if key.column.table is Patient.__table__
    )
    db.execute(delete(Patient).where(chosen, *unused))


def own_patient(case_label: str) -> str:
    """The label for a case whose patient is not known. It must not meet a real patient's id by chance."""
    return f"Patient of {case_label}"


def patient_labelled(db: Session, label: str) -> Patient | None:
    return db.scalar(select(Patient).filter_by(key=label.casefold()))
