"""An array's results by patient."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from acinus.tma.rollup import CoreResult, Method, PatientResult, roll_up
from app.accounts.tables import User
from app.audit import trail
from app.cases.tables import Patient
from app.db import Session
from app.tma.access import require_open
from app.tma.outcomes import Outcome, Status
from app.tma.standing import Standing
from app.tma.tables import TissueArray


@dataclass(frozen=True)
class PatientRow:
    patient: Patient
    cores: list[Outcome]
    used: list[Outcome]  # the invasive cores with a final score
    result: PatientResult | None
    note: str  # why there is no result


def by_patient(
    standing: Standing, *, method: Method | None = None, hidden: Collection[int] = ()
) -> list[PatientRow]:
    """A patient has no result while any invasive core of theirs is undecided: it could change it."""
    grouped = defaultdict(list)
    for outcome in standing.outcomes:
        if outcome.core.patient:
            grouped[outcome.core.patient].append(outcome)
    rows = []
    for patient, cores in sorted(grouped.items(), key=lambda pair: pair[0].key):
        invasive = [core for core in cores if core.is_invasive and core.core.has_tissue]
        used = [core for core in invasive if core.final and core.core.id not in hidden]
        note = _why_none(standing, cores, invasive, used, hidden)
        # Where the machine found too few nuclei to score, its count is not of what the reader saw.
        results = [
            CoreResult(v.qsp, v.qss, v.percent, core.score.nuclei if core.score and core.machine else None)
            for core in used
            if (v := core.final)
        ]
        result = (
            None if note else roll_up(results, method or standing.array.rollup, marker=standing.array.marker)
        )
        rows.append(PatientRow(patient, cores, [] if note else used, result, note))
    return rows


def _why_none(
    standing: Standing,
    cores: list[Outcome],
    invasive: list[Outcome],
    used: list[Outcome],
    hidden: Collection[int],
) -> str:
    if standing.is_held:
        return "held by the controls"
    if not invasive:
        is_uncalled = any(core.core.has_tissue and core.core.tissue is None for core in cores)
        return "invasive tumour not confirmed" if is_uncalled else "no invasive core"
    if any(
        core.core.id in hidden or (core.awaits_reading and not core.final) or core.status is Status.WAITING
        for core in invasive
    ):
        return "a core is still to be read"
    return "" if used else "no scorable invasive core"


def choose_method(db: Session, array: TissueArray, method: Method, *, by: User) -> None:
    require_open(array)
    array.rollup = method
    trail.record(db, by, "changed", array.subject, f"roll-up: {method}")
