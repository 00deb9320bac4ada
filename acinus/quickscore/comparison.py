"""Amaral et al.'s experiment: each set of features, with and without ROIs, by leave-one-out.

As in the paper, QSP and QSS each get a zero-mean Gaussian process on the raw features.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from acinus.arrays import FloatArray
from acinus.ordinal.posterior import median
from acinus.ordinal.regression import fit
from acinus.quickscore.evaluation import Errors, Example, errors
from acinus.quickscore.model import FeatureMethod
from acinus.quickscore.paper import Extent, Features
from acinus.quickscore.scales import QSP_RANKS, QSS_RANKS

METHODS = (FeatureMethod.PATCH, FeatureMethod.NUCLEI, FeatureMethod.BOTH, FeatureMethod.NETWORK)
EXPERIMENTS = list(product(METHODS, Extent))


@dataclass(frozen=True)
class Experiment:
    method: FeatureMethod
    extent: Extent
    qsp: Errors
    qss: Errors


def inputs(features: Sequence[Features], method: FeatureMethod, extent: Extent) -> FloatArray:
    return np.array([np.concatenate([spot[extent][part] for part in method.parts]) for spot in features])


def compare(examples: Sequence[Example], features: Sequence[Features]) -> Iterator[Experiment]:
    weights = np.array([1 / example.chance for example in examples])
    qsp, qss = np.array([(example.qsp, example.qss) for example in examples]).T
    for method, extent in EXPERIMENTS:
        x = inputs(features, method, extent)
        found = [
            errors(y, median(fit(x, y, ranks=ranks, ard=True).leave_one_out()), weights, ranks=ranks)
            for y, ranks in ((qsp, QSP_RANKS), (qss, QSS_RANKS))
        ]
        yield Experiment(method, extent, *found)
