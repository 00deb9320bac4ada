"""Nuclei, measurements and readings with known answers."""

import numpy as np

from acinus.quickscore.evaluation import Example
from acinus.quickscore.measure import measure
from acinus.quickscore.scales import QUICKSCORE
from acinus.tissue.result import Nuclei, NucleusType


def nuclei_with(dab, kind=NucleusType.EPITHELIAL):
    """A row of nuclei 20 pixels apart, positive above a density of 0.15."""
    dab = np.asarray(dab, float)
    xy = np.column_stack([20.0 * np.arange(len(dab)), np.zeros(len(dab))])
    ones = np.ones(len(dab))
    return Nuclei(xy, (ones * kind).astype(np.uint8), 30 * ones, dab, 0.3 * ones, dab > 0.15)


def spot(percent, dab=0.5, nuclei=1000):
    positive = round(nuclei * percent / 100)
    return measure(nuclei_with([dab] * positive + [0] * (nuclei - positive)), mpp=0.5)


def readings(count, *, seen=lambda percent: percent, strength_bounds=(0.4, 0.6), seed=0):
    """Examples from a reader who sees `seen(percent)`, with other bounds of strength."""
    random = np.random.default_rng(seed)
    examples = []
    for index in range(count):
        percent, dab = random.uniform(1, 100) * (index % 4 > 0), random.uniform(0.2, 1.2)
        qss = 1 + int(np.digitize(dab, strength_bounds)) if percent else 0
        examples.append(Example(spot(percent, dab), QUICKSCORE.rank(seen(percent)), qss))
    return examples
