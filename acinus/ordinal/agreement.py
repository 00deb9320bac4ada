"""How well two readers agree on an ordered scale."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike


def weighted_kappa(
    first: ArrayLike, second: ArrayLike, *, weights: Literal["linear", "quadratic"] = "quadratic"
) -> float | None:
    """Cohen's (1968) weighted kappa of two readers' scores of the same items.

    A disagreement weighs the difference of the scores themselves, or its square, so a level that nobody used
    still counts as a step. None where kappa is undefined: no items, or one score throughout.
    """
    levels, index = np.unique(np.array([first, second], dtype=float), return_inverse=True)
    rows, columns = index.reshape(2, -1)
    if len(levels) < 2:
        return None
    observed = np.zeros((len(levels), len(levels)))
    np.add.at(observed, (rows, columns), 1 / len(rows))
    by_chance = np.outer(observed.sum(axis=1), observed.sum(axis=0))
    cost = np.abs(levels[:, None] - levels) ** (2 if weights == "quadratic" else 1)
    return float(1 - (cost * observed).sum() / (cost * by_chance).sum())


def describe_kappa(kappa: float) -> str:
    """Landis and Koch's (1977) word for a kappa."""
    bands = [(0.8, "almost perfect"), (0.6, "substantial"), (0.4, "moderate"), (0.2, "fair"), (0, "slight")]
    return next((word for above, word in bands if kappa > above), "no better than chance")
