"""De-arraying.

Thirteen overviews of whole arrays with 1,911 cores, marked by the author of
aaronge-2020/Microarray-Dearraying. A found core is right when it pairs, one to one, with a marked core
within a third of the pitch (the median distance to the nearest marked core). There is no parameter, so
one setting serves all. These are the images on which the method was developed: the figures are no
estimate for another laboratory's slides.
"""

import csv
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from acinus.slides.reader import open_slide
from acinus.tma.dearray import dearray_slide
from benchmarks.report import Table


def warped(*, degrees: float = 0, zoom: float = 1, margin: float = 0, grey: int | None = None) -> Callable:
    def change(rgb: np.ndarray, xy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        fill = np.median(rgb, axis=(0, 1)).tolist() if grey is None else (grey,) * 3
        rgb = cv2.resize(
            rgb, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
        )
        height, width = rgb.shape[:2]
        turn = cv2.getRotationMatrix2D((0, 0), degrees, 1)
        corners = np.array([[0, 0], [width, 0], [0, height], [width, height]]) @ turn[:, :2].T
        turn[:, 2] = margin * width - corners.min(axis=0)
        size = (np.ptp(corners, axis=0) + 2 * margin * width).astype(int).tolist()
        return cv2.warpAffine(rgb, turn, size, borderValue=fill), xy * zoom @ turn[:, :2].T + turn[:, 2]

    return change


CHANGES = {
    "As scanned": warped(),
    "Rotated by 5°": warped(degrees=5),
    "Rotated by −10°, black corners": warped(degrees=-10, grey=0),
    "Half the size": warped(zoom=0.5),
    "2.5 times the size": warped(zoom=2.5),
    "Black margins": warped(margin=0.15, grey=0),
    "Rotated by 7°, white margins": warped(degrees=7, margin=0.15, grey=255),
    "Rotated by 10°, 0.7 times the size, black margins": warped(degrees=10, zoom=0.7, margin=0.05, grey=0),
    "Yellowed": lambda rgb, xy: ((rgb * np.array([0.97, 0.92, 0.75])).astype(np.uint8), xy),
}


def load(image: Path) -> tuple[np.ndarray, np.ndarray]:
    with image.with_suffix(".cores.csv").open() as file:
        marked = np.array([(float(row["x"]), float(row["y"])) for row in csv.DictReader(file)])
    return cv2.imread(str(image), cv2.IMREAD_COLOR_RGB), marked


def pairs(found: np.ndarray, marked: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    pitch = np.median(np.sort(cdist(marked, marked), axis=1)[:, 1])
    far = cdist(found, marked) > pitch / 3
    i, j = linear_sum_assignment(far)
    return i[~far[i, j]], j[~far[i, j]]


def found_in(rgb: np.ndarray) -> tuple[np.ndarray, float]:
    """The centres that `acinus dearray` gives for a file of these pixels, and the processor seconds."""
    with tempfile.TemporaryDirectory() as folder:
        cv2.imwrite(path := f"{folder}/array.png", rgb[..., ::-1])
        start = time.process_time()
        with open_slide(path) as slide:
            grid = dearray_slide(slide)
    return np.array([(core.x, core.y) for core in grid if not core.missing]), time.process_time() - start


def measure(data: Path) -> list[Table]:
    folder = data / "tma-overviews"
    with (folder / "index.csv").open() as file:
        arrays = [load(folder / row["image"]) for row in csv.DictReader(file)]
    rows = []
    for name, change in CHANGES.items():
        counts, seconds = [], 0.0
        for rgb, marked in (change(*array) for array in arrays):
            found, taken = found_in(rgb)
            seconds += taken
            counts.append((len(pairs(found, marked)[0]), len(found), len(marked)))
        right, found_count, marked_count = np.sum(counts, axis=0).tolist()
        worst = min(2 * hit / (ours + theirs) for hit, ours, theirs in counts)
        f1 = 2 * right / (found_count + marked_count)
        false, missed = found_count - right, marked_count - right
        rows.append([name, f"{f1:.4f}", false, missed, worst, seconds / len(arrays)])
    columns = ["Images", "Core F1", "False", "Missed", "F1 of the worst array", "Processor seconds an array"]
    return [Table("Cores found", columns, rows)]
