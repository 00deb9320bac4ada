"""Segmentation accuracy.

Test splits only, with HistomicsTK 1.4 (`detect_nuclei_kofahi`, at the best of a small grid of settings on
the training splits) and Acinus's classical method in the same run.

- **PQ** is panoptic quality at IoU above 0.5, at the images' own size, as the mean over images.
- **F1** pairs nuclei one to one within 4 µm, pooled over images. On BCData and SHIDC it pairs epithelial
  nuclei of the same stain class. HistomicsTK has no types, so all its nuclei count.
- **Mean IoU** is that of gland (epithelium and lumen) and non-gland, pooled over images.
- **Left out of training** uses branches that grew for a few minutes from a trunk that saw no real
  immunostain, each with the other two sources. They are trained for much less time than the shipped
  network, so the drop overstates what a new laboratory costs. Against that, the thresholds and the rule for
  positivity were set with the training images of all three sources. The TMARKER fields have no test split
  and no classes, so their figure is for all nuclei against the first reader; a few strokes on them taught
  the gland teacher, which has no part in finding nuclei. The table needs `ACINUS_BRANCHES`, the `without`
  folder that `python -m training` leaves.
"""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from acinus.arrays import FloatArray, Mask
from acinus.cores import usable_cores
from acinus.slides.reader import open_slide
from acinus.tissue.network import SHIPPED, Networks
from acinus.tissue.result import NucleusType, Segmentation, Stain, Tissue
from acinus.tissue.segment import Method, model_version, segment
from benchmarks.overlap import f1, mean_iou, panoptic_quality, tally
from benchmarks.peers import histomicstk
from benchmarks.report import Table
from training.nuclei_data import from_outlines
from training.sets import Item, items

NONE = "–"


def segmented(
    images: list[Item], stain: Stain, method: Method = Method.NETWORK, networks: Networks = SHIPPED
) -> list[Segmentation]:
    """As `acinus segment` does it."""

    def one(item: Item) -> Segmentation:
        with open_slide(item.paths[0], mpp=item.mpp) as slide:
            shape = (slide.height, slide.width)
            return segment(slide.field(), stain=stain, method=method, shape=shape, networks=networks)

    with ThreadPoolExecutor(usable_cores()) as pool:
        return list(pool.map(one, images))


def by_peer(images: list[Item], stain: Stain) -> list[histomicstk.Detections]:
    paths = [(item.paths[0], item.mpp) for item in images]
    return histomicstk.detect(paths, stain=stain, labels=True, settings=histomicstk.FOR_F1)[0]


def mean_pq(images: list[Item], found: list[Segmentation] | list[histomicstk.Detections]) -> float:
    pairs = zip(images, found, strict=True)
    return float(np.mean([panoptic_quality(item.mask("nuclei"), each.labels) for item, each in pairs]))


def epithelial(found: list[Segmentation]) -> list[tuple[FloatArray, Mask]]:
    chosen = [(each.nuclei, each.nuclei.type == NucleusType.EPITHELIAL) for each in found]
    return [(nuclei.xy[rows], nuclei.positive[rows]) for nuclei, rows in chosen]


def stain_class_f1(images: list[Item], found: list[tuple[FloatArray, Mask]]) -> float:
    tallies = []
    for item, (xy, positive) in zip(images, found, strict=True):
        points, rows = item.points()
        for name, chosen in [("positive", positive), ("negative", ~positive)]:
            tallies.append(tally(points[[row["class"] == name for row in rows]], xy[chosen], mpp=item.mpp))
    return f1(tallies)


def first_reader_f1(images: list[Item], found: list[Segmentation]) -> float:
    tallies = []
    for item, each in zip(images, found, strict=True):
        points, rows = item.points()
        tallies.append(
            tally(points[[row["pathologist"] == "1" for row in rows]], each.nuclei.xy, mpp=item.mpp)
        )
    return f1(tallies)


def gland_iou(images: list[Item], found: list[Segmentation]) -> float:
    truth = np.concatenate([item.mask("glands").ravel() > 0 for item in images])
    return mean_iou(truth, np.concatenate([each.tissue.ravel() >= Tissue.EPITHELIUM for each in found]))


def type_f1(images: list[Item], found: list[Segmentation]) -> list[float]:
    tallies: dict[NucleusType, list[np.ndarray]] = {kind: [] for kind in NucleusType}
    for item, each in zip(images, found, strict=True):
        labels = np.unique(np.pad(item.mask("nuclei"), 1), return_inverse=True)[1][1:-1, 1:-1]
        truth = from_outlines(item.rgb(), labels, item.mask("types"), 1)
        for kind, column in tallies.items():
            column.append(
                tally(truth.xy[truth.type == kind], each.nuclei.xy[each.nuclei.type == kind], mpp=item.mpp)
            )
    return [f1(column) for column in tallies.values()]


def left_out(data: Path, branches: Path) -> Table:
    rows = []
    for title, name in [("BCData test", "ihc/bcdata"), ("SHIDC test", "ihc/shidc")]:
        images = items(data, name, "test")
        found = segmented(images, Stain.IHC, networks=Networks(branches / name))
        rows.append([title, stain_class_f1(images, epithelial(found))])
    images = items(data, name := "ihc/tmarker-fields")
    found = segmented(images, Stain.IHC, networks=Networks(branches / name))
    rows.append(["TMARKER fields, all nuclei", first_reader_f1(images, found)])
    return Table("Each source of immunostains, left out of training", ["Set", "F1"], rows)


def measure(data: Path) -> list[Table]:
    images = items(data, "nuclei/monuseg", "test")
    scores = [mean_pq(images, segmented(images, Stain.HE, method)) for method in Method]
    rows: list[list[object]] = [["MoNuSeg test", "PQ", *scores, mean_pq(images, by_peer(images, Stain.HE))]]
    for title, name in [("BCData test", "ihc/bcdata"), ("SHIDC test", "ihc/shidc")]:
        images = items(data, name, "test")
        found = [epithelial(segmented(images, Stain.IHC, method)) for method in Method]
        found.append([(each.xy, each.positive) for each in by_peer(images, Stain.IHC)])
        rows.append([title, "F1", *(stain_class_f1(images, each) for each in found)])
    for title, name, step in [
        ("Prostate tiles", "glands/prostate-tiles", 1),
        ("GlaS test, every fourth", "glands/glas", 4),
    ]:
        images = items(data, name, "test")[::step]
        rows.append(
            [title, "mean IoU", *(gland_iou(images, segmented(images, Stain.HE, m)) for m in Method), NONE]
        )
    tiles = [
        Item((path,), whole.row) for whole in items(data, "nuclei/consep", "test") for path in whole.paths
    ]
    by_type = zip(NucleusType, *(type_f1(tiles, segmented(tiles, Stain.HE, m)) for m in Method), strict=True)
    rows += [["CoNSeP test, 64 µm tiles", f"F1, {kind.name.lower()}", *each, NONE] for kind, *each in by_type]
    columns = ["Set", "Measure", "Acinus", "Acinus, classical", "HistomicsTK"]
    tables = [Table(f"Accuracy of {model_version()}", columns, rows)]
    if branches := os.environ.get("ACINUS_BRANCHES"):
        tables.append(left_out(data, Path(branches)))
    return tables
