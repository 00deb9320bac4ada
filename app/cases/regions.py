"""Making a case of one part of a slide. It has the slide's patient and clinical data, and never its grade."""

from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import joinedload

from acinus.errors import AcinusError
from acinus.slides.field import Box
from app.accounts.tables import User
from app.cases import service
from app.cases.tables import Case
from app.db import Session
from app.jobs.tables import Queue
from app.slides import surveys

PROPOSED = 5
SMALLEST_SIDE_UM = 50
MOST_LISTED = 200


@dataclass(frozen=True)
class Proposal:
    box: Box
    atypia: float


def proposals(db: Session, case: Case) -> list[Proposal]:
    """The most atypical of the patches that the slide's survey has analysed so far, but for slivers."""
    from acinus.slides.survey import without_slivers

    within = case.box or case.slide.box
    analysed = [
        patch
        for patch in surveys.patches(db, case.slide_id)
        if patch.measures.get("atypia") and patch.box.intersection(within)
    ]
    found = [Proposal(patch.box, patch.measures["atypia"]) for patch in without_slivers(analysed)]
    return sorted(found, key=lambda proposal: -proposal.atypia)[:PROPOSED]


def parts_of(db: Session, case: Case) -> list[Case]:
    """The other cases that are regions or cores of the same slide."""
    query = select(Case).where(
        Case.slide_id == case.slide_id, Case.id != case.id, Case.box_x.is_not(None), Case.deleted_at.is_(None)
    )
    return list(db.scalars(query.options(joinedload(Case.patient)).order_by(Case.id).limit(MOST_LISTED)))


def add_region(db: Session, case: Case, drawn: Box, *, by: User) -> Case:
    slide = case.slide
    if not (slide.is_viewable and slide.mpp):
        raise AcinusError(slide.problem or "The slide is still being prepared.")
    box = drawn.intersection(case.box or slide.box)
    if box is None or min(box.width, box.height) * slide.mpp < SMALLEST_SIDE_UM:
        raise AcinusError(f"A region must cover at least {SMALLEST_SIDE_UM} µm of the image each way.")
    return service.case_of(db, slide, box) or service.add(
        db,
        slide,
        box,
        label=service.free_label(db, f"{case.label} R"),
        patient=case.patient.label,
        clinical=service.clinical_of(case),
        classical=case.classical,
        queue=Queue.INTERACTIVE,
        by=by,
    )
