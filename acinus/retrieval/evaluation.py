"""The paper's evaluation: folds of whole patients, with everything fitted inside each."""

from collections.abc import Callable, Iterable
from dataclasses import astuple, dataclass, field
from typing import Self

import numpy as np

from acinus.arrays import FloatArray, Mask
from acinus.retrieval import metrics
from acinus.retrieval.cases import Cases
from acinus.retrieval.criteria import BENIGN, NOT_SCORED
from acinus.retrieval.metrics import TOP
from acinus.retrieval.model import Model

FOLDS = 10
THRESHOLDS = range(9)  # the TMS from which a match counts as good

# From a fold's library and its queries, which serve only to leave out what else is known of their patients.
Fit = Callable[[Cases, Cases], Model]


@dataclass
class Trial:
    """One ranker's answers to held-out queries, gathered fold by fold."""

    ranked: list[FloatArray] = field(default_factory=list)  # a query's true TMS to all references, as ordered
    estimates: list[tuple[float, ...]] = field(default_factory=list)  # truth, value, low, high
    cancer: list[tuple[bool, float]] = field(default_factory=list)  # truth and posterior
    selected: list[int] = field(default_factory=list)  # the features of each fold's model

    @classmethod
    def run(cls, cases: Cases, folds: Iterable[Mask], fit: Fit) -> Self:
        trial = cls()
        for held_out in folds:
            library, queries = cases[~held_out], cases[held_out]
            trial.ask(fit(library, queries), library, queries)
        return trial

    def ask(self, model: Model, library: Cases, queries: Cases) -> None:
        references = model.references(library)
        # The same truth for every model that is asked about this library, whatever counts it has frozen.
        truth = library.tms.matrix(queries.scores, library.scores)
        self.selected += model.selected.tolist()
        for query, tms, gleason in zip(
            model.queries(queries.features), truth, queries.scores[:, -1], strict=True
        ):
            order = model.order(model.affinity(query, references), references, len(references))
            self.ranked.append(tms[order])
            estimates = model.estimates(query, library.scores[order[:TOP]]) or []
            self.estimates += [
                (t, *astuple(e)) for t, e in zip(tms[order], estimates, strict=False) if not np.isnan(t)
            ]
            if query.expectation and model.knows_benign and gleason != NOT_SCORED:
                self.cancer.append((gleason != BENIGN, 1 - query.expectation.posterior[-1, BENIGN]))

    def ndcg(self, count: int | None = TOP) -> FloatArray:
        """Of each query, at `count` or over the whole list."""
        return np.array([metrics.ndcg(tms, np.arange(len(tms))[:count]) for tms in self.ranked])

    def chance_ndcg(self, count: int | None = TOP) -> FloatArray:
        return np.array([metrics.chance_ndcg(tms, count or len(tms)) for tms in self.ranked])

    def with_good_matches(self, least: int, threshold: float) -> int:
        """How many queries have at least `least` of their top five at a TMS of `threshold` or more."""
        return sum(_good(tms[:TOP], threshold) >= least for tms in self.ranked)

    def chance_of_good_matches(self, least: int, threshold: float) -> float:
        good, references = np.array([(_good(tms, threshold), len(tms)) for tms in self.ranked]).T
        return float(metrics.chance_of_good_matches(good, references, least).mean())

    def histogram(self, count: int | None) -> list[float]:
        """The share of the first `count` matches, or of all pairs, in each unit of TMS."""
        tms = np.concatenate([tms[:count] for tms in self.ranked]).round(6)
        counts = np.histogram(tms[~np.isnan(tms)], bins=np.arange(10))[0]
        return (counts / max(counts.sum(), 1)).tolist()

    def estimate_error(self) -> tuple[float, float] | None:
        """The mean absolute error of the top five's estimates, and the share that their intervals hold."""
        if not self.estimates:
            return None
        truth, value, low, high = np.array(self.estimates).T
        held = (low <= truth + 1e-6) & (truth <= high + 1e-6)
        return float(np.abs(truth - value).mean()), float(held.mean())

    def cancer_auc(self) -> float | None:
        cancer, posterior = np.array(self.cancer).reshape(-1, 2).T
        if cancer.all() or not cancer.any():
            return None
        return metrics.auc(posterior[cancer == 1], posterior[cancer == 0])


def _good(tms: FloatArray, threshold: float) -> int:
    return int(np.count_nonzero(tms >= threshold - 1e-9))  # a sum of ninths can fall short of a whole number
