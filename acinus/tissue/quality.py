"""Blur, folds, pigment and background staining: where they are, and when they raise a flag."""

from dataclasses import dataclass

import cv2
import numpy as np

from acinus.arrays import ByteArray, FloatArray, Labels, Mask, Rgb
from acinus.tissue.grids import (
    coarser,
    connected,
    local_mean,
    morphed,
    resized,
    resized_classes,
    without_specks,
)
from acinus.tissue.result import FEWEST_TRUSTED, Artefact, Nuclei, NucleusType, QualityFlag, Stain, Tissue
from acinus.tissue.stains import PURE_WHITE, deconvolve, optical_density

# For the median nucleus. That of the training splits' immunostains is 24 or more; prostate H&E has smaller.
PLAUSIBLE_NUCLEUS_UM2 = {Stain.HE: (12, 70), Stain.IHC: (17, 70)}
# The share of the tissue above which an artefact raises its flag.
FLAGGED_SHARE = {
    Artefact.BLUR: (QualityFlag.BLUR, 0.25),
    Artefact.FOLD: (QualityFlag.FOLDS, 0.02),
    Artefact.PIGMENT: (QualityFlag.PIGMENT, 0.005),
    Artefact.BACKGROUND: (QualityFlag.HIGH_BACKGROUND, 0.25),
}
_CELL_UM = 2  # the side of a pixel in the maps that are worked on
_LEAST_SHARPNESS = 0.3
_HIGH_BACKGROUND_DAB = 0.2
_MOST_PINKNESS = 0.15  # the immunostains of the training splits reach 0.09


@dataclass(frozen=True)
class Inspection:
    artefacts: ByteArray  # Artefact, on the working grid
    background_dab: FloatArray  # the DAB between nuclei, on a coarse grid
    flags: tuple[QualityFlag, ...]


def inspect(balanced: Rgb, labels: Labels, tissue: ByteArray, stain: Stain) -> Inspection:
    """Look for artefacts in a white-balanced image on the working grid."""
    half = resized(balanced, coarser(balanced.shape, 2))
    shape = coarser(half.shape, 2)
    density = optical_density(resized(half, shape), PURE_WHITE)
    amounts = deconvolve(density, stain)
    kind = resized_classes(tissue, shape)
    solid = (kind == Tissue.STROMA.value) | (kind == Tissue.EPITHELIUM.value)
    between = solid & ~morphed(
        resized((labels != 0).view(np.uint8) * np.uint8(255), shape) > 0, cv2.MORPH_DILATE, 3
    )
    pigment = _pigment(density, amounts, stain)
    background = np.zeros(shape, np.float32)
    if stain is Stain.IHC:
        background = _background(amounts[..., 1], between & ~pigment)
    masks = {
        Artefact.BLUR: _blurred(half, shape) & solid,
        Artefact.BACKGROUND: (background > _HIGH_BACKGROUND_DAB) & solid,
        Artefact.FOLD: _folds(density, amounts, solid & ~pigment, between, stain),
        Artefact.PIGMENT: pigment,
    }
    artefacts, flags = np.zeros(shape, np.uint8), []
    for artefact, mask in masks.items():
        artefacts[mask] = artefact
        flag, share = FLAGGED_SHARE[artefact]
        if np.count_nonzero(mask) > share * np.count_nonzero(solid):
            flags.append(flag)
    if stain is Stain.IHC:
        artefacts[_print(density, amounts)] = Artefact.PIGMENT  # beside the tissue, so it raises no flag
    if stain is Stain.IHC and _pinkness(density[::4, ::4]) > _MOST_PINKNESS:
        flags.append(QualityFlag.LOOKS_LIKE_HE)
    return Inspection(resized_classes(artefacts, labels.shape), background, tuple(flags))


def count_flags(nuclei: Nuclei, stain: Stain) -> tuple[QualityFlag, ...]:
    """Too few epithelial nuclei, or nuclei of a size that suggests a wrong scale."""
    flags = []
    if np.count_nonzero(nuclei.type == NucleusType.EPITHELIAL) < FEWEST_TRUSTED:
        flags.append(QualityFlag.FEW_NUCLEI)
    smallest, largest = PLAUSIBLE_NUCLEUS_UM2[stain]
    if len(nuclei) >= 20 and not smallest <= np.median(nuclei.area_um2) <= largest:
        flags.append(QualityFlag.DOUBTFUL_SCALE)
    return tuple(flags)


