"""A version keeps each core's measurement and reading for its evaluation, and must not outlive them."""

from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import select

from acinus.quickscore.evaluation import FEWEST_EXAMPLES
from acinus.quickscore.measure import Measurement
from app.audit import trail
from app.calibration.service import subject
from app.db import Session
from app.learning import versions
from app.learning.tables import ModelVersion
from app.slides.uploads import remove_unless_committed
from app.storage import files
from app.tma.scorer import KIND, load, save


def forget(db: Session, measurements: Sequence[Measurement]) -> None:
    """Take these cores out of every version. Its model is a table of no one core, and stays in use."""
    if not (erased := set(map(_fingerprint, measurements))):
        return
    query = select(ModelVersion).filter_by(kind=KIND).order_by(ModelVersion.id).with_for_update()
    for version in db.scalars(query).all():
        trained, former_file = load(db, version), version.file
        kept = [spot for spot in trained.held_out if _fingerprint(spot.example.measurement) not in erased]
        if len(kept) == len(trained.held_out):
            continue
        if len(kept) < FEWEST_EXAMPLES:
            _erase(db, version)
        else:
            db.add(stored := save(db.library, replace(trained, held_out=kept)))
            remove_unless_committed(db, [stored])
            db.flush()
            version.file = stored.name
            trail.record(db, None, "changed", subject(version), "forgot erased cores")
        db.flush()
        files.release(db, [former_file])


def _fingerprint(measurement: Measurement) -> str:
    """A version names no core. The paper's features are left out, because training adds its own."""
    return repr(replace(measurement, paper={}))


def _erase(db: Session, version: ModelVersion) -> None:
    if version.active:
        versions.set_active(db, version, on=False, by=None)
    db.delete(version)
    trail.record(db, None, "erased", subject(version), "with its cores")
