"""Every feature through each interface, small and large.

The same work goes through the Python library, the command, the JSON API and the pages. No setting was tuned
to these inputs. They are put together from real fields (`prostate/benign-cancer`, and BCData's training
split) with random scores, so they show speed alone.

| | Small | Large, about ten times the usual |
|---|---|---|
| Cases | 15 | 1,000 |
| H&E image; spot | 0.06 mm² | 5 mm² |
| Annotations | 10 | 2,000 |
| Cores on the slide | 40 | 1,500 |

Cases are 64 µm wide and cores 212 µm, so that what an interface adds to each is not hidden by the analysis.
There is no image encoder, whose cost does not grow with the image: [retrieval speed](retrieval_speed.md) has
it. Each figure is one run, on SQLite with the default workers.

- **Library** is a warm process. It stores nothing, and its retraining does not cross-validate.
- **Command** is a whole process, start-up included.
- **API** and **page** start from an idle server, include the upload, and wait for the result. A page is
  driven in Chromium, on the same cores.
- A dash is a task that the interface does not have, or that is a plain link to the API. The infrared and
  annotation forms are not timed.
"""

import tempfile
from pathlib import Path

from benchmarks.report import Table
from benchmarks.ways import api, command, library, page
from benchmarks.ways.clock import Clock, Task
from benchmarks.ways.inputs import Inputs, Size

SMALL = Size(cases=15, side_um=250, regions=10, rows=5, columns=8)
LARGE = Size(cases=1000, side_um=2240, regions=2000, rows=30, columns=50)
WAYS = {"Page": page.run, "API": api.run, "Command": command.run, "Library": library.run}


def _table(title: str, data: Path, size: Size) -> Table:
    clocks = {name: Clock() for name in WAYS}
    with tempfile.TemporaryDirectory() as folder:
        given = Inputs(data, Path(folder), size)
        if size is SMALL:
            library.run(given, Clock())  # to warm the process
        for name, run in WAYS.items():
            run(given, clocks[name])
    rows = []
    for task in Task:
        seconds = {name: clock.seconds[task] for name, clock in clocks.items() if task in clock.seconds}
        cells = [f"{seconds[name]:.2f}" if name in seconds else "–" for name in WAYS]
        ratio = f"{max(seconds.values()) / min(seconds.values()):,.1f}×" if len(seconds) > 1 else "–"
        rows.append([task, *cells, ratio])
    return Table(title, ["Task", *WAYS, "Slowest to fastest"], rows)


def measure(data: Path) -> list[Table]:
    return [_table("Small, in seconds", data, SMALL), _table("Large, in seconds", data, LARGE)]
