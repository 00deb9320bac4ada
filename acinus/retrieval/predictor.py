"""The posterior of each criterion, from an image.

Kernel ridge regression gives evidence for each score, with no order among them, so that "not applicable"
stands apart from the scale. A logistic regression turns evidence into probabilities. It learns from evidence
computed with each case's own patient left out, which ridge regression gives in closed form.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from acinus.arrays import FloatArray, IntArray, Mask
from acinus.retrieval.criteria import BENIGN, CRITERIA, LEVELS, NOT_SCORED, Scores

_RIDGE = 0.02
_OFFSET = 1.0  # a constant in the kernel, which lets the regression learn each score's frequency
_EVIDENCE_WEIGHT = 3.0  # scikit-learn's C
_QUESTIONS = len(CRITERIA) + 1  # the last asks benign or cancer, so that the grade is asked only of cancers


@dataclass(frozen=True)
class Ridge:
    """A regression for each question, on the cases that answer it."""

    duals: FloatArray  # (questions, cases, LEVELS)
    inverses: FloatArray  # (patterns, cases, cases), with zeros for the cases that a pattern lacks
    pattern: IntArray  # of each question: those that the same cases answer share an inverse

    @classmethod
    def fit(cls, kernel: FloatArray, answers: Scores) -> Self:
        patterns, pattern = np.unique(answers.T != NOT_SCORED, axis=0, return_inverse=True)
        inverses = np.zeros((len(patterns), *kernel.shape), np.float32)
        for inverse, known in zip(inverses, patterns, strict=True):
            inverse[np.ix_(known, known)] = np.linalg.inv(
                kernel[known][:, known] + _OFFSET + _RIDGE * np.eye(known.sum())
            )
        duals = [inverses[p] @ np.eye(LEVELS)[column] for p, column in zip(pattern, answers.T, strict=True)]
        return cls(np.stack(duals), inverses, pattern)

    def evidence(self, kernel: FloatArray, left_out: Mask) -> FloatArray:
        """(images, questions, LEVELS), exactly as if the cases `left_out` had never been seen."""
        kernel = kernel + _OFFSET
        evidence = kernel @ self.duals
        for index, inverse in enumerate(self.inverses):
            own, asked = np.flatnonzero(left_out & (inverse.diagonal() > 0)), self.pattern == index
            residuals = np.linalg.solve(inverse[np.ix_(own, own)], self.duals[:, own][asked])
            evidence[asked] -= kernel @ inverse[own].T @ residuals
        return evidence.transpose(1, 0, 2)


@dataclass(frozen=True)
class Predictor:
    ridge: Ridge
    slopes: FloatArray  # (questions, LEVELS, LEVELS)
    intercepts: FloatArray  # (questions, LEVELS); −inf for an answer that was never given

    @classmethod
    def fit(cls, kernel: FloatArray, scores: Scores, patients: IntArray) -> tuple[Self, FloatArray]:
        """The predictor, and the posteriors of its own cases as if each one's patient were new."""
        answers = _answers(scores)
        ridge = Ridge.fit(kernel, answers)
        evidence = np.empty((len(scores), _QUESTIONS, LEVELS))
        for patient in np.unique(patients):
            own = patients == patient
            evidence[own] = ridge.evidence(kernel[own], own)
        lines = [_calibrate(evidence[:, question], answers[:, question]) for question in range(_QUESTIONS)]
        predictor = cls(ridge, np.stack([s for s, _ in lines]), np.stack([i for _, i in lines]))
        return predictor, predictor._posteriors(evidence)

    def predict(self, kernel: FloatArray, left_out: Mask) -> FloatArray:
        """Posteriors (images, 9, LEVELS). That of a criterion which nobody scored is all zeros."""
        return self._posteriors(self.ridge.evidence(kernel, left_out))

    def _posteriors(self, evidence: FloatArray) -> FloatArray:
        odds = np.exp(np.einsum("nqe,qle->nql", evidence, self.slopes) + self.intercepts)
        posteriors = odds / np.maximum(odds.sum(axis=-1, keepdims=True), np.finfo(float).tiny)
        benign = posteriors[:, -1, 0]
        posteriors[:, -2] *= 1 - benign[:, None]
        posteriors[:, -2, BENIGN] = benign
        return posteriors[:, :-1]


def _answers(scores: Scores) -> Scores:
    gleason = scores[:, -1]
    grade = np.where(gleason == BENIGN, NOT_SCORED, gleason)
    cancer = np.where(gleason == NOT_SCORED, NOT_SCORED, gleason != BENIGN)
    return np.column_stack([scores[:, :-1], grade, cancer]).astype(np.int8)


def _calibrate(evidence: FloatArray, answers: Scores) -> tuple[FloatArray, FloatArray]:
    from sklearn.linear_model import LogisticRegression

    slopes, intercepts = np.zeros((LEVELS, LEVELS)), np.full(LEVELS, -np.inf)
    known = answers != NOT_SCORED
    levels = np.unique(answers[known])
    intercepts[levels] = 0
    if len(levels) > 1:
        # Two classes share one line, which needs twice the freedom of a line each.
        weight = _EVIDENCE_WEIGHT * (2 if len(levels) == 2 else 1)
        line = LogisticRegression(C=weight, max_iter=1000).fit(evidence[known], answers[known])
        fitted = levels[-len(line.coef_) :]
        slopes[fitted], intercepts[fitted] = line.coef_, line.intercept_
    return slopes, intercepts
