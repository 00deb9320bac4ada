"""Training the classifier from labelled regions of cubes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely

from acinus.errors import AcinusError
from acinus.infrared.cell_types import CellType
from acinus.infrared.classifier import Classifier, held_out_predictions
from acinus.infrared.cube import Cube
from acinus.infrared.spectra import Metrics, tissue_metrics
from acinus.slides.field import Box, Frame
from acinus.slides.regions import rasterise

LEAST_SPECTRA = 20  # of each cell type
_MOST_SPECTRA = 2000  # of one region, so that a large one doesn't drown the others


@dataclass(frozen=True)
class Sample:
    """The tissue pixels of one region."""

    cell_type: CellType
    metrics: Metrics


def labelled_spectra(
    cube: Cube, regions: Sequence[tuple[CellType, Sequence[tuple[float, float]]]]
) -> list[Sample]:
    """A sample for each polygon that holds tissue. Where polygons overlap, the later one has the pixel."""
    metrics = tissue_metrics(cube)
    free = metrics.tissue
    height, width = free.shape
    frame = Frame(Box(0, 0, width, height), (height, width), 1)
    samples = []
    for cell_type, points in reversed(regions):
        inside = rasterise(shapely.Polygon(points), frame) & free
        free &= ~inside
        if inside.any():
            step = slice(None, None, 1 + int(inside.sum()) // _MOST_SPECTRA)
            some = Metrics(metrics.names, metrics.values[inside][step], metrics.amide[inside][step])
            samples.append(Sample(cell_type, some))
    return samples


def train(samples: Sequence[Sample]) -> tuple[Classifier, dict[CellType, float]]:
    """A classifier on the metrics that all samples have, and its held-out accuracy by cell type."""
    kinds = sorted({CellType.EPITHELIUM, CellType.STROMA, *(sample.cell_type for sample in samples)})
    for kind in kinds:
        sizes = [len(sample.metrics.amide) for sample in samples if sample.cell_type is kind]
        if len(sizes) < 2 or sum(sizes) < LEAST_SPECTRA:
            raise AcinusError(
                f"The regions of {kind.word} hold {sum(sizes)} pixels of tissue in all. "
                f"Each cell type needs {LEAST_SPECTRA}, in at least two regions."
            )
    names = tuple(name for name in samples[0].metrics.names if all(name in s.metrics.names for s in samples))
    values = np.concatenate([sample.metrics.select(names) for sample in samples])
    region = np.repeat(np.arange(len(samples)), [len(sample.metrics.amide) for sample in samples])
    labels = np.array([sample.cell_type for sample in samples])[region]
    right = held_out_predictions(values, labels, region) == labels
    accuracy = {kind: float(right[labels == kind].mean()) for kind in kinds}
    return Classifier.fit(values, labels, metrics=names), accuracy
