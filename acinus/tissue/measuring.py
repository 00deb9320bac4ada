"""Each nucleus's place, size and stain. Positivity is a rule on optical density, not a network's opinion."""

import numpy as np

from acinus.arrays import ByteArray, FloatArray, Labels, Mask, Rgb
from acinus.slides.field import Frame
from acinus.tissue.instances import sample
from acinus.tissue.result import Nuclei, Stain
from acinus.tissue.stains import PURE_WHITE, deconvolve, optical_density

LEAST_DAB = 0.14
LEAST_DAB_TO_HAEMATOXYLIN = 0.35
ALWAYS_ENOUGH_DAB = 0.3
_CLEAN_BACKGROUND_DAB = 0.05


def measure_nuclei(
    balanced: Rgb, labels: Labels, types: ByteArray, frame: Frame, stain: Stain, background_dab: FloatArray
) -> Nuclei:
    """`labels` run from 1 to len(types). `background_dab` maps the DAB between nuclei, on any grid."""
    inside = np.flatnonzero(labels.ravel() != 0)
    owner = labels.ravel().take(inside).astype(np.intp) - 1
    pixels = np.bincount(owner, minlength=len(types))

    def means(*columns: np.ndarray) -> FloatArray:
        sums = [np.bincount(owner, column, minlength=len(types)) for column in columns]
        return np.column_stack(sums) / np.maximum(pixels, 1)[:, None]

    xy = means(*np.divmod(inside, labels.shape[1])[::-1]) + 0.5
    density = means(*optical_density(balanced.reshape(-1, 3).take(inside, axis=0), PURE_WHITE).T)
    haematoxylin, dab = np.maximum(deconvolve(density, stain)[:, :2], 0).T
    if stain is Stain.HE:
        dab = np.zeros_like(dab)
    around = sample(background_dab, *(xy * np.divide(background_dab.shape, labels.shape)[::-1]).T)[:, 0]
    positive = is_positive(dab, haematoxylin, around)
    return Nuclei(frame.to_slide(xy), types, pixels * frame.mpp**2, dab, haematoxylin, positive)


def is_positive(dab: FloatArray, haematoxylin: FloatArray, background_dab: FloatArray) -> Mask:
    """Browner than its surroundings, and brown rather than dark blue.

    Where many brown nuclei are nearly black, readers take a mere tint for negative, so the least density
    rises with their upper quartile, up to ALWAYS_ENOUGH_DAB.
    """
    own = dab - 1.4 * np.maximum(background_dab - _CLEAN_BACKGROUND_DAB, 0)
    brown = (own > LEAST_DAB) & (dab > LEAST_DAB_TO_HAEMATOXYLIN * haematoxylin)
    if not brown.any():
        return brown
    return brown & (own > min(0.24 * float(np.percentile(own[brown], 75)), ALWAYS_ENOUGH_DAB))
