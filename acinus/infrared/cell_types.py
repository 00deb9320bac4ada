"""Maps of cell types, from a classified cube or from a colour-coded image and its legend."""

import warnings
from collections.abc import Mapping
from enum import IntEnum
from pathlib import Path

import numpy as np
from PIL import Image, ImageColor, ImageOps

from acinus.arrays import ByteArray, Rgb
from acinus.errors import AcinusError
from acinus.infrared.classifier import Classifier
from acinus.infrared.spectra import Metrics

MOST_PIXELS = 16_000_000
MOST_COLOURS = 24
_SAME_COLOUR = 48  # distance in RGB, which allows for JPEG
_LEAST_MATCHED = 0.8
_LEAST_SHARE = 0.001


class CellType(IntEnum):
    EMPTY = 0
    EPITHELIUM = 1
    STROMA = 2
    MUSCLE = 3
    LYMPHOCYTES = 4
    BLOOD = 5
    NERVE = 6
    SECRETION = 7

    @property
    def word(self) -> str:
        return self.name.lower()

    @property
    def colour(self) -> str:
        return _COLOURS[self]


# Okabe and Ito's palette, which stays distinct with colour blindness.
_COLOURS = ("#000000", "#009e73", "#e69f00", "#cc79a7", "#0072b2", "#d55e00", "#f0e442", "#56b4e9")


IMAGE_SUFFIXES = (".png", ".tif", ".tiff", ".bmp", ".gif", ".jpg", ".jpeg")


def classify(metrics: Metrics, classifier: Classifier) -> ByteArray:
    return (classifier.predict(metrics.select(classifier.metrics)) * metrics.tissue).astype(np.uint8)


def paint(types: ByteArray) -> Rgb:
    return np.array([ImageColor.getrgb(colour) for colour in _COLOURS], np.uint8)[types]


def read_colour_image(path: Path) -> ByteArray:
    """Red, green, blue and alpha. A grey image of class numbers has each number spread to its own grey."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", Image.DecompressionBombWarning)
            with Image.open(path, formats=["PNG", "TIFF", "BMP", "GIF", "JPEG"]) as image:
                if image.width * image.height > MOST_PIXELS:
                    raise Image.DecompressionBombError
                upright = ImageOps.exif_transpose(image)
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise AcinusError(
            f"A cell-type image may have at most {MOST_PIXELS // 10**6} million pixels."
        ) from None
    except (OSError, SyntaxError, ValueError) as error:
        raise AcinusError("The cell-type image is damaged, or is no PNG, TIFF, BMP, GIF or JPEG.") from error
    if upright.mode[0] in "LIF" and len(upright.getbands()) == 1:
        levels, index = np.unique(np.asarray(upright), return_inverse=True)
        if len(levels) <= MOST_COLOURS:
            upright = Image.fromarray(np.linspace(0, 255, len(levels)).astype(np.uint8)[index])
    return np.array(upright.convert("RGBA"))


def _colours(rgb: ByteArray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct colours (n, 3), each pixel's row among them, and their counts."""
    packed, index, counts = np.unique(
        rgb @ np.array([1 << 16, 1 << 8, 1]), return_inverse=True, return_counts=True
    )
    return packed[:, None] >> np.array([16, 8, 0]) & 255, index, counts


def main_colours(rgba: ByteArray) -> dict[str, float]:
    """The colours that a legend must explain, such as "#00ff00", and their shares of the opaque pixels."""
    colours, _, counts = _colours(rgba[rgba[..., 3] > 127][:, :3])
    shares = counts / max(counts.sum(), 1)
    exact = len(colours) <= MOST_COLOURS
    found: dict[str, float] = {}
    while shares.any() and len(found) < MOST_COLOURS:
        colour = colours[shares.argmax()]
        near = np.linalg.norm(colours - colour, axis=1) <= (0 if exact else _SAME_COLOUR)
        if not exact and shares[near].sum() < _LEAST_SHARE:
            break
        found["#" + bytes(colour.tolist()).hex()] = float(shares[near].sum())
        shares[near] = 0
    # A photograph's colours can be gathered too, but none of them is common.
    if len(found) < 2 or np.sort(counts)[-8 * MOST_COLOURS :].sum() < 0.3 * counts.sum():
        raise AcinusError(
            "This is no colour-coded image, which has a few flat colours, one for each cell type."
        )
    return found


def check_legend(legend: Mapping[str, CellType]) -> None:
    if not {CellType.EPITHELIUM, CellType.STROMA} <= set(legend.values()):
        raise AcinusError("The legend needs a colour for epithelium and one for stroma.")


def apply_legend(rgba: ByteArray, legend: Mapping[str, CellType]) -> ByteArray:
    """Give each pixel the type of the nearest colour in the legend. Transparent pixels are empty."""
    opaque = rgba[..., 3] > 127
    colours, index, counts = _colours(rgba[opaque][:, :3])
    distances = np.array([np.linalg.norm(colours - ImageColor.getrgb(colour), axis=1) for colour in legend])
    unmatched = distances.min(axis=0) > _SAME_COLOUR
    if unmatched.any() and (
        len(colours) <= MOST_COLOURS or counts[~unmatched].sum() < _LEAST_MATCHED * counts.sum()
    ):
        commonest = colours[unmatched][counts[unmatched].argmax()]
        raise AcinusError(f"The legend does not say what #{bytes(commonest.tolist()).hex()} is.")
    types = np.zeros(opaque.shape, np.uint8)
    types[opaque] = np.array(list(legend.values()))[distances.argmin(axis=0)][index]
    return types
