"""All that retrieval keeps of an image."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING

import numpy as np

from acinus.arrays import FloatArray, Rgb
from acinus.errors import AcinusError
from acinus.morphology.features import FEATURE_NAMES, extract
from acinus.retrieval.cases import Features
from acinus.slides.field import Field
from acinus.tissue.grids import resized
from acinus.tissue.result import Artefact, NucleusType, Segmentation, Tissue
from acinus.tissue.stains import optical_density, white_point

if TYPE_CHECKING:
    from acinus.retrieval.encoder import Encoder

_LEAST_EPITHELIAL_NUCLEI = 10
_LEAST_EOSIN_SHARE = 0.5
_STAINED = 0.1  # mean optical density


class Doubt(StrEnum):
    """Signs that an image is not prostate H&E, whatever the library holds."""

    COLOUR = "its colours are not those of H&E"
    NO_EPITHELIUM = "almost no epithelial nuclei were found"


@dataclass(frozen=True)
class Description:
    morphology: FloatArray
    embedding: FloatArray  # empty without an encoder
    encoder: str  # its version; empty without one
    doubts: tuple[Doubt, ...] = ()


def describe(field: Field, segmentation: Segmentation, encoder: "Encoder | None") -> Description:
    rgb = resized(field.rgb, segmentation.frame.shape)
    embedding = encoder.encode(rgb, _interest(segmentation)) if encoder else np.zeros(0)
    return Description(
        extract(field, segmentation).astype(np.float32),
        embedding.astype(np.float32),
        encoder.version if encoder else "",
        _doubts(rgb, segmentation),
    )


def stack(descriptions: Sequence[Description], encoder: str | None = None) -> Features:
    """One row each, with the embeddings that the version `encoder` made: by default, the one behind all."""
    if encoder is None and len({description.encoder for description in descriptions}) > 1:
        raise AcinusError("These images were not all described by the same encoder.")
    own = {row: d.embedding for row, d in enumerate(descriptions) if encoder in (None, d.encoder)}
    embedding = np.full((len(descriptions), max(map(len, own.values()), default=0)), np.nan, np.float32)
    for row, values in own.items():
        embedding[row] = values
    return Features(np.array([d.morphology for d in descriptions]).reshape(-1, len(FEATURE_NAMES)), embedding)


def _interest(segmentation: Segmentation) -> FloatArray:
    """Epithelium most, lumens as the part of a gland that they are, and stroma enough to beat glass."""
    weights = np.zeros(len(Tissue), np.float32)
    weights[[Tissue.EPITHELIUM, Tissue.LUMEN, Tissue.STROMA]] = 1, 0.4, 0.15
    return weights[segmentation.tissue] * (segmentation.artefacts == Artefact.NONE)


def _doubts(rgb: Rgb, segmentation: Segmentation) -> tuple[Doubt, ...]:
    density = optical_density(rgb[::4, ::4], white_point(rgb))
    red, green, blue = density[density.mean(axis=-1) > _STAINED].T
    # Eosin takes out green. Haematoxylin alone takes as much red, and DAB more blue.
    eosin = green > 1.15 * np.maximum(red, blue)
    signs = {
        Doubt.COLOUR: eosin.sum() <= _LEAST_EOSIN_SHARE * eosin.size,
        Doubt.NO_EPITHELIUM: (segmentation.nuclei.type == NucleusType.EPITHELIAL).sum()
        < _LEAST_EPITHELIAL_NUCLEI,
    }
    return tuple(doubt for doubt, seen in signs.items() if seen)
