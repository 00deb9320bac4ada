"""Fitting a model to a library."""

from dataclasses import replace

import numpy as np

from acinus.arrays import FloatArray
from acinus.errors import AcinusError
from acinus.retrieval.calibration import Calibration
from acinus.retrieval.cases import Cases, Verdicts, sample
from acinus.retrieval.criteria import BENIGN, NOT_SCORED, Scores
from acinus.retrieval.metrics import TOP
from acinus.retrieval.model import Method, Model, Query, References
from acinus.retrieval.predictor import Predictor
from acinus.retrieval.ranking import best_first
from acinus.retrieval.selection import PENALTY, preference_rows, select_features
from acinus.retrieval.space import Space
from acinus.retrieval.svm import balanced_preferences, fit_svm
from acinus.retrieval.tms import Tms

LEAST_PATIENTS = 10
MOST_CASES = 2000  # to learn from, as the kernel's cost is cubic; a search still covers every reference
_MOST_IN_PAIRS = 500
_MOST_FOR_SELECTION = 200
_VERDICT_WEIGHT = 4  # preferences from TMS that one from a reader is worth


class TooFewCases(AcinusError):
    pass


def check_enough(patients: int) -> None:
    if patients < LEAST_PATIENTS:
        raise TooFewCases(
            f"Training needs analysed reference cases from {LEAST_PATIENTS} patients, and the library has "
            f"them from {patients}. Score and sign off {LEAST_PATIENTS - patients} more."
        )


def untrained(cases: Cases) -> Model:
    """Nearest neighbours in the scaled feature space."""
    return Model(
        Method.NEAREST,
        Space.fit(cases.features, cases.patients),
        cases.tms,
        patients=np.array([], int),
        selected=np.array([], int),
        weights=np.array([-1.0]),
    )


def train(
    cases: Cases,
    *,
    method: Method = Method.EXPECTED,
    verdicts: Verdicts | None = None,
    tms: Tms | None = None,
) -> Model:
    """Fit everything to `cases`. Where they are a sample of a larger library, `tms` holds its counts."""
    # A fold has fewer than LEAST_PATIENTS, so only what cannot be fitted at all is refused here.
    if (patients := len(np.unique(cases.patients))) < 2:
        check_enough(patients)
    method, tms = Method(method), tms or cases.tms
    cases = cases[sample(len(cases), MOST_CASES)]
    if method is Method.PAPER:
        cases = replace(cases, features=cases.features.without_embedding())
    model = replace(untrained(cases), tms=tms)
    if method is Method.NEAREST:
        return model
    judged = [verdicts.queries.patients, verdicts.matches.patients] if verdicts else []
    kernel = model.space.kernel(model.space.landmarks)
    predictor, posteriors = Predictor.fit(kernel, cases.scores, cases.patients)
    model = replace(
        model,
        method=method,
        patients=np.unique(np.concatenate([cases.patients, *judged])),
        predictor=predictor,
        benign_is_scored=_benign_is_scored(cases.scores),
    )

    some = sample(len(cases), _MOST_FOR_SELECTION if method is Method.PAPER else _MOST_IN_PAIRS)
    cases, posteriors = cases[some], posteriors[some]
    truth = tms_between_patients(model.tms, cases)
    if method is Method.PAPER:
        scaled = model.space.morphology(cases.features.morphology)
        model = replace(model, selected=np.array(select_features(scaled, truth, cases.patients).features))
    references = model.references(cases)
    queries = [Query(p, model.expectation(e)) for p, e in zip(references.points, posteriors, strict=True)]

    rows = _rows_from_tms(model, queries, references, truth)
    model = replace(model, weights=fit_svm(rows, penalty=PENALTY))
    if verdicts:
        rows = np.vstack([rows, *_VERDICT_WEIGHT * [_rows_from_verdicts(model, verdicts, cases)]])
        model = replace(model, weights=fit_svm(rows, penalty=PENALTY))
    return replace(model, calibration=_calibrate(model, queries, references, truth))


def tms_between_patients(tms: Tms, cases: Cases) -> FloatArray:
    """The TMS of every pair of cases; NaN within a patient, whose cases are never each other's matches."""
    return np.where(cases.patients[:, None] == cases.patients, np.nan, tms.matrix(cases.scores, cases.scores))


def _benign_is_scored(scores: Scores) -> bool:
    scored = scores[scores[:, -1] == BENIGN, :-1] != NOT_SCORED
    return bool(2 * scored.sum() > scored.size)


def _rows_from_tms(
    model: Model, queries: list[Query], references: References, truth: FloatArray
) -> FloatArray:
    if model.method is Method.PAPER:
        return preference_rows(references.points, truth)
    pairs = np.stack([model.pair_features(query, references) for query in queries])
    query, better, worse = balanced_preferences(truth)
    return (pairs[query, better] - pairs[query, worse]).astype(float)


def _rows_from_verdicts(model: Model, verdicts: Verdicts, cases: Cases) -> FloatArray:
    """A better match should beat, and a worse one lose to, those that the query would otherwise be shown."""
    references, judged = model.references(cases), model.references(verdicts.matches)
    rows = []
    for index, patient in enumerate(verdicts.queries.patients):
        (query,) = model.queries(verdicts.queries.features[[index]], [patient])
        affinity = np.where(cases.patients == patient, -np.inf, model.affinity(query, references))
        rivals = references[best_first(affinity, TOP)]
        lead = model.pair_features(query, judged[np.array([index])]) - model.pair_features(query, rivals)
        rows.append(lead if verdicts.better[index] else -lead)
    return np.vstack(rows)


def _calibrate(model: Model, queries: list[Query], references: References, truth: FloatArray) -> Calibration:
    seen = []
    for query, tms in zip(queries, truth, strict=True):
        assert query.expectation
        top = best_first(np.where(np.isnan(tms), -np.inf, model.affinity(query, references)), 2 * TOP)
        seen.append((*query.expectation.tms_to(references.scores[top]), tms[top]))
    return Calibration.fit(*np.concatenate(seen, axis=1))
