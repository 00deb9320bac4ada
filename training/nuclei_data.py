"""Crops and targets for the nuclei network. Each set supervises only what its annotators labelled."""

from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from acinus.arrays import ByteArray, FloatArray, Labels, Rgb
from acinus.tissue.result import WORKING_MPP, NucleusType, Stain
from training import augment, generated
from training.sets import Item, items, rescale

SIDE = 128
POINT_RADIUS = 7  # pixels: the disc that stands for a nucleus that has no outline
CLASSES = {kind.name.lower(): int(kind) for kind in NucleusType} | {
    "positive": 1,
    "negative": 1,
    "nucleus": 0,
}


@dataclass(frozen=True)
class Source:
    share: float  # of the crops
    ihc: bool = False
    outline: float = 0  # the weight of its outlines
    centre: float = 1  # the weight of its centres
    empty: float = 1  # how far "nothing labelled here" means "no nucleus here"
    all_epithelial_labelled: bool = False


SOURCES = {
    "nuclei/monuseg": Source(0.28, outline=1),
    "nuclei/tnbc": Source(0.05, outline=0.7),
    "nuclei/nuinsseg": Source(0.06, outline=0.4, empty=0.5),
    "nuclei/consep": Source(0.13, outline=0.7),
    "nuclei/monusac": Source(0.055, centre=0, empty=0),
    "nuclei/crchisto": Source(0.055, centre=0, empty=0),
    "ihc/bcdata": Source(0.11, ihc=True, empty=0.2, all_epithelial_labelled=True),
    "ihc/shidc": Source(0.11, ihc=True, empty=0.2, all_epithelial_labelled=True),
    "ihc/tmarker-fields": Source(0.06, ihc=True, empty=0.7),
    "prostate/graded": Source(0.05, centre=0, empty=0),
    generated.NAME: Source(0.025, outline=0.5),
}
# For the network of both stains, and for that of each: the share of H&E crops that are re-rendered as
# immunostains, and the sets that are drawn twice as often.
RERENDERED = {None: 0.33, Stain.HE: 0, Stain.IHC: 1}
FAVOURED = {
    None: (),
    Stain.HE: ("nuclei/consep",),
    Stain.IHC: ("ihc/bcdata", "ihc/shidc", "ihc/tmarker-fields"),
}


@dataclass(frozen=True)
class Example:
    rgb: Rgb
    labels: Labels
    cover: ByteArray | None  # the share of each pixel inside a nucleus, where there are outlines
    xy: FloatArray  # this and the next two have a row for each label, and one for the background
    sigma: FloatArray
    type: ByteArray  # 0 where unknown
    gland: ByteArray | None = None  # the teacher's chance of gland, where the nuclei have no types


def from_outlines(rgb: Rgb, labels: Labels, types: Labels, factor: float, *, grow: bool = False) -> Example:
    """`rgb` is `factor` times the size of `labels` and `types`. `grow` widens outlines by half a pixel."""
    flat = labels.ravel()
    area = np.maximum(np.bincount(flat), 1)
    rows, columns = np.indices(labels.shape)
    xy = np.column_stack([np.bincount(flat, axis.ravel()) / area for axis in (columns, rows)])
    kind = np.zeros(len(area), np.uint8)
    kind[flat] = types.ravel()
    kind[0] = 0
    cover = (labels > 0).astype(np.uint8) * 255
    if grow:
        cover = cv2.addWeighted(cover, 0.5, cv2.dilate(cover, cv2.getStructuringElement(1, (3, 3))), 0.5, 0)
    small = rescale(labels.astype(np.float32), factor, nearest=True)
    small = np.where(small > 0, small, cv2.dilate(small, np.ones((3, 3), np.uint8)))
    sigma = np.clip(0.45 * factor * np.sqrt(area / np.pi), 2.2, 4.5)
    return Example(
        rgb, small.astype(np.int32), rescale(cover, factor), (xy + 0.5) * factor - 0.5, sigma, kind
    )


def _from_points(rgb: Rgb, item: Item, factor: float) -> Example:
    xy, rows = item.points()
    xy = (xy + 0.5) * factor - 0.5
    kind = np.array([CLASSES[row["class"]] for row in rows], np.uint8)
    keep = np.ones(len(xy), bool)
    for first, second in sorted(KDTree(xy).query_pairs(POINT_RADIUS)):
        # Two readers who marked the same nucleus.
        if keep[first] and keep[second] and rows[first].get("pathologist") != rows[second].get("pathologist"):
            xy[first], keep[second] = (xy[first] + xy[second]) / 2, False
    xy = np.vstack([[-1e4, -1e4], xy[keep]])
    pixels = np.indices(rgb.shape[:2])[::-1].reshape(2, -1).T
    nearest = KDTree(xy).query(pixels, distance_upper_bound=POINT_RADIUS)[1] % len(xy)
    labels = nearest.reshape(rgb.shape[:2]).astype(np.int32)
    return Example(rgb, labels, None, xy, np.full(len(xy), 3.0), np.r_[0, kind[keep]].astype(np.uint8))


def example(item: Item) -> Example:
    rgb, factor = item.balanced(WORKING_MPP), item.mpp / WORKING_MPP
    if item.has(".points.csv"):
        return _from_points(rgb, item, factor)
    types = item.mask("types") if item.has(".types.png") else np.zeros(item.rgb().shape[:2], np.int32)
    labels = item.mask("nuclei") if item.has(".nuclei.png") else ndimage.label(types)[0]
    grow = item.row.get("outlines_from") == "masks"
    return from_outlines(rgb, labels, types, factor, grow=grow)


