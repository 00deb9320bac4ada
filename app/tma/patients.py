"""An array's results by patient."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from acinus.quickscore.scales import ER, PR
from acinus.tma.rollup import CoreResult, Method, PatientResult, roll_up
from app.accounts.tables import User
from app.audit import trail
from app.cases.tables import Patient
from app.db import Session
from app.tma.access import require_open
from app.tma.outcomes import Outcome, Status, Values
from app.tma.spot_names import natural_order
from app.tma.standing import Standing
from app.tma.tables import TissueArray


@dataclass(frozen=True)
class PatientRow:
    patient: Patient
    cores: list[Outcome]
    used: list[Outcome]  # the invasive cores with a final score
    result: PatientResult | None
    note: str  # why there is no result, or only part of one


def by_patient(
    standing: Standing, *, method: Method | None = None, hidden: Collection[int] = ()
) -> list[PatientRow]:
    """A patient has no result while any invasive core of theirs is undecided: it could change it."""
    grouped = defaultdict(list)
    for outcome in standing.outcomes:
        if outcome.core.patient:
            grouped[outcome.core.patient].append(outcome)
    rows = []
    for patient, cores in sorted(grouped.items(), key=lambda pair: natural_order(pair[0].key)):
        invasive = [core for core in cores if core.is_invasive and core.core.has_tissue]
        used = [core for core in invasive if core.final and core.core.id not in hidden]
        if note := _why_none(standing, cores, invasive, used, hidden):
            rows.append(PatientRow(patient, cores, [], None, note))
            continue
        marker = standing.array.marker
        results = {core.core.name: _as_result(core, core.final) for core in used if core.final}
        result = roll_up(list(results.values()), method or standing.array.rollup, marker=marker)
        rows.append(PatientRow(patient, cores, used, result, _why_open(result, results, marker)))
    return rows


def _as_result(outcome: Outcome, final: Values) -> CoreResult:
    # Where the machine found too few nuclei to score, its count is not of what the reader saw.
    nuclei = outcome.score.nuclei if outcome.score and outcome.machine else None
    return CoreResult(final.qsp, final.qss, final.percent, nuclei)


def _why_open(result: PatientResult, cores: dict[str, CoreResult], marker: str) -> str:
    if None not in (result.qsp, result.qss) and (result.category or marker not in (ER, PR)):
        return ""
    if unmeasured := [name for name, core in cores.items() if core.percent is None]:
        return f"left open: no percentage for {', '.join(unmeasured)}"
    return f"left open: no count of nuclei for {', '.join(n for n, core in cores.items() if not core.nuclei)}"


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
