"""Ordinal regression against its published errors.

Four of Chu and Ghahramani's (2005) benchmarks, each cut into 5 and into 10 ranks, over their 20 partitions.
As in their table, the kernel has one width and the prediction is the most probable rank. The published
figures are those of their MAP variant. Acinus itself predicts the posterior median, given beside them.
The width of the prior on the parameters was chosen by cross-validation inside six training partitions of
pyrimidines, after a wider prior had given that table ratios of 1.23 and 1.28.
"""

import csv
from pathlib import Path

import numpy as np

from acinus.ordinal.posterior import median
from acinus.ordinal.regression import fit
from benchmarks.report import Table

PUBLISHED = {
    ("pyrimidines", 5): 0.4271,
    ("machine", 5): 0.1847,
    ("auto-mpg", 5): 0.2411,
    ("boston", 5): 0.2604,
    ("pyrimidines", 10): 0.8771,
    ("machine", 10): 0.4746,
    ("auto-mpg", 10): 0.4990,
    ("boston", 10): 0.4920,
}


def errors(path: Path, ranks: int) -> tuple[float, float]:
    """The mean absolute error of the most probable rank, and of the median."""
    with path.open() as file:
        table = np.array(list(csv.reader(file))[1:])
    x, y = table[:, 2:-1].astype(float), table[:, -1].astype(int) - 1
    found = []
    for partition in np.unique(table[:, 0]):
        train, test = ((table[:, 0] == partition) & (table[:, 1] == split) for split in ("train", "test"))
        posterior = fit(x[train], y[train], ranks=ranks).predict(x[test])
        found.append(
            [np.abs(rank - y[test]).mean() for rank in (posterior.argmax(axis=1), median(posterior))]
        )
    return tuple(np.mean(found, axis=0))


def measure(data: Path) -> list[Table]:
    rows = []
    for (name, ranks), published in PUBLISHED.items():
        of_mode, of_median = errors(data / "ordinal" / f"{name}-{ranks}.csv", ranks)
        rows.append((name, ranks, published, of_mode, f"{of_mode / published:.3f}", of_median))
    rows.append(("mean", "", "", "", f"{np.mean([float(row[4]) for row in rows]):.3f}", ""))
    return [
        Table(
            "Mean absolute error", ["Table", "Ranks", "Published", "Acinus", "Ratio", "Acinus, median"], rows
        )
    ]
