"""Rebuild the shipped pixel classifier from the training splits of BCData and SHIDC. It needs no PyTorch."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from acinus.arrays import ByteArray, Rgb
from acinus.quickscore import patches
from acinus.tissue.result import WORKING_MPP
from training.sets import items

# Two laboratories don't span the depths of stain in use, so each field is also shown lighter and darker.
DENSITY_FACTORS = (0.6, 1, 1.8)


def examples(data: Path) -> Iterator[tuple[Rgb, ByteArray]]:
    for item in [*items(data, "ihc/bcdata"), *items(data, "ihc/shidc")]:
        balanced, (xy, rows) = item.balanced(WORKING_MPP), item.points()
        calls = np.array([row["class"] for row in rows])
        tumour = np.isin(calls, ["positive", "negative"])
        centres = xy[tumour] * item.mpp / WORKING_MPP
        classes = patches.classes_around(centres, calls[tumour] == "positive", balanced.shape)
        for factor in DENSITY_FACTORS:
            yield (255 * (balanced / 255) ** factor).round().astype(np.uint8), classes


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m training.patch_classifier", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of public data sets")
    patches.train(examples(parser.parse_args().data)).save(patches.SHIPPED)
