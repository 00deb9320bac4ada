"""Running HistomicsTK 1.4 with the Python that `HISTOMICSTK_PYTHON` names (see requirements.txt)."""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from acinus.arrays import FloatArray, Labels, Mask
from acinus.cores import usable_cores
from acinus.tissue.result import Stain

SCRIPT = Path(__file__).with_name("detect_with_histomicstk.py")
# The best of a small grid on the training splits of MoNuSeg, BCData and SHIDC.
SETTINGS = {
    Stain.HE: {"mpp": 0.25, "threshold": 70, "radius": 8},
    Stain.IHC: {"mpp": 0.5, "threshold": 180, "radius": 5, "dab": 0.2},
}
# On immunostains those above give its least Quickscore error, and these its best F1.
FOR_F1 = SETTINGS | {Stain.IHC: {"mpp": 0.5, "threshold": 165, "radius": 5, "dab": 0.3}}


@dataclass(frozen=True)
class Detections:
    xy: FloatArray  # in the image's pixels
    dab: FloatArray
    positive: Mask
    labels: Labels | None = None

    @property
    def percent_positive(self) -> float:
        return 100 * float(self.positive.sum()) / max(len(self.positive), 1)


def detect(
    images: Sequence[tuple[Path, float]],
    *,
    stain: Stain,
    labels: bool = False,
    settings: dict[Stain, dict[str, float]] = SETTINGS,
) -> tuple[list[Detections], float]:
    """The nuclei of each (path, µm/px), and the seconds that the whole process took on every usable core."""
    if "HISTOMICSTK_PYTHON" not in os.environ:
        raise SystemExit("Set HISTOMICSTK_PYTHON to a Python made as benchmarks/peers/requirements.txt says.")
    with tempfile.TemporaryDirectory() as out:
        job = {
            "images": [(str(path), mpp) for path, mpp in images],
            "stain": stain,
            "settings": settings[stain],
            "labels": labels,
            "processes": min(usable_cores(), len(images)),
            "out": out,
        }
        start = time.perf_counter()
        subprocess.run(
            [os.environ["HISTOMICSTK_PYTHON"], "-P", "-W", "ignore", SCRIPT],
            input=json.dumps(job),
            text=True,
            check=True,
            env=os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
        )
        seconds = time.perf_counter() - start
        return [Detections(**np.load(Path(out, f"{n}.npz"))) for n in range(len(images))], seconds
