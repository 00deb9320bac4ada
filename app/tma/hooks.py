from typing import Any

from sqlalchemy import Select, select

from acinus.slides.field import Box
from app.cases.signals import erasing_patient
from app.cases.tables import Patient
from app.db import Session
from app.slides import signals
from app.slides.tables import Slide
from app.tma import arrays, removal, scoring
from app.tma.access import cores_where, require_open
from app.tma.tables import Core, CoreState, TissueArray


@signals.owners.connect
def whole_slides() -> Select[Any, Any]:
    return select(TissueArray.slide_id, TissueArray.deleted_at.is_(None))


@signals.owners.connect
def spots() -> Select[Any, Any]:
    return select(Core.slide_id, TissueArray.deleted_at.is_(None)).join(Core.array)


@signals.slide_changed.connect
def follow_slide(db: Session, slide: Slide) -> None:
    """Arrays in the bin follow too, so that they are right when they are restored."""
    cores = db.scalars(select(Core).filter_by(slide_id=slide.id)).all()
    for core in cores:
        require_open(core.array)
    scoring.request(db, cores)
    for array in db.scalars(select(TissueArray).filter_by(slide_id=slide.id)).all():
        arrays.advance(db, array)


@signals.regions_changed.connect
def follow_regions(db: Session, slide: Slide, box: Box) -> None:
    near = [
        core for core in db.scalars(select(Core).filter_by(slide_id=slide.id)) if core.box.intersection(box)
    ]
    changed = []
    for core in near:
        db.refresh(core, with_for_update=True)  # waits for a job that is storing its result
        if (
            core.state is CoreState.MEASURED
            and core.result
            and core.result.region_ids != scoring.extent_of(db, core).region_ids
        ):
            require_open(core.array)
            changed.append(core)
    scoring.renew(db, changed)


@erasing_patient.connect
def erase_cores(db: Session, patient: Patient) -> None:
    removal.erase_cores(db, db.scalars(select(Core).filter_by(patient_id=patient.id).with_for_update()).all())


@signals.reanalyse.connect
def reanalyse_cores(db: Session, analysis_ids: list[int]) -> None:
    stale = cores_where(db, Core.analysis_id.in_(analysis_ids), TissueArray.signed_off_at.is_(None))
    scoring.request(db, stale, afresh=True)
