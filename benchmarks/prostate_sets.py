"""The prostate image sets as retrieval sees them, with the slow steps cached under build/."""

import csv
import hashlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image

from acinus.arrays import FloatArray, Rgb
from acinus.cores import usable_cores
from acinus.morphology import features
from acinus.retrieval import dinov2
from acinus.retrieval.cases import Cases
from acinus.retrieval.criteria import CRITERIA, Scores, score_rows
from acinus.retrieval.description import Description, Doubt, describe, stack
from acinus.retrieval.encoder import Encoder, open_encoder
from acinus.slides.reader import open_slide
from acinus.tissue.result import Stain
from acinus.tissue.segment import model_version, segment

CACHE = Path(__file__).parent.parent / "build" / "benchmark-cache"
Scaled = tuple[Path, float]  # a file and its microns per pixel


def sheet(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(path.read_text().splitlines()))


def scores_of(rows: Sequence[dict[str, str]]) -> Scores:
    return score_rows({each.key: each.parse(row.get(each.key, "")) for each in CRITERIA} for row in rows)


def cached(compute: Callable[[], dict[str, FloatArray]], *key: bytes | str) -> dict[str, FloatArray]:
    digest = hashlib.sha256(b"".join(part if isinstance(part, bytes) else part.encode() for part in key))
    file = CACHE / f"{digest.hexdigest()}.npz"
    if not file.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        np.savez(file, **compute())
    with np.load(file) as arrays:
        return dict(arrays)


class RememberingEncoder(Encoder):
    """New segmentation weights leave most tiles where they were."""

    def __init__(self) -> None:
        self.real = open_encoder(dinov2.REPOSITORY)
        if self.real is None:
            raise SystemExit("The encoder could not be downloaded.")
        self.version = self.real.version

    def encode_tile(self, tile: Rgb) -> FloatArray:
        return cached(lambda: {"tile": self.real.encode_tile(tile)}, tile.tobytes(), self.version)["tile"]


def described(images: Sequence[Scaled]) -> list[Description]:
    encoder = RememberingEncoder()

    def one(image: Scaled) -> Description:
        def compute() -> dict[str, FloatArray]:
            with open_slide(image[0], mpp=image[1]) as slide:
                field = slide.field()
            found = describe(field, segment(field, stain=Stain.HE), encoder)
            doubts = np.array([doubt in found.doubts for doubt in Doubt])
            return {"morphology": found.morphology, "embedding": found.embedding, "doubts": doubts}

        arrays = cached(compute, image[0].read_bytes(), model_version(), features.VERSION, encoder.version)
        doubts = tuple(doubt for doubt, seen in zip(Doubt, arrays["doubts"], strict=True) if seen)
        return Description(arrays["morphology"], arrays["embedding"], encoder.version, doubts)

    with ThreadPoolExecutor(usable_cores()) as pool:
        return list(pool.map(one, images))


def stain_shuffled(data: Path) -> tuple[list[Scaled], Scores]:
    """The 114 cancer fields and then the 50 benign ones, each channel raised to its own power."""
    folder = data / "prostate" / "graded"
    rows = sheet(folder / "cases.csv") + sheet(folder / "benign.csv")
    powers = np.random.default_rng(0).uniform(0.7, 1.4, (len(rows), 3))
    CACHE.mkdir(parents=True, exist_ok=True)
    images = [((CACHE / row["image"]).with_suffix(".tif"), float(row["mpp"])) for row in rows]
    for row, power, (file, _) in zip(rows, powers, images, strict=True):
        if not file.exists():
            table = (255 * (np.arange(256) / 255) ** power[:, None]).round().astype(int)
            with Image.open(folder / row["image"]) as image:
                image.point(table.ravel().tolist()).save(file)
    return images, scores_of(rows)


def graded_cases(data: Path) -> Cases:
    images, scores = stain_shuffled(data)
    descriptions = described(images)
    return Cases(stack(descriptions, descriptions[0].encoder), scores, np.arange(len(scores)))


def whole_cores(data: Path) -> list[Scaled]:
    folder = data / "prostate" / "cores"
    rows = [row for row in sheet(folder / "index.csv") if row["image"].endswith(".jpg")]
    return [(folder / row["image"], float(row["mpp"])) for row in rows]
