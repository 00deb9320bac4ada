"""A registered cell-type map on the H&E's grid: as a picture, and in place of the H&E's own compartments."""

from dataclasses import replace

import numpy as np

from acinus.arrays import ByteArray, FloatArray
from acinus.infrared.cell_types import CellType, paint
from acinus.infrared.registration import warp
from acinus.slides.field import Frame
from acinus.tissue.result import NucleusType, Segmentation, Tissue

_NOT_STROMA = [CellType.EMPTY, CellType.SECRETION, CellType.EPITHELIUM]


def _laid(image: ByteArray, matrix: FloatArray, frame: Frame) -> ByteArray:
    to_grid = (matrix - np.column_stack([np.zeros((2, 2)), frame.box[:2]])) / frame.zoom[:, None]
    return warp(image, to_grid, frame.shape)


def overlay_picture(types: ByteArray, matrix: FloatArray, frame: Frame) -> ByteArray:
    """Red, green, blue and alpha on `frame`'s grid, clear where the map is empty."""
    alpha = (types != CellType.EMPTY).astype(np.uint8) * 255
    laid = _laid(np.dstack([paint(types), alpha]), matrix, frame)
    # Blending with the black of empty pixels darkened the edges.
    laid[..., :3] = np.minimum(laid[..., :3] * (255 / laid[..., 3:].clip(1)), 255)
    return laid


def with_cell_types(
    segmentation: Segmentation, types: ByteArray, matrix: FloatArray, *, source: str
) -> Segmentation:
    """Epithelium and stroma from the map, and nuclei typed to match. `source` names the map.

    Lumens and glass stay the H&E's, which sees them sharply, and so does any tissue that the map lacks.
    """
    frame = segmentation.frame
    epithelium, stroma = (
        _laid(mask.astype(np.uint8) * 255, matrix, frame)
        for mask in (types == CellType.EPITHELIUM, ~np.isin(types, _NOT_STROMA))
    )
    solid = np.isin(segmentation.tissue, [Tissue.EPITHELIUM, Tissue.STROMA])
    mapped = solid & (np.maximum(epithelium, stroma) > 64)
    tissue = segmentation.tissue.copy()
    tissue[mapped] = np.where(epithelium[mapped] > stroma[mapped], Tissue.EPITHELIUM, Tissue.STROMA)

    nuclei = segmentation.nuclei
    x, y = frame.from_slide(nuclei.xy).astype(int).T
    retyped = mapped[y, x] & np.isin(nuclei.type, [NucleusType.EPITHELIAL, NucleusType.STROMAL])
    by_map = np.where(tissue[y, x] == Tissue.EPITHELIUM, NucleusType.EPITHELIAL, NucleusType.STROMAL)
    nuclei = replace(nuclei, type=np.where(retyped, by_map, nuclei.type).astype(np.uint8))
    return replace(segmentation, tissue=tissue, nuclei=nuclei, model=f"{segmentation.model}+{source}")
