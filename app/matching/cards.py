"""References as matches of one query: their TMS, and where they agree with it."""

from collections.abc import Collection, Sequence

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import joinedload

from acinus.retrieval.criteria import CRITERIA, GLEASON, NOT_SCORED, Criterion, score_rows
from acinus.retrieval.explanation import Suggestion, agreement, measured_likeness, suggest
from acinus.retrieval.tms import shared
from app.accounts.tables import User
from app.cases import blind
from app.cases.clinical import clinical_items
from app.cases.tables import Case, Reading
from app.db import Session
from app.matching import describe, notices
from app.matching.ranking import Asking
from app.matching.schemas import CriterionPair, Match
from app.matching.tables import StoredDescription

_WITHOUT_SCORES: dict[str, object] = {
    "hidden": True,
    "gleason": None,
    "estimate": None,
    "tms": None,
    "criteria_used": 0,
    "criteria": [],
}


def build(
    db: Session,
    asking: Asking,
    rows: Sequence[int],
    reading: Reading | None,
    better: Collection[int],
    *,
    viewer: User,
) -> list[Match]:
    """`rows` are of the index. `reading` is the query's own, if it has one."""
    model, ids = asking.index.model, asking.index.ids[list(rows)].tolist()
    found = db.execute(
        select(Case, StoredDescription)
        .join(StoredDescription, StoredDescription.analysis_id == Case.analysis_id)
        .where(Case.id.in_(ids), Case.in_library, describe.is_comparable())
        .options(joinedload(Case.slide), joinedload(Case.reference_reading))
    )
    known = {
        case.id: (case, case.reference_reading, stored) for case, stored in found if case.reference_reading
    }
    listed = [known[case_id] for case_id in ids if case_id in known]
    scores = score_rows(reference.scores for _, reference, _ in listed)
    estimates = model.estimates(asking.query, scores)
    own_scores = score_rows([reading.scores if reading else {}])
    true_tms = model.tms.between(own_scores, scores)
    used = np.where(
        np.isnan(true_tms), (scores != NOT_SCORED).sum(axis=1), shared(own_scores, scores).sum(axis=1)
    )
    suggestions = {} if notices.doubts_of(asking) else suggest(model, asking.query)

    matches = []
    for place, (case, reference, stored) in enumerate(listed):
        morphology = describe.unpack(stored).morphology
        alike, unlike = measured_likeness(model.space.morphology, asking.description.morphology, morphology)
        matches.append(
            Match(
                case_id=case.id,
                label=case.label,
                thumbnail_url=case.slide.thumbnail_url(case.box),
                gleason=grade.display if (grade := reference.grade) else None,
                clinical=clinical_items(case),
                same_patient=case.patient_id in asking.own.patients,
                same_image=case.id in asking.own.images,
                estimate=estimates[place] if estimates else None,
                tms=None if np.isnan(true_tms[place]) else true_tms[place],
                criteria_used=used[place],
                criteria=[_pair(each, reading, suggestions.get(each.key), reference) for each in CRITERIA],
                alike=alike,
                unlike=unlike,
                better=case.id in better,
            )
        )
    hidden = blind.hidden_from(db, viewer, ids)
    return [
        match.model_copy(update=_WITHOUT_SCORES) if match.case_id in hidden else match for match in matches
    ]


def _pair(
    criterion: Criterion, reading: Reading | None, suggestion: Suggestion | None, reference: Reading
) -> CriterionPair:
    """A reader's score where there is one, and otherwise the predicted one."""
    own, probability = reading.scores[criterion.key] if reading else None, None
    words = _words(criterion, reading)
    if own is None and suggestion:
        own, probability, words = suggestion.score, suggestion.probability, criterion.word(suggestion.score)
    return CriterionPair(
        key=criterion.key,
        name=criterion.name,
        query=words,
        match=_words(criterion, reference),
        probability=probability,
        agreement=agreement(own, reference.scores[criterion.key]),
    )


def _words(criterion: Criterion, reading: Reading | None) -> str:
    if reading and criterion is GLEASON and (grade := reading.grade):
        return grade.display
    return criterion.word(reading.scores[criterion.key] if reading else None)
