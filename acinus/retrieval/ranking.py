"""Turning scores into an order."""

from bisect import insort
from collections.abc import Callable

import numpy as np

from acinus.arrays import FloatArray, IntArray

_FIRST_CHUNK = 256


def best_first(scores: FloatArray, count: int) -> IntArray:
    """The positions of the `count` highest scores. Ties keep their order, and −inf is left out."""
    least = np.partition(scores, -count)[-count] if count < len(scores) else -np.inf
    contenders = np.flatnonzero((scores >= least) & (scores > -np.inf))
    return contenders[np.argsort(-scores[contenders], kind="stable")[:count]]


def symmetric_order(
    forward: FloatArray,
    backward: FloatArray,
    between: Callable[[int, IntArray], FloatArray],
    count: int,
) -> IntArray:
    """The best `count` cases by rank(query→case) + rank(case→query), ties by the first (Kwak et al. 2016).

    `forward[i]` scores case i for the query, `backward[i]` scores the query for case i, and
    `between(i, others)` scores other cases for case i. The result is exact, though few reverse ranks are
    counted to their end.
    """
    order = best_first(forward, len(forward))
    best: list[tuple[int, int]] = []  # (sum of ranks, place in `order`)
    for place, case in enumerate(order):
        to_beat = best[-1][0] if len(best) == count else np.inf
        total = place + 2  # the forward rank, and the best reverse rank
        if total >= to_beat:
            break
        # Cases near the query are the likeliest to displace it, so counting them first ends soonest.
        start, size = 0, _FIRST_CHUNK
        while start < len(order) and total < to_beat:
            others = order[start : start + size]
            total += int(np.count_nonzero((between(case, others) > backward[case]) & (others != case)))
            start, size = start + size, 2 * size
        insort(best, (total, place))
        del best[count:]
    return order[[place for _, place in best]]
