"""Readers' verdicts on matches: "better" and "worse"."""

from datetime import datetime

import numpy as np
from sqlalchemy import delete, select

from acinus.errors import AcinusError
from acinus.retrieval.cases import Cases, Verdicts
from acinus.retrieval.criteria import score_rows
from acinus.retrieval.description import stack
from app.accounts.tables import User
from app.audit import trail
from app.cases import blind
from app.cases.tables import Case
from app.db import Session, now
from app.matching import catalogue, regions
from app.matching.tables import Feedback

MOST_LEARNT_FROM = 500  # the newest


def give(
    db: Session, case: Case, match_id: int, *, better: bool | None, region_id: int | None, by: User
) -> None:
    """Record a verdict in place of this reader's earlier one on the same match. None only removes that."""
    blind.require_sighted(db, case, by)
    if region_id:
        regions.find(db, case, region_id)
    match = db.find(Case, match_id, what="case")
    if better is not None and (match.id == case.id or not match.in_library):
        raise AcinusError("A match is another case, of the reference library.")
    which = {"case_id": case.id, "region_id": region_id, "match_id": match_id, "user_id": by.id}
    db.execute(delete(Feedback).filter_by(**which))
    if better is not None:
        db.add(Feedback(**which, better=better))
    verdict = {True: "better", False: "worse", None: "no verdict"}[better]
    trail.record(db, by, "judged a match", case.subject, f"{match.subject}: {verdict}")


def of(db: Session, case: Case, region_id: int | None, user: User) -> list[tuple[int, str, bool]]:
    """The id and label of each match that `user` has judged for this query, and whether it was better."""
    query = (
        select(Case.id, Case.label, Feedback.better)
        .select_from(Feedback)
        .filter_by(case_id=case.id, region_id=region_id, user_id=user.id)
        .join(Case, Case.id == Feedback.match_id)
        .where(Case.in_library)
    )
    return [(match_id, label, better) for match_id, label, better in db.execute(query.order_by(Feedback.id))]


def for_training(db: Session, encoder: str, *, before: datetime | None = None) -> Verdicts | None:
    """Everybody's verdicts whose query and match can both be compared by `encoder`'s features."""
    newest = (
        select(Feedback, Case)
        .join(Case, Case.id == Feedback.case_id)
        .where(Case.deleted_at.is_(None), Feedback.created_at <= (before or now()))
        .order_by(Feedback.id.desc())
        .limit(MOST_LEARNT_FROM)
    )
    given = db.execute(newest).all()
    ids, references = catalogue.load(db, [verdict.match_id for verdict, _ in given], encoder)
    usable = [
        (description, case.patient_id, int(np.searchsorted(ids, verdict.match_id)), verdict.better)
        for verdict, case in given
        if verdict.match_id in ids
        and (description := catalogue.description_of(db, case, verdict.region_id))
        and encoder in ("", description.encoder)
    ]
    if not usable:
        return None
    descriptions, patients, rows, better = zip(*usable, strict=True)
    queries = Cases(stack(descriptions, encoder), score_rows([{}] * len(usable)), np.array(patients))
    return Verdicts(queries, references[list(rows)], np.array(better))
