"""What is known of an image's glands, as a map of Tissue values in which 0 is unknown."""

import csv
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from acinus.arrays import ByteArray, Mask, Rgb
from acinus.tissue.result import NucleusType, Tissue
from training.nuclei_data import example
from training.sets import Item

STROKES = Path(__file__).with_name("model_labelled_strokes.csv")


@cache
def _strokes() -> list[dict[str, str]]:
    with STROKES.open(newline="") as file:
        return list(csv.DictReader(file))


def clear(rgb: Rgb) -> Mask:
    """Bare glass in a white-balanced image."""
    bright = (cv2.blur(rgb, (3, 3)).min(axis=2) > 232).astype(np.uint8)
    return cv2.morphologyEx(bright, cv2.MORPH_OPEN, np.ones((5, 5), np.uint8)) > 0


def known_tissue(item: Item, rgb: Rgb) -> ByteArray:
    """From gland masks, else from typed nuclei, else from model-labelled strokes; on the grid of `rgb`."""
    if item.has(".glands.png"):
        known = np.where(item.mask("glands") > 0, Tissue.EPITHELIUM, Tissue.STROMA).astype(np.uint8)
    elif item.has(".types.png") or item.paths[0].parent.name == "crchisto":
        known = _around_nuclei(item)
    else:
        known = np.zeros(item.rgb().shape[:2], np.uint8)
        for stroke in _strokes():
            if item.paths[0].match(stroke["image"]):
                path = np.array(stroke["path"].split(), np.int32).reshape(-1, 2)
                cv2.polylines(
                    known, [path], False, int(Tissue[stroke["class"].upper()]), int(stroke["width"])
                )
    known = cv2.resize(known, rgb.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    known[(known == Tissue.EPITHELIUM) & clear(rgb)] = Tissue.LUMEN
    return known


def _around_nuclei(item: Item) -> ByteArray:
    nuclei = example(item)
    types = nuclei.type[nuclei.labels]
    reach = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (11, 11))
    epithelial, others = (
        cv2.dilate(np.isin(types, kinds).astype(np.uint8), reach) > 0
        for kinds in ([NucleusType.EPITHELIAL], [NucleusType.STROMAL, NucleusType.INFLAMMATORY])
    )
    return np.select([epithelial & ~others, others & ~epithelial], [Tissue.EPITHELIUM, Tissue.STROMA]).astype(
        "u1"
    )
