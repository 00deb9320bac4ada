"""Speed of retraining a Quickscore model.

Seconds to fit both ordinal regressions, QSP and QSS, with their leave-one-out posteriors and the tables
that scoring reads. The readings are generated, so they say nothing of accuracy. Past 600 spots the
parameters are learnt on a random 600, and past 3,000 the posterior is too, so the time then stops growing.
"""

import time
from pathlib import Path

import numpy as np

from acinus.quickscore.evaluation import Example
from acinus.quickscore.measure import Measurement
from acinus.quickscore.model import FeatureMethod
from acinus.quickscore.scales import QUICKSCORE
from acinus.quickscore.training import train
from benchmarks.report import Table


def generated(spots: int) -> list[Example]:
    """A third negative, as in Amaral et al., and a reader who errs by about a third of a rank."""
    random = np.random.default_rng(0)
    examples = []
    for _ in range(spots):
        nuclei = int(random.integers(150, 3000))
        percent = 100 * random.beta(0.7, 0.9) if random.random() > 1 / 3 else 0
        dab = random.uniform(0.15, 0.9) if percent else 0
        seen = [float(np.clip(percent * random.lognormal(0, 0.2), 0, 100)) for _ in range(3)]
        paper = {
            part: (found, dab * random.lognormal(0, 0.2))
            for part, found in zip(("patch", "nuclei"), seen[:2], strict=True)
        }
        measurement = Measurement(nuclei, 0, round(nuclei * percent / 100), 0, 0, dab, 0, paper=paper)
        qss = int(np.digitize(dab * random.lognormal(0, 0.25), [1e-9, 0.35, 0.65]))
        examples.append(Example(measurement, QUICKSCORE.rank(seen[2]), qss))
    return examples


def seconds(examples: list[Example], method: FeatureMethod) -> float:
    start = time.perf_counter()
    train(examples, method)
    return time.perf_counter() - start


def measure(data: Path) -> list[Table]:
    methods = (FeatureMethod.NETWORK, FeatureMethod.BOTH)
    rows = [
        [f"{spots:,}", *(seconds(generated(spots), each) for each in methods)] for spots in (175, 2000, 10000)
    ]
    return [Table("Seconds", ["Spots", "The network's two features", "The paper's four"], rows)]
