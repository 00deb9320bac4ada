"""The cores that a marker's model may learn from."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import func, select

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
    outcomes = [Outcome(core) for core in cores_where(db, TissueArray.marker == marker, Core.readings.any())]
    least_chance, found = _least_chances(db, marker, outcomes), []
    for outcome in outcomes:
        core = outcome.core
        # The core's own result, because an outcome has none while the core waits to be scored again.
        if outcome.reading and (read := outcome.reader) and core.result:
            measurement = core.result.measurement
            if not why_unscorable(measurement):
                chance = max(outcome.reading.chance, least_chance.get(core.array_id, 0))
                found.append(ReadSpot(core, Example(measurement, read.qsp, read.qss, read.percent, chance)))
    return found


def _least_chances(db: Session, marker: str, outcomes: Sequence[Outcome]) -> dict[int, float]:
    """By array: its blind sample stands only for cores that were not read anyway, as imported ones were."""
    query = select(Core.array_id, func.count()).join(Core.array).join(Core.result)
    scored = dict(db.execute(query.where(TissueArray.marker == marker).group_by(Core.array_id)).all())
    read = Counter(each.core.array_id for each in outcomes if each.has_own_reading)
    sampled = Counter(each.core.array_id for each in outcomes if each.reading and each.reading.chance < 1)
    return {
        array_id: count / (count + max(scored.get(array_id, 0) - read[array_id], 0))
        for array_id, count in sampled.items()
    }


def markers(db: Session) -> list[str]:
    return list(db.scalars(select(TissueArray.marker).filter_by(deleted_at=None).distinct()))


def arrays(db: Session, marker: str) -> list[TissueArray]:
    query = select(TissueArray).filter_by(marker=marker, deleted_at=None)
    return list(db.scalars(query.order_by(TissueArray.id.desc())))
