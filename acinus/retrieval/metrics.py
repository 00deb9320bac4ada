"""How good a ranking is, given the true TMS of each query (rows) to each reference (columns)."""

import numpy as np

from acinus.arrays import FloatArray, IntArray

TOP = 5


def gain(tms: FloatArray) -> FloatArray:
    """2^TMS − 1. A pair with no criterion in common gains nothing."""
    return np.exp2(np.nan_to_num(tms)) - 1


def discounts(count: int) -> FloatArray:
    return 1 / np.log2(np.arange(2, count + 2))


def ideal_dcg(tms: FloatArray, count: int) -> FloatArray:
    best = -np.sort(-gain(tms), axis=-1)[..., :count]
    return np.maximum(best @ discounts(best.shape[-1]), np.finfo(np.float32).tiny)


def ndcg(tms: FloatArray, order: IntArray) -> FloatArray:
    """NDCG of each query over the references that `order` (queries, T) lists, best first."""
    count = order.shape[-1]
    return gain(np.take_along_axis(tms, order, axis=-1)) @ discounts(count) / ideal_dcg(tms, count)


def chance_ndcg(tms: FloatArray, count: int) -> FloatArray:
    """The expected NDCG of a random order."""
    count = min(count, tms.shape[-1])
    return gain(tms).mean(axis=-1) * discounts(count).sum() / ideal_dcg(tms, count)


def chance_of_good_matches(good: IntArray, references: IntArray, least: int) -> FloatArray:
    """The hypergeometric chance that TOP random references hold at least `least` of the `good` ones."""
    from scipy.stats import hypergeom

    return hypergeom.sf(least - 1, references, good, np.minimum(references, TOP))


def binomial_p(successes: int, trials: int, chance: float) -> float:
    """The probability of at least so many successes."""
    from scipy.stats import binom

    return float(binom.sf(successes - 1, trials, chance))


def auc(positive: FloatArray, negative: FloatArray) -> float:
    """The probability that a positive outscores a negative, ties counting half."""
    return float((np.sign(positive[:, None] - negative).mean() + 1) / 2)
