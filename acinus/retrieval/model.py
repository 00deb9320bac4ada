"""A version of the ranker: everything that a search needs besides the references themselves."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from acinus.arrays import FloatArray, IntArray, Mask
from acinus.retrieval.calibration import Calibration, Estimate
from acinus.retrieval.cases import Cases, Features
from acinus.retrieval.criteria import Scores
from acinus.retrieval.expectation import Expectation
from acinus.retrieval.predictor import Predictor
from acinus.retrieval.ranking import best_first, symmetric_order
from acinus.retrieval.space import Space, squared_distances
from acinus.retrieval.tms import Tms

_OWN_WEIGHT_SCALE = 0.1  # small features need large weights, so the SVM departs from plain TMS only for cause


class Method(StrEnum):
    EXPECTED = "expected"  # expected similarity to each case's known scores
    PAPER = "paper"  # Kwak et al. 2016
    NEAREST = "nearest"  # nearest neighbours, which need no scores


@dataclass(frozen=True)
class Query:
    point: FloatArray
    expectation: Expectation | None  # None before training


@dataclass(frozen=True)
class References:
    """What a search needs of each reference. New ones can be added at any time."""

    points: FloatArray
    scores: Scores

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, rows: IntArray | Mask) -> "References":
        return References(self.points[rows], self.scores[rows])


@dataclass(frozen=True)
class Model:
    method: Method
    space: Space
    tms: Tms
    patients: IntArray  # those that it learnt from, who cannot be used to judge it
    selected: IntArray  # the morphology features of the paper's method
    weights: FloatArray  # the Ranking-SVM's
    benign_is_scored: bool = False
    predictor: Predictor | None = None
    calibration: Calibration | None = None

    @property
    def knows_benign(self) -> bool:
        """Whether it learnt from both benign and cancer cases, without which it can suggest no grade."""
        return self.predictor is not None and bool(np.isfinite(self.predictor.intercepts[-1, :2]).all())

    def points(self, features: Features) -> FloatArray:
        if self.method is Method.PAPER:
            return self.space.morphology(features.morphology)[:, self.selected]
        return self.space.points(features)

    def references(self, cases: Cases) -> References:
        return References(self.points(cases.features), cases.scores)

    def expectation(self, posterior: FloatArray) -> Expectation:
        return Expectation(posterior, self.tms, self.benign_is_scored)

    def queries(self, features: Features, own_patients: Sequence[int] = ()) -> list[Query]:
        """The scores of `own_patients` play no part, even if the model learnt from them."""
        points = self.points(features)
        if self.predictor is None:
            return [Query(point, None) for point in points]
        kernel = self.space.kernel(self.space.vectors(features))
        posteriors = self.predictor.predict(kernel, np.isin(self.space.patients, own_patients))
        return [
            Query(p, self.expectation(posterior)) for p, posterior in zip(points, posteriors, strict=True)
        ]

    def pair_features(self, query: Query, references: References) -> FloatArray:
        """What the Ranking-SVM sees of the query beside each reference."""
        if self.method is Method.PAPER:
            return np.abs(references.points - query.point)
        distance = squared_distances(query.point[None], references.points)
        if query.expectation is None:
            return distance.T
        similarity = query.expectation.by_criterion(references.scores).T
        return np.vstack([distance, similarity.sum(axis=0), _OWN_WEIGHT_SCALE * similarity]).T

    def affinity(self, query: Query, references: References) -> FloatArray:
        """Higher for a better match."""
        return self.pair_features(query, references) @ self.weights.astype(np.float32)

    def order(self, affinity: FloatArray, references: References, count: int) -> IntArray:
        """The best `count` references, given their `affinity` to a query; −inf leaves one out."""
        if self.method is not Method.PAPER:
            return best_first(affinity, count)

        def between(case: int, others: IntArray) -> FloatArray:
            return self.affinity(Query(references.points[case], None), references[others])

        # Absolute differences score a pair alike in both directions. The ranks still differ.
        return symmetric_order(affinity, affinity, between, count)

    def estimates(self, query: Query, scores: Scores) -> list[Estimate] | None:
        """The TMS that the query would have to cases with these scores; None before training."""
        if query.expectation is None or self.calibration is None:
            return None
        return self.calibration(*query.expectation.tms_to(scores))
