"""A slide of 150 cores, from upload to scores.

A pyramidal Aperio slide at 0.23 µm/px with ten rows of fifteen cores, put together from the four real TMARKER
spots in their eight orientations. The time runs on a real, idle server from the upload's last byte until
every core has its score: opening the slide, de-arraying, and a stored job for each core, with the progress
polled as a browser polls it. HistomicsTK 1.4 only finds nuclei and their DAB in spots that are already cut
out, on every usable core; its time for 150 is extrapolated from two runs of different length, so that its
start-up counts once. The rate is that of the scoring alone. Memory is the sum of the peak resident sizes
of the web process and all of its workers, which counts shared libraries more than once.
"""

import functools
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
import psutil

from acinus.arrays import Rgb
from acinus.tissue.result import Stain
from benchmarks.peers import histomicstk
from benchmarks.report import Table
from benchmarks.served_slides import TILE, peak_megabytes, served, write_tiles

ROWS, COLUMNS, MPP = 10, 15, 0.23
PITCH = 4096
PEER_RUNS = (4, 20)  # spots


@dataclass(frozen=True)
class Run:
    seconds: float
    scoring_seconds: float
    cores: int
    megabytes: float
    largest_megabytes: float


def _cell(spot: Path, orientation: int) -> Rgb:
    """A spot in the middle of a square of glass, into which its own background fades."""
    rgb = np.rot90(cv2.imread(str(spot), cv2.IMREAD_COLOR_RGB), orientation)[:: 1 if orientation < 4 else -1]
    side = len(rgb)
    glass = np.median(rgb[:100, :100], axis=(0, 1))
    rgb = cv2.transform(np.ascontiguousarray(rgb), np.diag(240 / glass))
    rgb[cv2.circle(np.ones((side, side), np.uint8), (side // 2,) * 2, side // 2, 0, -1) > 0] = 240
    margin = (PITCH - side) // 2
    return np.pad(rgb, [(margin, PITCH - side - margin)] * 2 + [(0, 0)], constant_values=240)


def write_array(path: Path, spots: list[Path]) -> Path:
    @functools.cache
    def encoded(kind: int) -> dict[tuple[int, int, int], bytes]:
        cell, tiles = _cell(spots[kind % len(spots)], kind // len(spots)), {}
        for by in (1, 4, 16):
            level = cv2.resize(cell, None, fx=1 / by, fy=1 / by, interpolation=cv2.INTER_AREA)
            for y, x in np.ndindex(len(level) // TILE, len(level) // TILE):
                pixels = level[y * TILE : (y + 1) * TILE, x * TILE : (x + 1) * TILE].copy()
                tiles[by, y, x] = bytes(imagecodecs.jpeg8_encode(pixels, level=80))
        return tiles

    def tiles(by: int) -> Iterator[bytes]:
        across = PITCH // by // TILE
        for y, x in np.ndindex(ROWS * across, COLUMNS * across):
            yield encoded((y // across * COLUMNS + x // across) % (8 * len(spots)))[
                by, y % across, x % across
            ]

    return write_tiles(path, (COLUMNS * PITCH, ROWS * PITCH), tiles, mpp=MPP, levels=(1, 4, 16))


def score(slide: Path, *, workers: int) -> Run:
    with served(workers=workers) as site:
        upload_id = site.upload(slide)
        site.wait_until_idle()
        start = found = time.perf_counter()
        array = site.ask("POST", "/api/v1/arrays", {"uploads": [upload_id], "marker": "ER"})
        while (array := site.ask("GET", f"/api/v1/arrays/{array['id']}"))["is_working"]:
            found = found if array["grid_version"] else time.perf_counter()
            time.sleep(1 if array["counts"].get("waiting", 0) > 15 else 0.1)
        end = time.perf_counter()
        web = psutil.Process(site.server.process.pid)
        peaks = [peak_megabytes(process.pid) for process in (web, *web.children())]
    cores = sum(array["counts"].get(status, 0) for status in ("scored", "needs review"))
    return Run(end - start, end - found, cores, sum(peaks), max(peaks))


def peer_seconds(spots: list[Path]) -> float:
    few, more = (
        histomicstk.detect([(spots[i % len(spots)], MPP) for i in range(count)], stain=Stain.IHC)[1]
        for count in PEER_RUNS
    )
    return more + (more - few) / (PEER_RUNS[1] - PEER_RUNS[0]) * (ROWS * COLUMNS - PEER_RUNS[1])


def measure(data: Path) -> list[Table]:
    spots = sorted((data / "ihc/tmarker-spots").glob("*.jpg"))
    with tempfile.TemporaryDirectory() as folder:
        slide = write_array(Path(folder, "array.svs"), spots)
        runs = {workers: score(slide, workers=workers) for workers in (1, 2)}
    peer = peer_seconds(spots)
    rows: list[list[object]] = [
        [
            f"Acinus, {workers} worker{'s' * (workers > 1)}",
            run.cores,
            run.seconds,
            f"{peer / run.seconds:.1f}×",
            f"{runs[1].scoring_seconds / run.scoring_seconds:.2f}×",
            run.megabytes,
            run.largest_megabytes,
        ]
        for workers, run in runs.items()
    ]
    rows.append(["HistomicsTK", ROWS * COLUMNS, peer, "1×", "–", "–", "–"])
    columns = [
        "Tool",
        "Cores scored",
        "Seconds",
        "Speed",
        "Rate against one worker",
        "Memory, MB",
        "Largest process, MB",
    ]
    return [Table("From the finished upload to all scores", columns, rows)]
