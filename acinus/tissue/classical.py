"""Nuclei and lumens from colour and shape alone: the baseline of Kwak et al. 2016, with nothing learnt.

Lengths are in pixels of the working grid.
"""

import cv2
import numpy as np
from scipy.ndimage import binary_fill_holes
from skimage.segmentation import watershed

from acinus.arrays import ByteArray, FloatArray, Labels, Mask, Rgb
from acinus.tissue.ellipses import fit_ellipses
from acinus.tissue.grids import morphed, without_specks
from acinus.tissue.result import WORKING_MPP, NucleusType, Stain, Tissue
from acinus.tissue.stains import deconvolve, optical_density, white_point

VERSION = 1

_LEAST_CONTRAST = 0.1  # optical density of a nucleus above its surroundings
_BACKGROUND_WINDOW = np.ones((41, 41), np.uint8)  # wider than a nucleus
_NUCLEUS_UM2 = (7, 300)
_LYMPHOCYTE_UM2 = 21
_SPINDLE_ELONGATION = 2.1
_CLEAR_DENSITY = {Stain.HE: 0.06, Stain.IHC: 0.025}
_SMALLEST_LUMEN_UM2 = 30
_SMALLEST_GLAND_UM2 = 450


def find(rgb: Rgb, *, stain: Stain) -> tuple[Labels, ByteArray, ByteArray]:
    """Labels from 1 to n, each nucleus's `NucleusType`, and the map of `Tissue`."""
    density = optical_density(rgb, white_point(rgb))
    # Eosin hardly absorbs red, whatever its shade.
    dye = density[..., 0] if stain is Stain.HE else deconvolve(density, stain)[..., :2].sum(axis=-1)
    clear = morphed(cv2.blur(density[..., 1], (5, 5)) < _CLEAR_DENSITY[stain], cv2.MORPH_OPEN, 7)
    labels = _nuclei(np.ascontiguousarray(dye), ~clear)
    types = _types_by_shape(labels)
    tissue = _tissue(np.append(False, types == NucleusType.EPITHELIAL)[labels], clear)
    in_epithelium = np.bincount(labels[tissue == Tissue.EPITHELIUM.value], minlength=len(types) + 1)[1:] > 0
    types[(types == NucleusType.EPITHELIAL) & ~in_epithelium] = NucleusType.STROMAL
    return labels, types, tissue


def _nuclei(dye: FloatArray, tissue: Mask) -> Labels:
    """Dark blobs of a nucleus's size, split where they narrow."""
    smooth = cv2.GaussianBlur(dye, (0, 0), 1.2)
    contrast = np.asarray(cv2.morphologyEx(smooth, cv2.MORPH_TOPHAT, _BACKGROUND_WINDOW), np.float32)
    # Strong DAB would otherwise lift the threshold above the pale negative nuclei.
    levels = (np.minimum(contrast[tissue], 0.5) * 500).astype(np.uint8)
    otsu = cv2.threshold(levels, 0, 1, cv2.THRESH_OTSU)[0] / 500 if levels.size else 0
    dark = morphed(binary_fill_holes(contrast > max(otsu, _LEAST_CONTRAST)), cv2.MORPH_OPEN, 3)
    depth = cv2.GaussianBlur(cv2.distanceTransform(dark.view(np.uint8), cv2.DIST_L2, 5), (0, 0), 1.2)
    summits = dark & (depth >= cv2.dilate(depth, np.ones((9, 9), np.uint8)) - 0.1)
    _, seeds = cv2.connectedComponents(morphed(summits, cv2.MORPH_DILATE, 3).view(np.uint8))
    labels = watershed(-depth, seeds, mask=dark)
    area_um2 = np.bincount(labels.ravel()) * WORKING_MPP**2
    kept = (area_um2 >= _NUCLEUS_UM2[0]) & (area_um2 <= _NUCLEUS_UM2[1])
    kept[0] = False
    return (np.cumsum(kept) * kept).astype(np.int32)[labels]


def _types_by_shape(labels: Labels) -> ByteArray:
    """Spindles are stromal, small round nuclei inflammatory, and the rest epithelial."""
    ellipses = fit_ellipses(labels, count=int(labels.max()))
    spindle = ellipses.length > _SPINDLE_ELONGATION * ellipses.width
    small = ellipses.pixels * WORKING_MPP**2 < _LYMPHOCYTE_UM2
    choices = [NucleusType.STROMAL, NucleusType.INFLAMMATORY]
    return np.select([spindle, small], choices, NucleusType.EPITHELIAL).astype(np.uint8)


def _tissue(epithelial_nuclei: Mask, clear: Mask) -> ByteArray:
    """Epithelium is where plump nuclei crowd, and a lumen is a clear space that it mostly surrounds."""
    crowded = morphed(morphed(epithelial_nuclei, cv2.MORPH_DILATE, 11), cv2.MORPH_CLOSE, 21)
    crowded = without_specks(crowded, _SMALLEST_GLAND_UM2 / WORKING_MPP**2)
    count, spaces, stats, _ = cv2.connectedComponentsWithStats(clear.view(np.uint8))
    shore = clear & morphed(~clear, cv2.MORPH_DILATE, 3)
    lined = shore & morphed(crowded, cv2.MORPH_DILATE, 41)
    share_lined = np.bincount(spaces[lined], minlength=count) / np.bincount(
        spaces[shore], minlength=count
    ).clip(1)
    x, y, width, height, pixels = stats.T
    sides = np.sum([x == 0, y == 0, x + width == clear.shape[1], y + height == clear.shape[0]], axis=0)
    is_lumen = (share_lined > 0.7) & (pixels * WORKING_MPP**2 >= _SMALLEST_LUMEN_UM2) & (sides < 3)
    lumen = is_lumen[spaces] & clear
    gland = morphed(crowded | lumen, cv2.MORPH_CLOSE, 25)
    choices = [Tissue.LUMEN, Tissue.GLASS, Tissue.EPITHELIUM]
    return np.select([lumen, clear, gland], choices, Tissue.STROMA).astype(np.uint8)
