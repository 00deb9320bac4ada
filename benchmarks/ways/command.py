"""The `acinus` command, as whole processes."""

import os
import subprocess

from benchmarks.ways.clock import Clock, Task
from benchmarks.ways.inputs import MPP, Inputs
from tests.support.server import ACINUS


def run(given: Inputs, clock: Clock) -> None:
    """Comes after `api.run`, whose library has both cases and cores."""
    own, full, scale = ("--data", "by-command"), ("--data", "by-api"), ("--mpp", MPP)
    for task, *arguments in [
        (Task.IMPORT, "import", given.cases, *own),
        (Task.RETRAIN_MATCHING, "train", "retrieval", *own),
        (Task.EXPORT_CASES, "export", "out.xlsx", *own),
        (Task.MATCH, "match", given.he, *scale, *own, "--out", "out.csv"),
        (Task.SEGMENT, "segment", given.he, *scale, "--stain", "he", "--out", "out"),
        (Task.FEATURES, "features", given.he, *scale, "--out", "out.csv"),
        (Task.SPOT, "score", given.spot, *scale, "--out", "out.csv"),
        (Task.DEARRAY, "dearray", given.array, "--out", "out.csv"),
        (Task.RETRAIN_QUICKSCORE, "train", "quickscore", *full),
        (Task.BACKUP, "backup", "out.zip", *full),
        (Task.RESTORE, "restore", "out.zip", "--data", "restored"),
        (Task.CHECK, "check", *full),
    ]:
        with clock(task):
            done = subprocess.run(
                [ACINUS, *map(str, arguments)],
                cwd=given.folder,
                env=os.environ | {"ACINUS_ENCODER": "none"},
                capture_output=True,
                text=True,
            )
        assert not done.returncode, done.stderr
