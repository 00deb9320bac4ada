"""How many processor cores this process may use."""

import os


def usable_cores() -> int:
    """The cores allowed to this process, or `OMP_NUM_THREADS` where set, as it is for batch workers."""
    if limit := os.environ.get("OMP_NUM_THREADS"):
        return int(limit.partition(",")[0])  # OpenMP allows a number for each level of nesting
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
