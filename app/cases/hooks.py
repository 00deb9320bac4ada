from typing import Any

from sqlalchemy import Select, select
from sqlalchemy.orm import joinedload

from acinus.slides.field import Field
from acinus.tissue.result import Segmentation, Stain
from app.cases.analysis import request_analyses, request_analysis
from app.cases.tables import Case
from app.db import Session
from app.jobs.housekeeping import expiring
from app.jobs.tables import Queue
from app.slides import signals
from app.slides.tables import Slide


@signals.owners.connect
def slides_of_cases() -> Select[Any, Any]:
    return select(Case.slide_id, Case.deleted_at.is_(None))


@signals.slide_changed.connect
def follow_slide(db: Session, slide: Slide) -> None:
    cases = db.scalars(select(Case).filter_by(slide_id=slide.id).order_by(Case.id).with_for_update()).all()
    for case in cases:
        request_analysis(db, case, queue=case.queue)


@signals.reanalyse.connect
def reanalyse_cases(db: Session, analysis_ids: list[int]) -> None:
    stale = select(Case).where(Case.analysis_id.in_(analysis_ids))
    cases = db.scalars(stale.options(joinedload(Case.slide), joinedload(Case.analysis))).all()
    request_analyses(db, cases, queue=Queue.BATCH)


@signals.patch_measured.connect
def measure_atypia(field: Field, segmentation: Segmentation) -> dict[str, Any]:
    from acinus.morphology.atypia import atypia

    return {"atypia": atypia(segmentation)} if segmentation.stain is Stain.HE else {}


@expiring.connect
def discard_old_imports(db: Session) -> None:
    from app.cases.importing.drafts import discard_expired

    discard_expired(db)