def sharpness(half: Rgb, shape: tuple[int, int]) -> tuple[FloatArray, FloatArray]:
    """Contrast at 1 µm over contrast at 3 µm, and the latter in grey levels, in windows of 60 µm."""
    grey = cv2.cvtColor(half, cv2.COLOR_RGB2GRAY).astype(np.float32)
    soft = cv2.GaussianBlur(grey, (5, 5), 1)
    fine, coarse = (
        cv2.blur(resized(cv2.absdiff(soft, other), shape), (60 // _CELL_UM,) * 2)
        for other in (grey, cv2.blur(soft, (9, 9)))
    )
    return fine / (coarse + 1e-3), np.asarray(coarse, np.float32)


def _pinkness(density: FloatArray) -> float:
    """How far green leads in the tissue's density. Eosin absorbs green alone; neither other stain does."""
    red, green, blue = density[density.sum(axis=-1) > 0.3].T
    lead = (green - np.maximum(red, blue)) / (red + green + blue)
    return float(np.median(lead)) if len(lead) else 0


def _blurred(half: Rgb, shape: tuple[int, int]) -> Mask:
    ratio, contrast = sharpness(half, shape)
    return without_specks((ratio < _LEAST_SHARPNESS) & (contrast > 1), 3000 / _CELL_UM**2)


def _background(dab: FloatArray, between: Mask) -> FloatArray:
    """The mean, taken again without what is above it: brown spills over the outlines of dark nuclei."""
    window = 50 // _CELL_UM
    return local_mean(dab, between & (dab < local_mean(dab, between, window) + 0.03), window)


def _extremes(red: np.ndarray, green: np.ndarray, blue: np.ndarray) -> tuple[FloatArray, FloatArray]:
    """The largest and the smallest of each pixel's three densities."""
    return np.maximum(np.maximum(red, green), blue), np.minimum(np.minimum(red, green), blue)


def _pigment(density: FloatArray, amounts: FloatArray, stain: Stain) -> Mask:
    """Black, and colours that the two stains cannot mix, such as marking inks."""
    red, green, blue = cv2.split(density)
    darkest, lightest = _extremes(red, green, blue)
    foreign = (np.abs(amounts[..., 2]) > 0.2 + 0.25 * darkest) & (darkest > 0.4)
    black = (lightest > 0.8) & (lightest > 0.8 * darkest)
    if stain is Stain.HE:
        # Eosin and haematoxylin both absorb green most.
        return without_specks(black & (green < 1.03 * blue) | (green < 0.75 * darkest) & (darkest > 0.5), 3)
    # The darkest DAB is black too, but it fades to brown at its edge, and soot and ink fade to grey.
    edge = ~black & (lightest > 0.15) & morphed(black, cv2.MORPH_DILATE, 5)
    count, parts = connected(black | edge)
    grey = np.ones(count, bool)
    for where in (edge, black):
        warmth = np.bincount(parts[where], (blue[where] - red[where]) / darkest[where], minlength=count)
        grey &= warmth < 0.05 * np.bincount(parts[where], minlength=count)
    soot = black & grey.take(parts)
    # Where most of the black is plainly DAB, a nucleus-sized rest is DAB over dense haematoxylin.
    if 2 * np.count_nonzero(soot) < np.count_nonzero(black):
        soot = without_specks(soot, 400 / _CELL_UM**2)
    # The camera clips dark DAB, which bends its hue, so a foreign colour must also be unlike brown.
    ink = foreign & (lightest < 0.8) & (amounts[..., 1] < darkest)
    scarlet = (green > 0.5) & (red < 0.15 * green) & (green > blue)
    return without_specks(ink | scarlet | soot, 3)


def _print(density: FloatArray, amounts: FloatArray) -> Mask:
    """A burnt-in caption or scale bar: dark marks on bare glass, which have no stain's colour anywhere."""
    darkest, lightest = _extremes(*cv2.split(density))
    marked = darkest > 0.1
    count, parts = connected(marked)
    pixels, total, colour, foreign = (
        np.bincount(parts[marked], values[marked], minlength=count)
        for values in (marked, darkest, darkest - lightest, np.abs(amounts[..., 2]))
    )
    is_print = (total > 0.25 * pixels) & ((colour < 0.05 * total) | (foreign > 0.3 * total))
    return morphed(is_print.take(parts), cv2.MORPH_DILATE, 5)


def _folds(density: FloatArray, amounts: FloatArray, solid: Mask, between: Mask, stain: Stain) -> Mask:
    """Bands where what lies between the nuclei is over twice as dense as usual."""
    if not between.any():
        return between
    thickness = np.ascontiguousarray(density[..., 1] if stain is Stain.HE else amounts[..., 0])
    usual = float(np.percentile(thickness[between][::7], 60))
    # An opening removes the nuclei, and leaves what is dark for 14 µm on end.
    floor = cv2.morphologyEx(cv2.blur(thickness, (2, 2)), cv2.MORPH_OPEN, np.ones((7, 7), np.uint8))
    dense = solid & (floor > max(1.8 * usual, usual + 0.15))
    return without_specks(morphed(dense, cv2.MORPH_CLOSE, 7), 3000 / _CELL_UM**2)
