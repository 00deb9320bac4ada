"""Bayes classification of each pixel by colour and differential invariants (Amaral et al., section 3.1)."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, fields
from enum import IntEnum
from functools import cache
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from acinus.arrays import ByteArray, FloatArray, Mask, Rgb
from acinus.errors import AcinusError
from acinus.tissue.grids import coarser, resized, resized_classes
from acinus.tissue.stains import PURE_WHITE, optical_density

SHIPPED = Path(__file__).with_name("patches.json")
SCALES_UM = (1.5, 3.0)  # pixels are classified on a grid of 1 µm
COMPONENTS = 4
SAMPLED_PIXELS = 3000  # from each training image
_BATCH = 20_000


class PixelClass(IntEnum):
    BACKGROUND = 0
    NEGATIVE = 1
    POSITIVE = 2


UNLABELLED = 255


@dataclass(frozen=True)
class Classifier:
    """A Gaussian mixture for each class. Arrays are (class, component, ...)."""

    log_weights: FloatArray  # with the class's prior and the component's normalising constant
    means: FloatArray
    whiteners: FloatArray  # Cholesky factors of the precisions

    def posteriors(self, balanced: Rgb) -> FloatArray:
        """(rows, columns, class) at half the resolution of a white-balanced image on the working grid."""
        described = describe(balanced)
        pixels = described.reshape(-1, described.shape[-1])
        whiteners = np.concatenate(self.whiteners.reshape(-1, *self.whiteners.shape[2:]), axis=1)
        offsets = np.einsum("kci,kcij->kcj", self.means, self.whiteners)
        parts = []
        for start in range(0, len(pixels), _BATCH):
            whitened = (pixels[start : start + _BATCH] @ whiteners).reshape(-1, *offsets.shape) - offsets
            log_joint = self.log_weights - np.einsum("nkcj,nkcj->nkc", whitened, whitened) / 2
            joint = np.exp(log_joint - log_joint.max(axis=(1, 2), keepdims=True)).sum(axis=2)
            parts.append(joint / joint.sum(axis=1, keepdims=True))
        return np.concatenate(parts).reshape(*described.shape[:2], -1)

    def save(self, path: Path) -> None:
        arrays = {
            field.name: getattr(self, field.name).astype(float).round(5).tolist() for field in fields(self)
        }
        path.write_text(json.dumps(arrays) + "\n")

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(
            **{name: np.array(rows, np.float32) for name, rows in json.loads(path.read_text()).items()}
        )


@cache
def shipped() -> Classifier:
    return Classifier.load(SHIPPED)


def describe(balanced: Rgb) -> FloatArray:
    """Each pixel's three densities, and at each scale the invariants of their mean up to second order."""
    density = optical_density(resized(balanced, coarser(balanced.shape, 2)), PURE_WHITE)
    planes = list(cv2.split(cv2.GaussianBlur(density, (0, 0), 0.7)))
    grey = (planes[0] + planes[1] + planes[2]) / 3
    for sd in SCALES_UM:
        smooth = cv2.GaussianBlur(grey, (0, 0), sd)
        x, y = (cv2.Sobel(smooth, -1, *order, scale=sd / 8) for order in ((1, 0), (0, 1)))
        xx, xy, yy = (cv2.Sobel(smooth, -1, *order, scale=sd**2 / 4) for order in ((2, 0), (1, 1), (0, 2)))
        along_gradient = (xx * x * x + 2 * xy * x * y + yy * y * y) / (x * x + y * y + 1e-6)
        planes += [smooth, np.hypot(x, y), xx + yy, np.hypot(xx - yy, 2 * xy), along_gradient]
    return np.dstack(planes)


def train(examples: Iterable[tuple[Rgb, ByteArray]]) -> Classifier:
    """Learn from white-balanced images on the working grid, each with a PixelClass or UNLABELLED a pixel."""
    from sklearn.mixture import GaussianMixture

    random = np.random.default_rng(0)
    sampled, sampled_classes = [], []
    for balanced, classes in examples:
        described = describe(balanced)
        coarse = resized_classes(classes, described.shape)
        chosen = tuple(random.permutation(np.argwhere(coarse != UNLABELLED))[:SAMPLED_PIXELS].T)
        sampled.append(described[chosen])
        sampled_classes.append(coarse[chosen])
    x, y = np.concatenate(sampled).astype(float), np.concatenate(sampled_classes)

    parts = []
    for kind in PixelClass:
        if np.count_nonzero(y == kind) < 10 * COMPONENTS:
            raise AcinusError(f"Too few pixels are labelled {kind.name.lower()} to learn from.")
        mixture = GaussianMixture(COMPONENTS, reg_covar=1e-5, tol=1e-2, random_state=0).fit(x[y == kind])
        whiteners = mixture.precisions_cholesky_
        log_weights = np.log(np.mean(y == kind) * mixture.weights_) + np.linalg.slogdet(whiteners)[1]
        parts.append((log_weights, mixture.means_, whiteners))
    return Classifier(*(np.array(part, np.float32) for part in zip(*parts, strict=True)))


def classes_around(xy: FloatArray, positive: Mask, shape: tuple[int, ...]) -> ByteArray:
    """Training classes from the centres of epithelial nuclei on the working grid.

    A centre says nothing of where its nucleus ends, so the ring from 3 to 5 µm stays unlabelled.
    """
    classes = np.zeros(shape[:2], np.uint8)
    centres = xy.astype(int).tolist()
    for centre in centres:
        cv2.circle(classes, centre, 10, UNLABELLED, cv2.FILLED)
    for centre, stained in zip(centres, positive, strict=True):
        cv2.circle(classes, centre, 6, PixelClass.POSITIVE if stained else PixelClass.NEGATIVE, cv2.FILLED)
    return classes


def values(posteriors: FloatArray, region: Mask) -> tuple[float, float]:
    """The percentage of epithelial pixels that are positive, and the mean posterior of those that are."""
    inside = posteriors[resized_classes(region.view(np.uint8), posteriors.shape).view(bool)]
    winner = inside.argmax(axis=1)
    positive = inside[winner == PixelClass.POSITIVE, PixelClass.POSITIVE]
    if not len(positive):
        return 0.0, 0.0
    return 100 * len(positive) / int(np.count_nonzero(winner)), float(positive.mean())
