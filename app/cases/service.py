"""Adding and editing cases."""

import itertools
import secrets
from collections.abc import Collection, Sequence
from typing import NamedTuple

from sqlalchemy import select

from acinus.errors import AcinusError
from acinus.sheets.cells import quoted
from acinus.sheets.table import column_for
from acinus.slides.field import Box
from app.accounts.tables import User
from app.audit import trail
from app.cases import changes
from app.cases.analysis import request_analyses
from app.cases.forms import LABEL_LENGTH, CaseEdit, Clinical
from app.cases.identifiers import is_identifier
from app.cases.patients import forget_unused, own_patient, patients_by_label
from app.cases.schemas import CasesIn
from app.cases.search_text import refresh_search_text
from app.cases.sheet import COLUMNS
from app.cases.tables import Case
from app.db import Session
from app.errors import Conflict
from app.jobs.tables import Queue
from app.slides import intake, uploads
from app.slides.service import find as find_slide
from app.slides.tables import Slide


class Added(NamedTuple):
    case: Case
    known: bool  # the same image already was a case, which this is


def add_images(db: Session, form: CasesIn, *, by: User) -> list[Added]:
    """A case for each image. One without a label is numbered, since a file's name may name the patient."""
    if form.slide_id is None:
        sent = uploads.finished(db, form.uploads, by=by)
        claimed = intake.claim_slides(db, sent, by=by, mpp=form.mpp, objective=form.objective)
        slides = [each.slide for each in claimed]
    elif form.uploads or form.mpp or form.objective:
        raise AcinusError("Give either uploads, with their scale, or the id of a slide.")
    else:
        slides = [find_slide(db, form.slide_id)]
    if form.label and len(slides) > 1:
        raise AcinusError(f"One case id cannot name {len(slides)} images. Leave it empty, or import a sheet.")
    queue = Queue.INTERACTIVE if len(slides) <= intake.MOST_WAITED_FOR else Queue.BATCH
    added = []
    for slide in slides:
        known = case_of(db, slide)
        case = known or add(
            db, slide, label=form.label, patient=form.patient, classical=form.classical, queue=queue, by=by
        )
        added.append(Added(case, known is not None))
    return added


def case_of(db: Session, slide: Slide, box: Box | None = None) -> Case | None:
    """The case that already shows this part of this image."""
    same = Slide.checksum == slide.checksum if slide.checksum and slide.is_viewable else Slide.id == slide.id
    query = select(Case).where(Case.slide_id.in_(select(Slide.id).where(same)), Case.deleted_at.is_(None))
    place = dict(zip(("box_x", "box_y", "box_width", "box_height"), box or (None,) * 4, strict=True))
    return db.scalar(query.filter_by(**place).order_by(Case.id).limit(1))


def add(
    db: Session,
    slide: Slide,
    box: Box | None = None,
    *,
    label: str | None,
    patient: str | None,
    clinical: Clinical | None = None,
    classical: bool = False,
    queue: Queue,
    by: User | None,
) -> Case:
    if label:
        _require_free(db, label)
    name = label or secrets.token_hex(8)  # until the row has its number
    owner = patient or own_patient(name)
    case = Case(
        label=name,
        patient=patients_by_label(db, [owner])[owner],
        slide=slide,
        box=box,
        classical=classical,
        readings=[],
        **(clinical or Clinical()).model_dump(),
    )
    admit(db, [case], queue=queue, by=by)
    if not label:
        case.label = free_label(db, "Upload-", case.id)
        if not patient:
            case.patient.label = own_patient(case.label)
        refresh_search_text(case)
    return case


def admit(db: Session, cases: Sequence[Case], *, queue: Queue, by: User | None) -> None:
    """Store new cases, and ask for their analyses."""
    for case in cases:
        case.queue = queue
        refresh_search_text(case)
    db.add_all(cases)
    db.flush()
    request_analyses(db, cases, queue=queue)
    for case in cases:
        trail.record(db, by, "added", case.subject)


def free_label(db: Session, stem: str, first: int = 1) -> str:
    labels = (f"{stem[-(LABEL_LENGTH - 10) :]}{number}" for number in itertools.count(first))
    return next(label for label in labels if labelled(db, label) is None)


def labelled(db: Session, label: str) -> Case | None:
    return db.scalar(select(Case).filter_by(key=label.casefold()))


def _require_free(db: Session, label: str) -> None:
    if taken := labelled(db, label):
        raise Conflict(
            f"Another case{', in the bin,' if taken.deleted_at else ''} has this id. Choose another."
        )


def clinical_of(case: Case) -> Clinical:
    return Clinical.model_construct(**{name: getattr(case, name) for name in Clinical.model_fields})


def edit(db: Session, case: Case, form: CaseEdit, *, by: User) -> None:
    """Replace the ids and clinical data, unless somebody has changed them since `form.version` was read."""
    if form.version != case.version:
        raise Conflict(
            "Somebody else changed this case while you were editing. Nothing was saved: "
            "open the case in another tab to see their changes, then reload this one."
        )
    _check_field_names(list(form.other_data))
    if form.label.casefold() != case.key:
        _require_free(db, form.label)
    # Left as it was, it would take in the next case that is given the old id.
    patient = own_patient(form.label) if form.patient == own_patient(case.label) else form.patient
    case.label = form.label
    set_clinical(db, case, form, patient=patient, by=by)
    db.flush()


def set_clinical(
    db: Session,
    case: Case,
    clinical: Clinical,
    *,
    patient: str | None,
    staying: Collection[str] = (),
    by: User | None,
) -> None:
    """The case's regions go with it to another patient, but for those whose keys are `staying`."""
    for name in Clinical.model_fields:
        setattr(case, name, getattr(clinical, name))
    changed, former = [case], case.patient
    if patient and patient.casefold() != former.key:
        changed += [region for region in _regions_of(db, case) if region.key not in staying]
        owner = patients_by_label(db, [patient])[patient]
        for each in changed:
            each.patient = owner
        forget_unused(db, [former.id])
    for each in changed:
        each.version += 1
        refresh_search_text(each)
        changes.note(db, each)
        trail.record(db, by, "changed", each.subject, "clinical data")


def _regions_of(db: Session, case: Case) -> list[Case]:
    """The same patient's cases that lie inside this one, in the bin or not."""
    near = (
        select(Case).filter_by(slide_id=case.slide_id, patient_id=case.patient_id).where(Case.id != case.id)
    )
    return [
        other
        for other in db.scalars(near.order_by(Case.id).with_for_update())
        if other.box and (case.box is None or other.box.intersection(case.box) == other.box)
    ]


def _check_field_names(names: list[str]) -> None:
    if len({name.casefold() for name in names}) < len(names):
        raise AcinusError("Two fields have the same name.")
    for name in names:
        if column_for(name, COLUMNS):
            raise AcinusError(f"Acinus has a field of its own called {quoted(name)}. Choose another name.")
        if is_identifier(name):
            raise AcinusError(f"{quoted(name)} would identify the patient to every user, so it is not kept.")
