"""Speed of `acinus score`.

Twelve whole spots of 3,100 pixels: the four TMARKER spots, each in three rotations. Both tools are timed as
whole processes on every usable core, from start-up to their last file, with nothing cached but the files
themselves. Each figure is the best of its runs, which alternate. HistomicsTK 1.4 only finds nuclei and
their DAB, at 0.5 µm/px. Memory is the peak resident size of the Acinus process.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image

from acinus.tissue.result import Stain
from benchmarks.peers import histomicstk
from benchmarks.report import Table
from training.sets import items

ROUNDS = 2
RUNS_A_ROUND = 3  # of Acinus, whose short runs vary more
# A child inherits its parent's peak memory, so a small process starts the command.
STOPWATCH = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def rotated_spots(data: Path, folder: Path) -> list[tuple[Path, float]]:
    spots = []
    for item in items(data, "ihc/tmarker-spots", "test"):
        with Image.open(item.paths[0]) as image:
            for degrees in (0, 90, 180):
                spots.append((folder / f"{item.name}-{degrees}.jpg", item.mpp))
                image.rotate(degrees, expand=True).save(spots[-1][0], qtables=image.quantization)
    return spots


def timed_score(spots: list[tuple[Path, float]], out: Path) -> tuple[float, float]:
    """Seconds, and peak megabytes."""
    command = [Path(sys.executable).with_name("acinus"), "score", *(path for path, _ in spots)]
    command += ["--mpp", str(spots[0][1]), "--out", out]
    report = subprocess.run([sys.executable, "-c", STOPWATCH, *command], stdout=subprocess.PIPE, check=True)
    seconds, kilobytes = map(float, report.stdout.split())
    return seconds, kilobytes / 1024


def measure(data: Path) -> list[Table]:
    ours, theirs = [], []
    with tempfile.TemporaryDirectory() as folder:
        spots = rotated_spots(data, Path(folder))
        for _ in range(ROUNDS):
            ours += [timed_score(spots, Path(folder, "scores.csv")) for _ in range(RUNS_A_ROUND)]
            theirs.append(histomicstk.detect(spots, stain=Stain.IHC)[1])
    seconds, peer = min(run[0] for run in ours), min(theirs)
    rows = [
        ["Acinus", seconds, seconds / len(spots), f"{peer / seconds:.1f}×", max(run[1] for run in ours)],
        ["HistomicsTK", peer, peer / len(spots), "1×", "–"],
    ]
    return [Table("Twelve spots", ["Tool", "Seconds", "Seconds a spot", "Speed", "Peak memory, MB"], rows)]
