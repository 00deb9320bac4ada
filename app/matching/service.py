"""A case's matches and suggested scores."""

from dataclasses import replace

import numpy as np

from acinus.arrays import FloatArray
from acinus.errors import AcinusError
from acinus.retrieval.criteria import BENIGN, NOT_SCORED, score_rows
from acinus.retrieval.expectation import certain
from acinus.retrieval.explanation import Suggestion, suggest
from acinus.retrieval.model import Query
from acinus.retrieval.search import search
from app.accounts.tables import User
from app.audit import trail
from app.cases import blind
from app.cases.tables import Case, CaseState, Reading
from app.db import Session
from app.errors import Conflict, NotFound
from app.matching import cards, catalogue, feedback, notices, regions
from app.matching.ranking import Asking, Own
from app.matching.schemas import Basis, Match, Matches, Notice, Search


class NotDescribed(Conflict):
    pass


def find(db: Session, case: Case, wanted: Search, *, viewer: User) -> Matches:
    weights = wanted.weights()
    asking = _ask(db, case, wanted.region, viewer)
    if asking is None:
        return Matches(case_id=case.id, region_id=wanted.region, notices=[notices.EMPTY])
    index, model, reading = asking.index, asking.index.model, _reading(case, wanted.region)
    query, said = asking.query, []
    if wanted.by is Basis.SCORES:
        query, weights = _by_scores(asking, reading, weights)
    elif weights is not None and query.expectation is None:
        said.append(Notice(code="weights_unused", text="Weights need a trained version.", warning=True))

    if wanted.region and regions.is_small(case, regions.find(db, case, wanted.region)):
        said.append(notices.SMALL_REGION)

    verdicts = feedback.of(db, case, wanted.region, viewer)
    better = [match_id for match_id, _, is_better in verdicts if is_better]
    worse = [(match_id, label) for match_id, label, is_better in verdicts if not is_better]
    eligible = asking.eligible(db, wanted.conditions(), include_own=wanted.include_own) & (
        index.ids != case.id
    )
    found = search(
        model,
        query,
        index.references,
        count=wanted.top,
        eligible=eligible,
        weights=weights,
        better=index.rows_of(better),
        worse=index.rows_of([match_id for match_id, _ in worse]),
    )
    shown = cards.build(db, asking, [*found.matches, *found.other_grades], reading, better, viewer=viewer)
    others = index.ids[found.other_grades]
    matches = [match for match in shown if match.case_id not in others]
    estimates = [match.estimate for match in matches if match.estimate]
    # A grade for what is not prostate would be a wrong result, however well it was warned of.
    grade = None if notices.doubts_of(asking) else suggest(model, asking.query).get("gleason")
    _note_seen(db, case, matches, viewer)
    return Matches(
        case_id=case.id,
        region_id=wanted.region,
        method=model.method,
        version_id=index.version_id,
        encoder=index.encoder or None,
        references=int(eligible.sum()),
        matches=matches,
        other_grades=[match for match in shown if match.case_id in others and not match.hidden],
        set_aside=worse,
        grade=grade,
        cancer_probability=grade and 1 - grade.posterior[BENIGN],
        notices=[*notices.about_image(asking, estimates), *said, *notices.about_library(asking)],
    )


def compare(db: Session, case: Case, match_id: int, region_id: int | None, *, viewer: User) -> Match:
    """Any one reference beside a case."""
    asking = _ask(db, case, region_id, viewer)
    better = [judged for judged, _, is_better in feedback.of(db, case, region_id, viewer) if is_better]
    found = asking and cards.build(
        db, asking, asking.index.rows_of([match_id]), _reading(case, region_id), better, viewer=viewer
    )
    if not found:
        raise NotFound("That case is not in the reference library.")
    _note_seen(db, case, found, viewer)
    trail.record(db, viewer, "viewed", f"case:{match_id}", f"beside {case.subject}")
    return found[0]


def suggestions(db: Session, case: Case, viewer: User) -> dict[str, Suggestion]:
    """The predicted scores by criterion; none in blind mode, before training, or for what is not prostate."""
    try:
        asking = _ask(db, case, None, viewer)
    except (blind.Hidden, NotDescribed):
        return {}
    suggested = suggest(asking.index.model, asking.query) if asking and not notices.doubts_of(asking) else {}
    if suggested:
        blind.note_suggestions_seen(db, [case.id], viewer)
    return suggested


def _ask(db: Session, case: Case, region_id: int | None, viewer: User) -> Asking | None:
    blind.require_sighted(db, case, viewer)
    box = regions.find(db, case, region_id).box if region_id else case.box
    description = catalogue.description_of(db, case, region_id)
    if description is None or not (region_id or case.state is CaseState.ANALYSED):
        raise NotDescribed(f"This {'region' if region_id else 'case'} has yet to be analysed for matching.")
    return Asking.of(db, description, Own.of(db, case.slide.checksum, box, case.patient_id))


def _reading(case: Case, region_id: int | None) -> Reading | None:
    """A region never inherits its case's scores."""
    return None if region_id else case.shown_reading


def _by_scores(
    asking: Asking, reading: Reading | None, weights: FloatArray | None
) -> tuple[Query, FloatArray]:
    (scores,) = score_rows([reading.scores if reading else {}])
    weights = (scores != NOT_SCORED) * (np.ones(len(scores)) if weights is None else weights)
    if not weights.any():
        raise AcinusError(
            "To search by scores, score the case first, on a criterion whose weight is above 0."
        )
    return replace(asking.query, expectation=asking.index.model.expectation(certain(scores))), weights


def _note_seen(db: Session, case: Case, matches: list[Match], viewer: User) -> None:
    # A match's scores decide its rank, so the rank is a hint of them.
    blind.note_suggestions_seen(db, [case.id, *(match.case_id for match in matches if match.hidden)], viewer)
    trail.record(db, viewer, "viewed", case.subject, "matches")
