"""Segmentation under rotation, re-tiling and halving.

Each image is changed, saved as JPEG and segmented again. The tables give the largest change over the
images, and the mean. The immunostains are the four whole TMARKER spots, at 0.23 µm/px. The H&E images are
400 µm from the middle of the two whole cores at that scale. Halving takes them to 0.46 µm/px, and
quartering to 0.92. Re-tiling moves the image by 37 and 91 pixels, and runs the networks on tiles of 512
pixels instead of 1,536.
"""

import tempfile
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from acinus.arrays import Rgb
from acinus.slides.reader import open_slide
from acinus.tissue.network import SHIPPED, WEIGHTS, Networks
from acinus.tissue.result import NucleusType, Stain
from acinus.tissue.segment import segment
from benchmarks.report import Table
from training.sets import items, rescale


def _turned(rgb: Rgb, degrees: float) -> Rgb:
    margin = len(rgb) // 5
    rgb = np.pad(rgb, [(margin, margin), (margin, margin), (0, 0)], constant_values=255)
    turn = cv2.getRotationMatrix2D((len(rgb) / 2,) * 2, degrees, 1)
    return cv2.warpAffine(rgb, turn, rgb.shape[1::-1], flags=cv2.INTER_CUBIC, borderValue=(255,) * 3)


# For each change: the new pixels, and how many times wider they are.
CHANGES: dict[str, tuple[Callable[[Rgb], Rgb], int]] = {
    "Rotated 90°": (np.rot90, 1),
    "Rotated 180°": (lambda rgb: np.rot90(rgb, 2), 1),
    "Rotated 30°": (lambda rgb: _turned(rgb, 30), 1),
    "Re-tiled": (lambda rgb: np.pad(rgb, [(37, 0), (91, 0), (0, 0)], constant_values=255), 1),
    "Halved": (lambda rgb: rescale(rgb, 1 / 2), 2),
    "Quartered": (lambda rgb: rescale(rgb, 1 / 4), 4),
}


def _counts(rgb: Rgb, mpp: float, stain: Stain, networks: Networks = SHIPPED) -> tuple[int, float]:
    with tempfile.TemporaryDirectory() as folder:
        Image.fromarray(rgb).save(path := Path(folder, "image.jpg"), quality=95)
        with open_slide(path, mpp=mpp) as slide:
            field = slide.field()
    nuclei = segment(field, stain=stain, networks=networks).nuclei
    return len(nuclei), 100 * float(nuclei.positive[nuclei.type == NucleusType.EPITHELIAL].mean())


def _table(title: str, images: list[tuple[Rgb, float]], stain: Stain) -> Table:
    before = np.array([_counts(rgb, mpp, stain) for rgb, mpp in images])
    rows = []
    for name, (change, wider) in CHANGES.items():
        networks = Networks(WEIGHTS, tile=512) if name == "Re-tiled" else SHIPPED
        after = np.array([_counts(change(rgb), mpp * wider, stain, networks) for rgb, mpp in images])
        count, percent = np.abs(after - before).T
        count = 100 * count / before[:, 0]
        rows.append(
            [name, *(f"{value:.1f}" for value in (count.max(), count.mean(), percent.max(), percent.mean()))]
        )
    columns = [
        "Change",
        "Nuclei, largest %",
        "Nuclei, mean %",
        "Percent positive, largest",
        "Percent positive, mean",
    ]
    width = len(columns) if stain is Stain.IHC else 3
    return Table(title, columns[:width], [row[:width] for row in rows])


def measure(data: Path) -> list[Table]:
    spots = [(item.rgb(), item.mpp) for item in items(data, "ihc/tmarker-spots", "test")]
    cores = [
        (item.rgb()[680:-680, 680:-680], item.mpp) for item in items(data, "prostate/cores") if item.mpp < 0.3
    ]
    return [_table("Immunostains", spots, Stain.IHC), _table("H&E", cores, Stain.HE)]
