"""Crops and targets for the tissue network, from gland masks, typed nuclei and the teacher."""

from pathlib import Path

import cv2
import numpy as np

from acinus.arrays import ByteArray, Rgb
from acinus.tissue.network import GLAND_MPP
from acinus.tissue.result import Stain, Tissue
from training import augment, generated
from training.gland_labels import clear, known_tissue
from training.sets import Item, items, rescale

SIDE = 128
SHARES = {
    "prostate/graded": 0.30,
    "nuclei/monuseg": 0.14,
    "glands/rings": 0.17,
    "glands/bcss": 0.09,
    "glands/glas": 0.08,
    "nuclei/consep": 0.05,
    "nuclei/crchisto": 0.06,
    "nuclei/monusac": 0.04,
    "nuclei/tnbc": 0.04,
    generated.NAME: 0.025,
}


def target(item: Item, rgb: Rgb, work: Path) -> ByteArray:
    """Gland, lumen and weight, each from 0 to 255. What is known overrules the teacher."""
    known = known_tissue(item, rgb)
    gland, lumen, weight = np.zeros((3, *known.shape), np.float32)
    if (taught := item.kept(work / "taught", ".png")).exists():
        stroma, epithelium, empty = cv2.imread(str(taught)).transpose(2, 0, 1) / 255
        gland = (1 - stroma) ** 2 / ((1 - stroma) ** 2 + stroma**2)
        lumen = np.maximum(empty**2 / (empty**2 + epithelium**2 + 1e-6), clear(rgb))
        weight = 0.2 + 0.6 * np.abs(2 * gland - 1)
    gland = np.where(known > 0, known >= Tissue.EPITHELIUM, gland)
    # Gland masks do not tell secretions from cells, so only the teacher can.
    lumen = np.where((known == Tissue.EPITHELIUM) & (not item.has(".glands.png")), 0, lumen)
    lumen = np.where(known == Tissue.LUMEN, 1, lumen)
    return (np.dstack([gland, lumen, np.where(known > 0, 1, weight)]) * 255).astype(np.uint8)


def _examples(data: Path, name: str, work: Path) -> list[tuple[Rgb, ByteArray]]:
    if name != generated.NAME:
        images = [(item, item.balanced(GLAND_MPP)) for item in items(data, name)]
        return [(rgb, target(item, rgb, work)) for item, rgb in images]
    examples = []
    for rgb, truth in (each for each in generated.samples() if each[1].stain is Stain.HE):
        masks = [truth.tissue >= Tissue.EPITHELIUM, truth.tissue == Tissue.LUMEN, np.ones(rgb.shape[:2])]
        examples.append(tuple(rescale(each, 0.5) for each in (rgb, np.dstack(masks).astype(np.uint8) * 255)))
    return examples


class Crops:
    """An endless supply of augmented crops from the named sets."""

    def __init__(self, data: Path, names: list[str], work: Path, seed: int) -> None:
        self.rng = np.random.default_rng(seed)
        self.examples: list[tuple[Rgb, ByteArray]] = []
        chances = []
        for name in (name for name in SHARES if name in names):
            examples = _examples(data, name, work)
            sizes = np.array([labels[..., 2].sum() ** 0.7 for _, labels in examples])
            self.examples += examples
            chances += list(SHARES[name] * sizes / sizes.sum())
        self.chances = np.array(chances) / sum(chances)

    def __call__(self) -> dict[str, np.ndarray]:
        rng = self.rng
        rgb, labels = self.examples[rng.choice(len(self.examples), p=self.chances)]
        affine = augment.placement(rng, rgb.shape, SIDE, augment.log_uniform(rng, 0.72, 1.35))
        rgb, labels = (
            cv2.warpAffine(image, affine, (SIDE, SIDE), flags=flags, borderMode=cv2.BORDER_REFLECT)
            for image, flags in [(rgb, cv2.INTER_CUBIC), (labels, cv2.INTER_LINEAR)]
        )
        if rng.random() < 0.08:
            # The cut edge of a core: glass that is no lumen, whatever tissue borders it.
            angle, radius = rng.uniform(0, 2 * np.pi), rng.uniform(250, 600)
            x, y = SIDE / 2 + (radius - rng.uniform(0, 0.3) * SIDE) * np.array([np.cos(angle), np.sin(angle)])
            rows, columns = np.ogrid[:SIDE, :SIDE]
            outside = np.hypot(columns - x, rows - y) + 25 * augment.clouds(rng, SIDE, 9) > radius
            rgb[outside], labels[outside] = 255, (0, 0, 255)
        od = augment.restain(rng, augment.density(rgb), ihc=False, strength=rng.uniform(0.5, 1.4))
        image = augment.scan(rng, od, strength=0.8)
        labels = cv2.resize(labels, (SIDE // 2, SIDE // 2), interpolation=cv2.INTER_AREA) / np.float32(255)
        return {"image": image, "gland": labels[..., 0], "lumen": labels[..., 1], "weight": labels[..., 2]}
