"""The cores that a marker's model may learn from."""

from dataclasses import dataclass

from sqlalchemy import select

from acinus.quickscore.evaluation import Example
from acinus.quickscore.score import why_unscorable
from app.db import Session
from app.tma.access import cores_where
from app.tma.outcomes import Outcome
from app.tma.tables import Core, TissueArray


@dataclass(frozen=True)
class ReadSpot:
    core: Core
    example: Example


def read_spots(db: Session, marker: str) -> list[ReadSpot]:
    """Scorable cores whose deciding reading is a person's own scores, and not an accepted prediction."""
    found = []
    for core in cores_where(db, TissueArray.marker == marker, Core.readings.any()):
        outcome = Outcome(core)
        # The core's own result, because an outcome has none while the core waits to be scored again.
        if outcome.reading and (read := outcome.reader) and core.result:
            measurement = core.result.measurement
            if not why_unscorable(measurement):
                example = Example(measurement, read.qsp, read.qss, read.percent, outcome.reading.chance)
                found.append(ReadSpot(core, example))
    return found


def markers(db: Session) -> list[str]:
    return list(db.scalars(select(TissueArray.marker).filter_by(deleted_at=None).distinct()))


def arrays(db: Session, marker: str) -> list[TissueArray]:
    query = select(TissueArray).filter_by(marker=marker, deleted_at=None)
    return list(db.scalars(query.order_by(TissueArray.id.desc())))
