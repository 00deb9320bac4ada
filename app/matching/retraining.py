"""Training a new version, judging it against the one in use, and activating it if it is no worse."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import numpy as np
from sqlalchemy import select

from acinus.arrays import Mask
from acinus.errors import AcinusError
from acinus.morphology.features import VERSION
from acinus.retrieval import report, storage, training
from acinus.retrieval.cases import Cases, Verdicts, patient_folds, sample
from acinus.retrieval.evaluation import FOLDS, Fit, Trial
from acinus.retrieval.model import Method, Model
from acinus.retrieval.report import Comparison
from acinus.retrieval.tms import Tms
from app.accounts.tables import User
from app.cases.tables import Case
from app.db import Session
from app.jobs import service as jobs
from app.jobs.running import Running
from app.jobs.tables import Job
from app.learning import versions
from app.learning.tables import ModelVersion
from app.matching import catalogue, feedback
from app.matching.index import KIND
from app.storage import files

SUBJECT = "model:retrieval"
METHOD_WORDS = {Method.EXPECTED: "Expected similarity", Method.PAPER: "The paper's method"}
MOST_EVALUATED = 600
_LEAST_SHARE_ENCODED = 0.9


class _ReferencesRemoved(Exception):
    pass


def request(db: Session, method: Method, *, by: User | None) -> Job:
    if method not in METHOD_WORDS:
        raise AcinusError("Nearest neighbours need no training. To use them, stop using the active version.")
    training.check_enough(catalogue.count_patients(db))
    return enqueue(db, method, by=by)


def enqueue(db: Session, method: Method, *, by: User | None) -> Job:
    return jobs.enqueue(db, "matching.retrain", subject=SUBJECT, method=method.value, user_id=by and by.id)


def encoder_to_train_on(db: Session) -> str:
    """The one that has described nearly all references; empty if there is none."""
    counts = catalogue.encoders(db)
    return next(
        (name for name, count in counts.items() if count >= _LEAST_SHARE_ENCODED * sum(counts.values())), ""
    )


def retrain(job: Running, method: Method, user_id: int | None) -> None:
    try:
        _retrain(job, method, user_id)
    except _ReferencesRemoved:
        with job.finish("References were removed during training, so it starts again.") as db:
            enqueue(db, method, by=db.get(User, user_id) if user_id else None)


def _retrain(job: Running, method: Method, user_id: int | None) -> None:
    with job.library.read() as db:
        every_id, _, every_score = catalogue.listing(db)
        encoder = "" if method is Method.PAPER else encoder_to_train_on(db)
        ids, cases = catalogue.load(
            db, every_id[sample(len(every_id), training.MOST_CASES)].tolist(), encoder
        )
        verdicts = feedback.for_training(db, encoder)
        active = versions.active(db, KIND)
    described = np.flatnonzero(np.isfinite(cases.features.embedding).all(axis=1))
    ids, cases = ids[described], cases[described]
    training.check_enough(len(np.unique(cases.patients)))

    job.report(0, "Training")
    model = training.train(cases, method=method, verdicts=verdicts, tms=Tms.of(every_score))
    some = sample(len(cases), MOST_EVALUATED)
    judged, fit = cases[some], partial(_fit_fold, method=method, verdicts=verdicts)
    trial = _cross_validate(job, judged, fit, "Evaluating")
    neighbours = Trial.run(
        judged, patient_folds(judged.patients, FOLDS), lambda fold, _: training.untrained(fold)
    )
    comparison = _compare(job, active, ids[some].tolist(), judged, fit, trial) if active else None

    evaluation = report.summarise(trial, neighbours) | {
        "method": method,
        "features": VERSION,
        "encoder": encoder,
        "references": len(every_id),
        "learnt_from": len(cases),
        "patients": len(np.unique(cases.patients)),
        "verdicts": len(verdicts or []),
        "selected": report.selected_features(model, trial),
        "comparison": comparison and asdict(comparison) | {"version": active and active.id},
    }
    summary = _summary(evaluation)
    file = files.write(job.library, files.new_name("models", ".npz"), partial(storage.save, model))
    with files.kept_if_recorded(job.library, file), job.finish(f"{summary} {_outcome(comparison)}") as db:
        # The lock waits for an erasure under way, which could not yet see this version to erase it too.
        remaining = select(Case.id).where(Case.id.in_(ids.tolist())).with_for_update(read=True)
        if len(db.scalars(remaining).all()) < len(ids):
            raise _ReferencesRemoved
        user = db.get(User, user_id) if user_id else None
        version = versions.store(db, file, kind=KIND, summary=summary, evaluation=evaluation, by=user)
        if comparison is None or comparison.no_worse:
            versions.set_active(db, version, by=user)


def _fit_fold(library: Cases, queries: Cases, *, method: Method, verdicts: Verdicts | None) -> Model:
    return training.train(library, method=method, verdicts=verdicts and verdicts.without(queries.patients))


def _cross_validate(job: Running, cases: Cases, fit: Fit, doing: str) -> Trial:
    def folds() -> Iterator[Mask]:
        for done, held_out in enumerate(patient_folds(cases.patients, FOLDS)):
            job.report(done / FOLDS, f"{doing}: fold {done + 1} of {FOLDS}")
            yield held_out

    return Trial.run(cases, folds(), fit)


def _compare(
    job: Running, active: ModelVersion, ids: list[int], cases: Cases, fit: Fit, trial: Trial
) -> Comparison | None:
    """None if the active version can no longer rank these cases, so that any version is better."""
    with job.library.read() as db:
        still, as_it_sees = catalogue.load(db, ids, active.evaluation["encoder"])
        if still.tolist() != ids or db.get(ModelVersion, active.id) is None:
            raise _ReferencesRemoved
    embedding = as_it_sees.features.embedding
    lacks_embedding = active.evaluation["encoder"] and not (embedding.size and np.isfinite(embedding).all())
    if active.evaluation["features"] != VERSION or lacks_embedding:
        return None
    as_it_sees = replace(cases, features=as_it_sees.features)
    model = storage.load(versions.path(job.library, active))
    if comparison := report.compare_on_new_patients(cases, fit, model, as_it_sees):
        return comparison
    with job.library.read() as db:
        verdicts = feedback.for_training(db, active.evaluation["encoder"], before=active.created_at)
    refit = partial(_fit_fold, method=model.method, verdicts=verdicts)
    refitted = _cross_validate(job, as_it_sees, refit, "Comparing with the version in use")
    return Comparison.of(trial, refitted, len(np.unique(cases.patients)), refitted=True)


def _summary(evaluation: dict[str, Any]) -> str:
    ndcg = {name: scores["top"][0] for name, scores in evaluation["ndcg"].items()}
    features = f"morphology and {evaluation['encoder']}" if evaluation["encoder"] else "morphology alone"
    return (
        f"{METHOD_WORDS[evaluation['method']]}, from {features}, on {evaluation['references']:,} references. "
        f"Cross-validated NDCG@5 {ndcg['ranker']:.2f} "
        f"(nearest neighbours {ndcg['neighbours']:.2f}, chance {ndcg['chance']:.2f})."
    )


def _outcome(comparison: Comparison | None) -> str:
    if comparison is None or comparison.no_worse:
        return "It is now in use."
    return (
        f"It was not put to use: on {comparison.patients:,} held-out patients it scored "
        f"{comparison.new:.3f}, and the version in use {comparison.active:.3f}. An admin can still choose it."
    )
