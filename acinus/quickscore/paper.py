"""The features of Amaral et al.'s two methods, over a whole spot or its ROI."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from enum import StrEnum
from functools import partial

import cv2
import numpy as np
from shapely.geometry.base import BaseGeometry

from acinus.arrays import Mask, Rgb
from acinus.quickscore import multilevel, patches
from acinus.quickscore.measure import measure
from acinus.quickscore.model import FeatureMethod, values_of
from acinus.slides.field import Field
from acinus.slides.regions import rasterise
from acinus.tissue.grids import morphed, resized
from acinus.tissue.result import NucleusType, Segmentation
from acinus.tissue.stains import balance, white_point

ROI_MARGIN_PIXELS = 5
Features = dict[str, dict[str, Sequence[float]]]  # for each Extent, each method's two values


class Extent(StrEnum):
    WHOLE = "whole spot"
    ROI = "ROI"


def features_for(
    method: FeatureMethod,
    field: Field,
    segmentation: Segmentation,
    *,
    roi: BaseGeometry | None = None,
    exclusions: Sequence[BaseGeometry] = (),
) -> dict[str, Sequence[float]]:
    """`Measurement.paper` for one of the paper's methods, over the drawn ROI or else the automatic one."""
    region, balanced = _region(segmentation, roi, exclusions), _balanced(field, segmentation)
    return {part: _analyse(balanced, part)(region) for part in method.parts}


def every_feature(
    field: Field,
    segmentation: Segmentation,
    *,
    roi: BaseGeometry | None = None,
    exclusions: Sequence[BaseGeometry] = (),
) -> Features:
    """What the comparison of methods needs. Over the whole spot, nuclei of every type count."""
    nuclei, frame = segmentation.nuclei, segmentation.frame
    mpp = frame.mpp / frame.zoom[0]
    untyped = replace(nuclei, type=np.full_like(nuclei.type, NucleusType.EPITHELIAL))
    extents = {
        Extent.WHOLE: (measure(untyped, mpp=mpp), np.ones(frame.shape, bool)),
        Extent.ROI: (
            measure(nuclei, mpp=mpp, roi=roi, exclusions=exclusions),
            _region(segmentation, roi, exclusions),
        ),
    }
    balanced = _balanced(field, segmentation)
    analyses = {part: _analyse(balanced, part) for part in FeatureMethod.BOTH.parts}
    return {
        extent: {FeatureMethod.NETWORK: values_of(counted, FeatureMethod.NETWORK)}
        | {part: values(region) for part, values in analyses.items()}
        for extent, (counted, region) in extents.items()
    }


def automatic_roi(segmentation: Segmentation) -> Mask:
    """The epithelial nuclei, and a margin around them."""
    epithelial = np.append(False, segmentation.nuclei.type == NucleusType.EPITHELIAL)
    return morphed(epithelial[segmentation.labels], cv2.MORPH_DILATE, 2 * ROI_MARGIN_PIXELS + 1)


def _region(segmentation: Segmentation, roi: BaseGeometry | None, exclusions: Sequence[BaseGeometry]) -> Mask:
    region = automatic_roi(segmentation) if roi is None else rasterise(roi, segmentation.frame)
    for exclusion in exclusions:
        region &= ~rasterise(exclusion, segmentation.frame)
    return region


def _balanced(field: Field, segmentation: Segmentation) -> Rgb:
    rgb = resized(field.rgb, segmentation.frame.shape)
    return balance(rgb, white_point(rgb))


def _analyse(balanced: Rgb, part: FeatureMethod) -> Callable[[Mask], tuple[float, float]]:
    if part == FeatureMethod.PATCH:
        return partial(patches.values, patches.shipped().posteriors(balanced))
    return multilevel.detect(balanced).values
