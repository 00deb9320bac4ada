"""How well found nuclei and glands agree with labelled ones."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching
from scipy.spatial.distance import cdist

from acinus.arrays import FloatArray, IntArray, Labels, Mask

REACH_UM = 4


def panoptic_quality(truth: Labels, found: Labels) -> float:
    """The summed IoU of pairs above 0.5, over the mean of the two counts (Kirillov et al. 2019)."""
    true_area, found_area = (np.bincount(labels.ravel()) for labels in (truth, found))
    both = (truth > 0) & (found > 0)
    pairs, shared = np.unique(
        truth[both].astype(np.int64) * len(found_area) + found[both], return_counts=True
    )
    first, second = np.divmod(pairs, len(found_area))
    iou = shared / (true_area[first] + found_area[second] - shared)
    return float(
        2 * iou[iou > 0.5].sum() / (np.count_nonzero(true_area[1:]) + np.count_nonzero(found_area[1:]))
    )


def tally(truth: FloatArray, found: FloatArray, *, mpp: float) -> IntArray:
    """The number of one-to-one pairs within REACH_UM, and of points on both sides together."""
    near = csr_array(cdist(truth, found) * mpp <= REACH_UM)
    return np.array([np.count_nonzero(maximum_bipartite_matching(near) >= 0), len(truth) + len(found)])


def f1(tallies: list[IntArray]) -> float:
    pairs, points = np.sum(tallies, axis=0)
    return float(2 * pairs / points)


def mean_iou(truth: Mask, found: Mask) -> float:
    """The mean over the two classes."""
    return float(np.mean([(a & b).sum() / (a | b).sum() for a, b in [(truth, found), (~truth, ~found)]]))
