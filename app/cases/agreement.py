"""How well the readers agree, over the cases that two of them have both read."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import combinations, groupby

from sqlalchemy import func, select

from acinus.ordinal.agreement import describe_kappa, weighted_kappa
from acinus.retrieval.criteria import CRITERIA, NOT_APPLICABLE, Criterion
from app.cases.readings import differences, latest_by_reader
from app.cases.tables import Case, Reading
from app.db import Session

MAX_CASES = 5000


@dataclass(frozen=True)
class CriterionAgreement:
    key: str
    name: str
    cases: int  # that both readers scored
    same: int
    kappa: float | None  # quadratic weights, without the cases where either said "not applicable"
    verdict: str | None


@dataclass(frozen=True)
class PairAgreement:
    readers: tuple[str, str]
    cases: int
    criteria: list[CriterionAgreement]


def between_readers(db: Session) -> list[PairAgreement]:
    """Each pair's agreement, from each reader's last reading of the newest cases that were read twice."""
    read_twice = (
        select(Reading.case_id)
        .join(Case, Case.id == Reading.case_id)
        .where(Case.deleted_at.is_(None))
        .group_by(Reading.case_id)
        .having(func.count() > 1)
        .order_by(Reading.case_id.desc())
        .limit(MAX_CASES)
    )
    readings = db.scalars(
        select(Reading).where(Reading.case_id.in_(read_twice)).order_by(Reading.case_id, Reading.id)
    )
    pairs: dict[object, list[tuple[Reading, Reading]]] = defaultdict(list)
    for _, of_case in groupby(readings, lambda reading: reading.case_id):
        in_order = sorted(latest_by_reader(of_case), key=lambda reading: repr(reading.reader))
        for first, second in combinations(in_order, 2):
            pairs[first.reader, second.reader].append((first, second))
    return [_pair(shared) for shared in sorted(pairs.values(), key=len, reverse=True)]


def _pair(shared: list[tuple[Reading, Reading]]) -> PairAgreement:
    first, second = shared[-1]
    scores = [(one.scores, other.scores) for one, other in shared]
    differing = Counter(key for pair in shared for key in differences(*pair))
    criteria = [
        _criterion(each, [(a[each.key], b[each.key]) for a, b in scores], differing[each.key])
        for each in CRITERIA
    ]
    return PairAgreement((first.reader_name, second.reader_name), len(shared), criteria)


def _criterion(
    criterion: Criterion, pairs: list[tuple[int | None, int | None]], differing: int
) -> CriterionAgreement:
    scored = [(a, b) for a, b in pairs if a is not None and b is not None]
    ordinal = [pair for pair in scored if NOT_APPLICABLE not in pair]
    kappa = weighted_kappa([a for a, _ in ordinal], [b for _, b in ordinal])
    same = len(scored) - differing
    verdict = None if kappa is None else describe_kappa(kappa)
    return CriterionAgreement(criterion.key, criterion.name, len(scored), same, kappa, verdict)
