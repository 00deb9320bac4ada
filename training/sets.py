"""Reading the public data sets: a folder with an index.csv, and labels beside each image."""

import csv
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from acinus.arrays import FloatArray, Labels, Rgb
from acinus.tissue.stains import balance, white_point

# Where CoNSeP's sixteen tiles lie in their 1,000-pixel image, as (row, column), in the order of their names.
_THIRDS = (0, 256, 512)
_CONSEP_CORNERS = [
    *[(y, x) for y in _THIRDS for x in _THIRDS],
    *[(744, x) for x in _THIRDS],
    *[(y, 744) for y in _THIRDS],
    (744, 744),
]


@dataclass(frozen=True)
class Item:
    """One image of a set, or the tiles that were cut from one."""

    paths: tuple[Path, ...]
    row: dict[str, str]

    @property
    def name(self) -> str:
        return self.paths[0].stem

    @property
    def mpp(self) -> float:
        return float(self.row["mpp"])

    def has(self, suffix: str) -> bool:
        return self.paths[0].with_suffix(suffix).exists()

    def kept(self, folder: Path, suffix: str) -> Path:
        """Where something worked out from this image is kept in `folder`."""
        folder.mkdir(parents=True, exist_ok=True)
        return folder / f"{self.paths[0].parent.name}-{self.name}{suffix}"

    def rgb(self) -> Rgb:
        return cv2.cvtColor(self._read(".jpg"), cv2.COLOR_BGR2RGB)

    def balanced(self, mpp: float) -> Rgb:
        rgb = rescale(self.rgb(), self.mpp / mpp)
        return balance(rgb, white_point(rgb))

    def mask(self, kind: str) -> Labels:
        """The `nuclei`, `types` or `glands` image."""
        return self._read(f".{kind}.png").astype(np.int32)

    def points(self) -> tuple[FloatArray, list[dict[str, str]]]:
        rows = _rows(self.paths[0].with_suffix(".points.csv"))
        return np.array([(float(row["x"]), float(row["y"])) for row in rows]).reshape(-1, 2), rows

    def _read(self, suffix: str) -> np.ndarray:
        tiles = [cv2.imread(str(path.with_suffix(suffix)), cv2.IMREAD_UNCHANGED) for path in self.paths]
        if len(tiles) == 1:
            return tiles[0]
        whole = np.zeros((1000, 1000, *tiles[0].shape[2:]), tiles[0].dtype)
        for tile, (y, x) in zip(tiles, _CONSEP_CORNERS, strict=True):
            whole[y : y + 256, x : x + 256] = tile
        return whole


def items(data: Path, name: str, split: str = "train") -> list[Item]:
    """The images of the set `name`, such as "nuclei/monuseg". A set with no splits is all "train"."""
    folder = data / name
    sheets = ["cases.csv", "benign.csv"] if name == "prostate/graded" else ["index.csv"]
    rows = [row for sheet in sheets for row in _rows(folder / sheet) if row.get("split", "train") == split]
    if name != "nuclei/consep":
        return [Item((folder / row["image"],), row) for row in rows]
    groups = {row["group"]: row for row in rows}
    return [
        Item(tuple(folder / f"{group}_{tile:03}.jpg" for tile in range(16)), row)
        for group, row in groups.items()
    ]


def rescale(image: np.ndarray, factor: float, *, nearest: bool = False) -> np.ndarray:
    size = (round(image.shape[1] * factor), round(image.shape[0] * factor))
    smooth = cv2.INTER_AREA if factor < 1 else cv2.INTER_CUBIC
    return cv2.resize(image, size, interpolation=cv2.INTER_NEAREST_EXACT if nearest else smooth)


def _rows(path: Path) -> list[dict[str, str]]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))
