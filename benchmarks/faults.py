"""Faults during an import.

A client uploads 200 generated images over HTTP and imports their sheet, trying again when the server is away,
while another scores a case three times a second. At even steps of the import's progress, one fault strikes.
Processes are killed with SIGKILL and started again. The data folder is a 2 GB tmpfs, which is filled to the
last block for three seconds; mounting it needs root. PostgreSQL's own files are not on it. Leases last 5
seconds. Nobody retries a job. A power cut is not simulated.
"""

import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path

from app.library import Library
from app.settings import Settings
from benchmarks.report import Table
from tests.support.faults import Outcome, fill_disk, import_under_faults, kill_a_worker, restart
from tests.support.server import Server
from tests.support.services import Postgres, Redis

IMAGES = 200


@contextmanager
def library_on_a_small_volume(**urls: str) -> Iterator[Library]:
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder, "library")
        data.mkdir()
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=2g", "tmpfs", data], check=True)
        try:
            settings = Settings(data=data, encoder="none", workers=1, lease_seconds=5, **urls)
            with closing(Library.open(settings, create=True)) as library:
                yield library
        finally:
            subprocess.run(["umount", "--lazy", data], check=True)


def on_one_machine() -> Outcome:
    with library_on_a_small_volume() as library, Server(library.settings) as server:
        faults = [
            ("all processes", partial(restart, server)),
            ("full disk", partial(fill_disk, library.folder)),
        ]
        return import_under_faults(library, server.url, library.folder.parent, faults * 9, images=IMAGES)


def with_services() -> Outcome:
    with ExitStack() as stack:
        postgres, redis = stack.enter_context(Postgres()), stack.enter_context(Redis())
        urls = {"database_url": postgres.url(postgres.new_database()), "broker_url": redis.url}
        library = stack.enter_context(library_on_a_small_volume(**urls))
        web = stack.enter_context(Server(library.settings.model_copy(update={"workers": 0})))
        workers = stack.enter_context(Server(library.settings, command="worker"))
        faults = [
            ("worker", partial(kill_a_worker, workers)),
            ("web", partial(restart, web)),
            ("Redis", partial(restart, redis)),
            ("PostgreSQL", partial(restart, postgres)),
            ("full disk", partial(fill_disk, library.folder)),
        ]
        return import_under_faults(library, web.url, library.folder.parent, faults * 8, images=IMAGES)


def measure(data: Path) -> list[Table]:
    with ThreadPoolExecutor() as pool:  # both mostly wait
        started = {"SQLite": pool.submit(on_one_machine), "PostgreSQL and Redis": pool.submit(with_services)}
    outcomes = {name: run.result() for name, run in started.items()}
    runs = outcomes.values()
    rows = [
        [
            "faults",
            *(", ".join(f"{name} {count}" for name, count in Counter(run.faults).items()) for run in runs),
        ],
        ["uploads acknowledged", *(len(run.uploads) for run in runs)],
        ["readings acknowledged", *(len(run.readings) for run in runs)],
        *([harm, *(run.harm[harm] for run in runs)] for harm in outcomes["SQLite"].harm),
    ]
    return [Table(f"{sum(len(run.faults) for run in runs)} faults", ["", *outcomes], rows)]
