"""The bin, and erasing for good."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, delete, select

from acinus.quickscore.measure import Measurement
from app.accounts.tables import User
from app.audit import trail
from app.cases.patients import forget_unused
from app.db import Session, now
from app.errors import Conflict
from app.slides import analyses
from app.slides import service as slides
from app.tma import scoring, signals
from app.tma.tables import Core, CoreReading, CoreState, NucleusCorrection, Result, TissueArray


def move_to_bin(db: Session, array: TissueArray, *, by: User) -> None:
    array.deleted_at = now()
    trail.record(db, by, "deleted", array.subject)


def _binned(db: Session, array_id: int) -> TissueArray:
    array = db.find(TissueArray, array_id, what="array", lock=True)
    if not array.deleted_at:
        raise Conflict("This array is not in the bin.")
    return array


def restore(db: Session, array_id: int, *, by: User) -> TissueArray:
    array = _binned(db, array_id)
    array.deleted_at = None
    trail.record(db, by, "restored", array.subject)
    return array


def erase(db: Session, array_id: int, *, by: User) -> None:
    """Remove a binned array for good, with its images, results and readings."""
    array = _binned(db, array_id)
    cores = db.execute(
        select(Core.slide_id, Core.analysis_id, Core.patient_id).filter_by(array_id=array.id)
    ).all()
    slide_ids = {array.slide_id, *(core.slide_id for core in cores)}
    measured = _measurements_of_read(db, Core.array_id == array.id)
    db.delete(array)
    db.flush()
    signals.results_erased.send(db, measured)
    for analysis_id in filter(None, (core.analysis_id for core in cores)):
        analyses.remove(db, analysis_id)
    for slide_id in filter(None, slide_ids):
        slides.remove_if_unused(db, slide_id)
    forget_unused(db, {core.patient_id for core in cores})
    db.after_commit(db.library.scrub)
    trail.record(db, by, "erased", array.subject)


def erase_cores(db: Session, cores: Sequence[Core]) -> None:
    """A loose spot goes with its image. A core of a whole slide leaves its position, and nothing else."""
    measured = _measurements_of_read(db, Core.id.in_([core.id for core in cores]))
    for core in cores:
        scoring.forget_analysis(db, core)
        if core.radius:
            for table in (CoreReading, Result, NucleusCorrection):
                db.execute(delete(table).filter_by(core_id=core.id))
            core.state, core.failure, core.patient = CoreState.ERASED, "", None
            core.tissue = core.tissue_by_id = None
        else:
            db.delete(core)
            slides.remove_if_unused(db, core.slide_id)
    db.flush()
    signals.results_erased.send(db, measured)


def _measurements_of_read(db: Session, chosen: ColumnElement[bool]) -> list[Measurement]:
    read = select(Core.id).where(chosen, Core.readings.any())
    return [result.measurement for result in db.scalars(select(Result).where(Result.core_id.in_(read)))]
