"""Patients, known only by the laboratory's own id."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from sqlalchemy import Select, delete, exists, select

from app.cases.tables import Case, Patient
from app.db import Session, all_tables

Row = TypeVar("Row", Case, Patient)
KEYS_A_QUERY = 5000  # databases limit the parameters of a statement


def with_labels(db: Session, table: type[Row], query: Select[Row], labels: Iterable[str]) -> Iterator[Row]:
    keys = sorted({label.casefold() for label in labels})
    for start in range(0, len(keys), KEYS_A_QUERY):
        yield from db.scalars(query.where(table.key.in_(keys[start : start + KEYS_A_QUERY])))


def patients_by_label(db: Session, labels: Iterable[str]) -> dict[str, Patient]:
    """The patient of each label, in any letter case; those not yet known are added."""
    labels = list(labels)
    known = {patient.key: patient for patient in with_labels(db, Patient, select(Patient), labels)}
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
