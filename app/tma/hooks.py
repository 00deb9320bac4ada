from collections.abc import Sequence
from typing import Any

from sqlalchemy import Select, select

from acinus.slides.field import Box
from app.accounts.tables import User
from app.cases.signals import erasing_patient
from app.cases.tables import Patient
from app.db import Session
from app.slides import signals
from app.slides.tables import Slide
from app.tma import arrays, removal, scoring
from app.tma.access import cores_where, lock_arrays, require_open
from app.tma.blinding import is_hidden, may_become_hidden
from app.tma.outcomes import Outcome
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
    lock_arrays(db, Core.slide_id == slide.id, Core.state != CoreState.WAITING)
    cores = db.scalars(select(Core).filter_by(slide_id=slide.id)).all()
    for core in cores:
        require_open(core.array)
    scoring.request(db, cores)
    for array in db.scalars(select(TissueArray).filter_by(slide_id=slide.id)).all():
        arrays.advance(db, array)


@signals.regions_changed.connect
def follow_regions(db: Session, slide: Slide, box: Box) -> None:
    lock_arrays(db, Core.slide_id == slide.id)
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
    is_stale = Core.analysis_id.in_(analysis_ids) & TissueArray.signed_off_at.is_(None)
    lock_arrays(db, is_stale)
    scoring.request(db, cores_where(db, is_stale), afresh=True)


@signals.withheld.connect
def blind_cores(db: Session, user: User, analysis_ids: Sequence[int]) -> list[int]:
    """A core's outlines give its prediction away."""
    outcomes = map(Outcome, cores_where(db, Core.analysis_id.in_(analysis_ids)))
    blind = (each for each in outcomes if is_hidden(each, user) or may_become_hidden(each, user))
    return [each.core.analysis_id for each in blind if each.core.analysis_id]
