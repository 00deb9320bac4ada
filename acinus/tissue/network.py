"""The two shipped networks: one finds nuclei at 0.5 µm/px, the other glands, with a wider view."""

import threading
import zlib
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

from acinus.arrays import ByteArray, FloatArray, Rgb
from acinus.tissue import tiling
from acinus.tissue.grids import resized
from acinus.tissue.instances import NuclearMaps, sample
from acinus.tissue.result import WORKING_MPP, NucleusType, Stain

if TYPE_CHECKING:
    from acinus.inference import Session

# Immunostains come by the hundred, so they get the quicker settings.
CONTEXT_MPP = {Stain.HE: 1.0, Stain.IHC: 2.0}
VIEW_COUNT = {Stain.HE: 4, Stain.IHC: 1}
LEAST_CENTRE_CHANCE = {Stain.HE: 0.4, Stain.IHC: 0.4}
# How much the gland map's log-odds add to those of a nucleus being epithelial, and a constant besides.
GLAND_SAY = {Stain.HE: (0.5, 0.0), Stain.IHC: (0.3, 0.0)}
WEIGHTS = Path(__file__).with_name("weights")
_MARGIN = 16


class Networks:
    """The networks in a folder, opened when first used. Threads may share one."""

    def __init__(self, folder: Path, *, tile: int = tiling.TILE) -> None:
        self._paths = (folder / "nuclei.onnx", folder / "tissue.onnx")
        self._tile = tile
        self._opened: dict[Path, Session] = {}
        self._lock = threading.Lock()

    @cached_property
    def checksum(self) -> str:
        return f"{zlib.crc32(b''.join(path.read_bytes() for path in self._paths)):08x}"

    def nuclei(self, balanced: Rgb, stain: Stain) -> NuclearMaps:
        """From a white-balanced image on the working grid."""
        darkness = tiling.pad(~balanced, _MARGIN, mirror=False)
        blanks = [(2, np.full(8, -9, np.float32)), (4, np.zeros(len(NucleusType), np.float32))]

        def look(transposed: bool, turned: bool) -> list[FloatArray]:
            seen = tiling.view(darkness, transposed, turned)
            maps, types = tiling.run(self._session(self._paths[0]), seen, blanks, tile=self._tile)
            cover = np.empty(seen.shape[:2], np.float32)
            for index in range(4):
                cover[index // 2 :: 2, index % 2 :: 2] = maps[..., index]
            offset = np.dstack([maps[..., 5 + transposed], maps[..., 6 - transposed]])
            found = (cover, maps[..., 4].copy(), -offset if turned else offset, types)
            return [tiling.view(each, transposed, turned) for each in found]

        cover, centre, offset, types = _mean_over_views(look, VIEW_COUNT[stain])
        return NuclearMaps(cover, centre, offset, types, (balanced.shape[0], balanced.shape[1]), _MARGIN)

    def glands(self, balanced: Rgb, stain: Stain) -> FloatArray:
        """Logits (rows, columns, 2) of gland, and of lumen if gland, on a coarse grid over the image."""
        rows, columns = (
            max(1, round(side * WORKING_MPP / CONTEXT_MPP[stain] / 2)) for side in balanced.shape[:2]
        )
        darkness = tiling.pad(~resized(balanced, (2 * rows, 2 * columns)), _MARGIN, mirror=True)
        blanks = [(2, np.full(2, -9, np.float32))]

        def look(transposed: bool, turned: bool) -> list[FloatArray]:
            seen = tiling.view(darkness, transposed, turned)
            (logits,) = tiling.run(self._session(self._paths[1]), seen, blanks, tile=self._tile // 2)
            return [tiling.view(logits, transposed, turned)]

        (logits,) = _mean_over_views(look, VIEW_COUNT[stain])
        return np.ascontiguousarray(logits[_MARGIN // 2 :, _MARGIN // 2 :][:rows, :columns])

    def _session(self, path: Path) -> "Session":
        from acinus.inference import open_session

        with self._lock:
            if path not in self._opened:
                self._opened[path] = open_session(path)
            return self._opened[path]


SHIPPED = Networks(WEIGHTS)


def nucleus_types(maps: NuclearMaps, glands: FloatArray, centres: FloatArray, stain: Stain) -> ByteArray:
    """Each nucleus's NucleusType, from its own look and from whether it lies in a gland."""
    logits = sample(maps.types, *((centres + maps.margin) / 4).T)
    gland = sample(glands, *(centres * np.divide(glands.shape[1::-1], maps.shape[::-1])).T)[:, 0]
    weight, constant = GLAND_SAY[stain]
    odds = logits[:, 0] - np.logaddexp.reduce(logits[:, 1:], axis=1) + weight * gland.clip(-4, 4) + constant
    return np.where(odds > 0, NucleusType.EPITHELIAL, 2 + logits[:, 1:].argmax(axis=1)).astype(np.uint8)


def _mean_over_views(look: Callable[[bool, bool], list[FloatArray]], count: int) -> list[FloatArray]:
    means = look(*tiling.VIEWS[0])
    for seen, view in enumerate(tiling.VIEWS[1:count], start=2):
        for mean, each in zip(means, look(*view), strict=True):
            cv2.accumulateWeighted(each, mean, 1 / seen)
    return means
