"""Describing a part of an image: a drawn region, or the most atypical part of a whole slide."""

from dataclasses import fields, replace
from pathlib import Path

import numpy as np
from shapely.geometry.base import BaseGeometry

from acinus.errors import AcinusError
from acinus.morphology.atypia import atypia
from acinus.retrieval.description import Description, describe
from acinus.retrieval.encoder import Encoder
from acinus.slides.field import Box, Field
from acinus.slides.reader import Slide, open_slide
from acinus.slides.regions import bounding_box, contains, rasterise
from acinus.slides.survey import survey, without_slivers
from acinus.tissue.result import Nuclei, Segmentation, Stain, Tissue
from acinus.tissue.segment import COARSEST_MPP, LARGEST_AREA_MM2, LONGEST_SIDE_MM, check_size, segment


def is_whole_slide(box: Box, mpp: float) -> bool:
    """Whether it is fine enough to be analysed, but too large to be analysed as one."""
    across, down = box.width * mpp / 1000, box.height * mpp / 1000
    return mpp <= COARSEST_MPP and (across * down > LARGEST_AREA_MM2 or max(across, down) > LONGEST_SIDE_MM)


def describe_region(slide: Slide, geometry: BaseGeometry, encoder: Encoder | None) -> Description:
    """What lies inside a shape, given in slide pixels, as if there were only glass around it."""
    field, segmentation = _segmented(slide, bounding_box(geometry))
    rgb = np.where(rasterise(geometry, field.frame)[..., None], field.rgb, np.uint8(255))
    return _describe_tissue(replace(field, rgb=rgb), _inside(segmentation, geometry), encoder)


def describe_file(path: str | Path, *, mpp: float | None = None, encoder: Encoder | None) -> Description:
    """An image as a whole; or, if that is too large, its most atypical square millimetre."""
    with open_slide(path, mpp=mpp) as slide:
        if not is_whole_slide(slide.box, slide.require_mpp()):
            return _describe_tissue(*_segmented(slide, slide.box), encoder)
        if not (patches := without_slivers(survey(slide))):
            raise AcinusError("No tissue was found on the slide.")
        parts = (_segmented(slide, patch.box) for patch in patches)
        return _describe_tissue(*max(parts, key=lambda part: atypia(part[1])), encoder)


def _segmented(slide: Slide, box: Box) -> tuple[Field, Segmentation]:
    check_size(box.width, box.height, mpp=slide.require_mpp())
    field = slide.field(box)
    return field, segment(field, stain=Stain.HE)


def _describe_tissue(field: Field, segmentation: Segmentation, encoder: Encoder | None) -> Description:
    if not len(segmentation.nuclei):
        raise AcinusError("No nuclei were found, so there is no tissue to match.")
    return describe(field, segmentation, encoder)


def _inside(segmentation: Segmentation, geometry: BaseGeometry) -> Segmentation:
    kept = contains(geometry, segmentation.nuclei.xy)
    new_labels = np.concatenate([[0], kept.cumsum() * kept]).astype(np.int32)
    tissue = np.where(rasterise(geometry, segmentation.frame), segmentation.tissue, np.uint8(Tissue.GLASS))
    nuclei = Nuclei(*(getattr(segmentation.nuclei, column.name)[kept] for column in fields(Nuclei)))
    return replace(segmentation, labels=new_labels[segmentation.labels], tissue=tissue, nuclei=nuclei)