def _examples(data: Path, name: str, work: Path) -> list[tuple[Source, Example]]:
    source, examples = SOURCES[name], []
    if name == generated.NAME:
        for rgb, truth in generated.samples():
            drawn = from_outlines(rgb, truth.labels, np.r_[0, truth.nuclei.type][truth.labels], 1)
            examples.append((replace(source, ihc=truth.stain is Stain.IHC), drawn))
        return examples
    for item in items(data, name):
        each = example(item)
        if not each.type.any() and (taught := item.kept(work / "taught", ".png")).exists():
            each = replace(each, gland=cv2.resize(~cv2.imread(str(taught))[..., 0], each.labels.shape[::-1]))
        examples.append((source, each))
    return examples


class Crops:
    """An endless supply of augmented crops from the named sets, of both stains or `only` of one."""

    def __init__(
        self, data: Path, names: list[str], work: Path, seed: int, *, only: Stain | None = None
    ) -> None:
        self.rerendered = RERENDERED[only]
        self.rng = np.random.default_rng(seed)
        self.examples: list[tuple[Source, Example]] = []
        chances = []
        for name in (name for name in SOURCES if name in names):
            examples = [p for p in _examples(data, name, work) if not (only is Stain.HE and p[0].ihc)]
            sizes = np.array([np.sqrt(each.labels.size * len(each.xy) ** 0.5) for _, each in examples])
            self.examples += examples
            share = SOURCES[name].share * (2 if name in FAVOURED[only] else 1)
            chances += list(share * sizes / sizes.sum())
        self.chances = np.array(chances) / sum(chances)

    def __call__(self) -> dict[str, np.ndarray]:
        rng = self.rng
        source, sample = self.examples[rng.choice(len(self.examples), p=self.chances)]
        zoom = 1 if rng.random() < 0.3 else augment.log_uniform(rng, 0.78, 1.3)
        affine = augment.placement(rng, sample.labels.shape, SIDE, zoom)
        labels = augment.warp(sample.labels, affine, SIDE, cv2.INTER_NEAREST, -1)
        inside, labels = labels >= 0, np.maximum(labels, 0)
        cover = None
        if sample.cover is not None:
            cover = augment.warp(sample.cover, affine, SIDE, cv2.INTER_LINEAR) / np.float32(255)
        od = augment.density(augment.warp(sample.rgb, affine, SIDE, cv2.INTER_CUBIC, 255))
        strength = rng.choice([0.4, 1.0])
        if not source.ihc and rng.random() < self.rerendered:
            if len(sample.xy) == 1:
                dab = augment.unoutlined_dab(rng, od, 5)
            else:
                shape = augment.nuclear_shape(od) if cover is None else cover
                dab = augment.dab_strengths(rng, len(sample.xy))[labels] * (labels > 0) * shape
            od = augment.as_immunostain(rng, od, cv2.GaussianBlur(dab, (0, 0), rng.uniform(0.5, 1.1)))
        else:
            od = augment.restain(rng, od, ihc=source.ihc, strength=strength)
        xy = sample.xy @ affine[:, :2].T + affine[:, 2]
        targets = _targets(source, labels, cover, inside, xy, sample.sigma * zoom, sample.type)
        if sample.gland is not None:
            gland = augment.warp(sample.gland, affine, SIDE, cv2.INTER_LINEAR, 128)[::2, ::2] / np.float32(
                255
            )
            targets["epithelial"] = 0.6 * np.maximum(4 * gland - 3, 0)
            targets["not_epithelial"] = 0.8 * np.maximum(1 - 4 * gland, 0)
        return {"image": augment.scan(rng, od, strength=strength), **targets}


def _targets(
    source: Source,
    labels: Labels,
    cover: FloatArray | None,
    inside: np.ndarray,
    xy: FloatArray,
    sigma: FloatArray,
    types: ByteArray,
) -> dict[str, np.ndarray]:
    """Cover at full resolution; centres, offsets and types at half."""
    half = labels[::2, ::2]
    nucleus, seen = half > 0, inside[::2, ::2]
    offset = xy[half] - (np.indices(half.shape)[::-1].transpose(1, 2, 0) * 2 + 0.5)
    distance = np.hypot(offset[..., 0], offset[..., 1])
    centre = np.exp(-0.5 * (distance / sigma[half]) ** 2) * nucleus
    near = cv2.dilate(nucleus.astype(np.uint8), np.ones((3, 3), np.uint8)) > 0
    if cover is None:
        core = cv2.resize((centre > 0.55).astype(np.float32), (SIDE, SIDE), interpolation=cv2.INTER_NEAREST)
        far = cv2.dilate((labels > 0).astype(np.uint8), np.ones((9, 9), np.uint8)) == 0
        cover, cover_weight = core, source.centre * 0.5 * core + 0.3 * far * source.empty**2
        offset_weight = 0.3 * source.centre * (centre > 0.3)
    else:
        cover_weight = source.outline * np.where(labels > 0, 1, source.empty)
        offset_weight = source.outline * nucleus * np.minimum(3 / sigma[half], 1) ** 2
    targets = {
        "cover": cover,
        "cover_weight": cover_weight * inside,
        "centre": centre,
        "centre_weight": source.centre * np.where(near, 1, source.empty) * seen,
        "offset": (offset * nucleus[..., None]).transpose(2, 0, 1),
        "offset_weight": offset_weight,
        "type": types[half],
        "type_weight": (types[half] > 0) * np.maximum(centre, 0.2 if source.centre else 0.4),
        "epithelial": np.zeros(half.shape),
        "not_epithelial": source.all_epithelial_labelled * (~near & seen),
    }
    return {name: np.asarray(target, np.float32) for name, target in targets.items()}
