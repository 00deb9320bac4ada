"""The jobs that are timed, and a stopwatch for them."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum


class Task(StrEnum):
    IMPORT = "Import the cases"
    RETRAIN_MATCHING = "Retrain the matching"
    SEARCH = "Search the cases"
    EXPORT_CASES = "Export the cases"
    MATCH = "From an H&E image to its matches"
    SEGMENT = "Segment it, with GeoJSON"
    FEATURES = "Measure its features"
    REGIONS = "Load its annotations"
    INFRARED = "Register its cell-type map"
    SPOT = "From a spot to its score"
    DEARRAY = "De-array the slide"
    ARRAY = "From the slide to all scores"
    MAP = "Preview its map"
    CORES = "Show its cores"
    QUEUE = "Open its review queue"
    PATIENTS = "Show its patients"
    EXPORT_CORES = "Export its cores"
    PAST_SCORES = "Import a reading of every core"
    RETRAIN_QUICKSCORE = "Retrain the Quickscore"
    BACKUP = "Back all that up"
    RESTORE = "Restore it"
    CHECK = "Check it"


class Clock:
    def __init__(self) -> None:
        self.seconds: dict[Task, float] = {}

    @contextmanager
    def __call__(self, task: Task) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds[task] = time.perf_counter() - start
        print(f"{self.seconds[task]:7.2f} s  {task}", file=sys.stderr)
