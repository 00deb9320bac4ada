"""A training run's cross-validation as plain data, and its comparison with the version in use."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from acinus.arrays import FloatArray
from acinus.morphology.features import FEATURE_NAMES, describe
from acinus.retrieval.cases import Cases, patient_folds
from acinus.retrieval.evaluation import THRESHOLDS, Fit, Trial
from acinus.retrieval.metrics import TOP, binomial_p
from acinus.retrieval.model import Model

LEAST_NEW_PATIENTS = 5
_COMPARISON_FOLDS = 5


def summarise(trial: Trial, neighbours: Trial) -> dict[str, Any]:
    """Everything that the paper reports, for a ranker and for nearest neighbours on the same folds."""
    queries, estimates = len(trial.ranked), trial.estimate_error()
    ndcg = {
        name: {"top": _mean_and_sd(measure(TOP)), "all": _mean_and_sd(measure(None))}
        for name, measure in [
            ("ranker", trial.ndcg),
            ("neighbours", neighbours.ndcg),
            ("chance", trial.chance_ndcg),
        ]
    }
    good_matches = []
    for least in range(1, TOP + 1):
        for threshold in THRESHOLDS:
            found = trial.with_good_matches(least, threshold)
            chance = trial.chance_of_good_matches(least, threshold)
            good_matches.append(
                {
                    "least": least,
                    "threshold": threshold,
                    "ranker": found / queries,
                    "neighbours": neighbours.with_good_matches(least, threshold) / queries,
                    "chance": chance,
                    "p": binomial_p(found, queries, min(chance, 1)),
                }
            )
    return {
        "queries": queries,
        "ndcg": ndcg,
        "good_matches": good_matches,
        "tms": {
            "all": trial.histogram(None),
            "ranker": trial.histogram(TOP),
            "neighbours": neighbours.histogram(TOP),
        },
        "estimate": estimates and {"error": estimates[0], "coverage": estimates[1]},
        "cancer_auc": trial.cancer_auc(),
    }


def _mean_and_sd(values: FloatArray) -> list[float]:
    return [float(values.mean()), float(values.std())]


def selected_features(model: Model, trial: Trial) -> list[dict[str, Any]]:
    """The model's features, heaviest first, with the number of folds that chose each too."""
    folds = Counter(trial.selected)
    chosen = sorted(
        zip(model.selected.tolist(), model.weights.tolist(), strict=False), key=lambda pair: pair[1]
    )
    return [
        {
            "name": FEATURE_NAMES[column],
            "words": describe(FEATURE_NAMES[column]),
            "weight": -weight,
            "folds": folds[column],
        }
        for column, weight in chosen
    ]


@dataclass(frozen=True)
class Comparison:
    """NDCG@5 of two rankers on the same queries, whose patients neither learnt from."""

    new: float
    active: float
    patients: int
    refitted: bool  # too few patients were new to the active version, so its method stood in for it

    @classmethod
    def of(cls, new: Trial, active: Trial, patients: int, *, refitted: bool) -> Self:
        return cls(float(new.ndcg().mean()), float(active.ndcg().mean()), patients, refitted)

    @property
    def no_worse(self) -> bool:
        return self.new >= self.active - 1e-9


def compare_on_new_patients(
    cases: Cases, fit: Fit, active: Model, as_active_sees: Cases
) -> Comparison | None:
    """Hold out the patients who came after `active` was trained; None if they are too few.

    `as_active_sees` is `cases` with the embeddings of the active version's encoder.
    """
    new = ~np.isin(cases.patients, active.patients)
    patients = len(np.unique(cases.patients[new]))
    if patients < LEAST_NEW_PATIENTS:
        return None
    folds = np.zeros((_COMPARISON_FOLDS, len(cases)), bool)
    folds[:, new] = patient_folds(cases.patients[new], _COMPARISON_FOLDS)
    trials = Trial.run(cases, folds, fit), Trial.run(as_active_sees, folds, lambda *_: active)
    return Comparison.of(*trials, patients, refitted=False)
