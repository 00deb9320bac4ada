import numpy as np
import pytest

from benchmarks.overlap import f1, mean_iou, panoptic_quality, tally


def test_panoptic_quality_of_a_match_a_miss_and_a_false_find():
    truth = np.array([[1, 1, 1, 1, 0, 2, 2, 0, 0]])
    found = np.array([[7, 7, 7, 0, 0, 0, 3, 3, 0]])
    assert panoptic_quality(truth, found) == pytest.approx(0.75 / 2)


def test_points_pair_one_to_one_within_four_microns():
    truth, found = np.array([[0, 0], [100, 0]]), np.array([[7, 0], [0, 7], [109, 0]])
    assert f1([tally(truth, found, mpp=0.5)]) == pytest.approx(2 / 5)


def test_mean_iou_is_over_both_classes():
    assert mean_iou(np.array([1, 1, 0, 0], bool), np.array([1, 0, 0, 0], bool)) == pytest.approx(
        (1 / 2 + 2 / 3) / 2
    )
