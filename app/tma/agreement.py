"""How well readers agree with each other and with themselves, and the machine's error on the blind sample."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from sqlalchemy import ColumnElement, select

from acinus.ordinal.agreement import weighted_kappa
from app.db import Session
from app.tma.access import cores_where
from app.tma.outcomes import Outcome
from app.tma.tables import Core, CoreReading, Picked, ReadingKind, Result

SAMPLE = "Machine against reader: unflagged cores, read blind"
FLAGGED = "Machine against reader: flagged cores"
INTRA = "Intra-observer: the same reader twice"
INTER = "Inter-observer: two readers"

Scores = tuple[int | None, int | None]  # QSP and QSS


@dataclass(frozen=True)
class Figures:
    same: float  # the share of equal scores
    error: float  # the mean absolute difference
    kappa: float | None  # with quadratic weights


@dataclass(frozen=True)
class Comparison:
    name: str
    pairs: int
    qsp: Figures | None
    qss: Figures | None


def compare(db: Session, *conditions: ColumnElement[bool]) -> list[Comparison]:
    """The machine is judged by the prediction that stood when the core was read, not by a retrained one."""
    cores = cores_where(db, Core.readings.any(), *conditions)
    predicted = select(CoreReading.id, Result.score_json).join(Result, Result.id == CoreReading.result_id)
    predicted = predicted.join(Core, Core.id == CoreReading.core_id).join(Core.array).where(*conditions)
    predictions = {reading_id: (score["qsp"], score["qss"]) for reading_id, score in db.execute(predicted)}
    pairs = defaultdict(list)
    for core in cores:
        for name, first, second in _pairs(Outcome(core), predictions):
            if None not in (*first, *second):
                pairs[name].append((first, second))
    return [
        Comparison(name, len(pairs[name]), *_figures(pairs[name])) for name in (SAMPLE, FLAGGED, INTRA, INTER)
    ]


def _pairs(outcome: Outcome, predictions: dict[int, Scores]) -> Iterator[tuple[str, Scores, Scores]]:
    own = [r for r in outcome.core.readings if not r.undone_at and r.kind is not ReadingKind.ACCEPTED]
    firsts = [reading for reading in own if reading.picked is not Picked.SECOND]
    if firsts and (first := firsts[0]).id in predictions:
        if first.picked is Picked.SAMPLE and not first.saw_suggestion:
            yield SAMPLE, predictions[first.id], (first.qsp, first.qss)
        elif first.picked is Picked.FLAGGED:
            yield FLAGGED, predictions[first.id], (first.qsp, first.qss)
    # A reading made afterwards to settle a disagreement would hide it, so each pairs with the one before it.
    for second in {reading.reader_id: reading for reading in own if reading.picked is Picked.SECOND}.values():
        if before := [reading for reading in firsts if reading.id < second.id]:
            name = INTRA if before[-1].reader_id == second.reader_id else INTER
            yield name, (before[-1].qsp, before[-1].qss), (second.qsp, second.qss)


def _figures(pairs: Sequence[tuple[Scores, Scores]]) -> list[Figures | None]:
    if not pairs:
        return [None, None]
    return [
        Figures(
            float(np.mean(first == second)),
            float(np.abs(first - second).mean()),
            weighted_kappa(first, second) if len(pairs) > 1 else None,
        )
        for first, second in np.array(pairs).transpose(2, 1, 0)
    ]
