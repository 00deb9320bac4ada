"""The shipped networks: one for each stain finds nuclei, and one with a wider view finds glands in H&E."""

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

GLAND_MPP = 1.0
# Immunostains come by the hundred, so they are seen once. H&E is also seen mirrored and turned.
VIEW_COUNT = {Stain.HE: 4, Stain.IHC: 1}
LEAST_CENTRE_CHANCE = {Stain.HE: 0.3, Stain.IHC: 0.4}
GLAND_SAY = 1.5  # the weight of the gland map's log-odds in those of a nucleus being epithelial
WEIGHTS = Path(__file__).with_name("weights")
_MARGIN = 16


class Networks:
    """The networks in a folder, opened when first used. Threads may share one."""

    def __init__(self, folder: Path, *, tile: int = tiling.TILE) -> None:
        self._folder = folder
        self._tile = tile
        self._opened: dict[str, Session] = {}
        self._lock = threading.Lock()

    @cached_property
    def checksum(self) -> str:
        weights = b"".join(path.read_bytes() for path in sorted(self._folder.glob("*.onnx")))
        return f"{zlib.crc32(weights):08x}"

    def nuclei(self, balanced: Rgb, stain: Stain) -> NuclearMaps:
        """From a white-balanced image on the working grid."""
        darkness = tiling.pad(~balanced, _MARGIN, mirror=False)
        blanks = [(2, np.full(8, -9, np.float32)), (4, np.zeros(len(NucleusType), np.float32))]

        def look(transposed: bool, turned: bool) -> list[FloatArray]:
            seen = tiling.view(darkness, transposed, turned)
            maps, types = tiling.run(self._session(f"nuclei-{stain}"), seen, blanks, tile=self._tile)
            cover = np.empty(seen.shape[:2], np.float32)
            for index in range(4):
                cover[index // 2 :: 2, index % 2 :: 2] = maps[..., index]
            offset = np.dstack([maps[..., 5 + transposed], maps[..., 6 - transposed]])
            found = (cover, maps[..., 4].copy(), -offset if turned else offset, types)
            return [tiling.view(each, transposed, turned) for each in found]

        cover, centre, offset, types = _mean_over_views(look, VIEW_COUNT[stain])
        return NuclearMaps(cover, centre, offset, types, (balanced.shape[0], balanced.shape[1]), _MARGIN)

    def glands(self, balanced: Rgb) -> FloatArray:
        """Logits (rows, columns, 2) of gland, and of lumen if gland, on a coarse grid over the image."""
        rows, columns = (max(1, round(side * WORKING_MPP / GLAND_MPP / 2)) for side in balanced.shape[:2])
        darkness = tiling.pad(~resized(balanced, (2 * rows, 2 * columns)), _MARGIN, mirror=True)
        blanks = [(2, np.full(2, -9, np.float32))]

        def look(transposed: bool, turned: bool) -> list[FloatArray]:
            seen = tiling.view(darkness, transposed, turned)
            (logits,) = tiling.run(self._session("tissue"), seen, blanks, tile=self._tile)
            return [tiling.view(logits, transposed, turned)]

        (logits,) = _mean_over_views(look, 2)
        return np.ascontiguousarray(logits[_MARGIN // 2 :, _MARGIN // 2 :][:rows, :columns])

    def _session(self, name: str) -> "Session":
        from acinus.inference import open_session

        with self._lock:
            if name not in self._opened:
                self._opened[name] = open_session(self._folder / f"{name}.onnx")
            return self._opened[name]


SHIPPED = Networks(WEIGHTS)


def nucleus_types(maps: NuclearMaps, centres: FloatArray, glands: FloatArray | None) -> ByteArray:
    """Each nucleus's NucleusType, from its own look and, given the gland logits, from where it lies."""
    logits = sample(maps.types, *((centres + maps.margin) / 4).T)
    odds = logits[:, 0] - np.logaddexp.reduce(logits[:, 1:], axis=1)
    if glands is not None:
        at = centres * np.divide(glands.shape[1::-1], maps.shape[::-1])
        odds += GLAND_SAY * sample(glands, *at.T)[:, 0].clip(-4, 4)
    return np.where(odds > 0, NucleusType.EPITHELIAL, 2 + logits[:, 1:].argmax(axis=1)).astype(np.uint8)


def _mean_over_views(look: Callable[[bool, bool], list[FloatArray]], count: int) -> list[FloatArray]:
    means = look(*tiling.VIEWS[0])
    for seen, view in enumerate(tiling.VIEWS[1:count], start=2):
        for mean, each in zip(means, look(*view), strict=True):
            cv2.accumulateWeighted(each, mean, 1 / seen)
    return means
