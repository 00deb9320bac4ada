"""Twenty users in a large library.

`acinus serve` runs on PostgreSQL and Redis, with a trained matching model. The references are generated rows,
with morphology features and no images; each user also has a case of generated tissue to view and score. A
user waits one to three seconds, then lists, searches, filters, opens a case with its matches and tiles, or
scores it. The run lasts one minute with 1,000 cases and five with 100,000, on loopback, with the clients on
the same cores. Each kind of page has been asked for once beforehand. "Within 3×" is the share of requests in
the large library that took at most three times that page's 95th percentile in the small one.
"""

import random
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

import httpx2
import numpy as np
from sqlalchemy import true

from app.jobs.running import run_next
from app.learning.requests import training_requested
from app.library import Library
from app.settings import Settings
from benchmarks.report import Table
from tests.support.browser import api_client
from tests.support.cases import add_case
from tests.support.matching import add_references
from tests.support.server import Server
from tests.support.services import Postgres, Redis

USERS = 20
RUNS = {1_000: 60, 100_000: 300}  # seconds, by the number of cases
Request = tuple[str, str, dict[str, str] | None]  # the kind of page, its address, and a form to post


def visits(rng: random.Random, own_case: int, cases: int) -> list[list[Request]]:
    case, other = f"/cases/{own_case}", USERS + rng.randint(1, cases)
    tiles: list[Request] = [
        ("tile", f"/api/v1/slides/{own_case}/tiles/{zoom}/0/0.jpg", None) for zoom in (0, 1)
    ]
    return [
        [("case list", f"/cases?page={rng.randint(1, 5)}", None)],
        [("search by id", f"/cases?q=C{other}", None)],
        [("filter", f"/cases?gleason={rng.randint(6, 10)}&age_min={rng.randint(50, 75)}", None)],
        [("case", case, None), ("matches", f"{case}/matches", None), *tiles],
        [("scoring form", f"{case}/score", None), ("save scores", f"{case}/readings", {"gleason": "3+4"})],
    ]


def browse(
    server: Server, library: Library, cases: int, seconds: float
) -> tuple[dict[str, list[float]], int]:
    times, errors = defaultdict(list), []

    def ask(client: httpx2.Client, kind: str, address: str, form: dict[str, str] | None) -> None:
        started = time.perf_counter()
        try:
            if client.request("POST" if form else "GET", address, data=form).is_error:
                errors.append(address)
        except httpx2.TransportError:
            errors.append(address)
        times[kind].append(1000 * (time.perf_counter() - started))

    def use(number: int, client: httpx2.Client, until: float) -> None:
        rng = random.Random(number)
        while time.sleep(rng.uniform(1, 3)) or time.monotonic() < until:
            for request in rng.choice(visits(rng, number, cases)):
                ask(client, *request)

    with ExitStack() as stack, ThreadPoolExecutor(USERS) as pool:
        clients = [
            stack.enter_context(api_client(server.url, library, username=f"user{n}")) for n in range(USERS)
        ]
        for visit in visits(random.Random(0), 1, cases):
            for request in visit:
                ask(clients[0], *request)
        times.clear()
        list(pool.map(use, range(1, USERS + 1), clients, [time.monotonic() + seconds] * USERS))
    return times, len(errors)


def grow(library: Library, count: int) -> None:
    for start in range(0, count, 10_000):
        add_references(library, min(10_000, count - start), seed=count + start)
    with library.write() as db:
        db.connection().exec_driver_sql("ANALYZE")  # as autovacuum would have, had they come one by one
        training_requested.send(db, "retrieval")
    while run_next(library, [true()]):
        pass


def measure(data: Path) -> list[Table]:
    with tempfile.TemporaryDirectory() as folder, Postgres() as postgres, Redis() as redis:
        urls = {"database_url": postgres.url(postgres.new_database()), "broker_url": redis.url}
        settings = Settings(data=Path(folder, "library"), encoder="none", workers=1, **urls)
        with closing(Library.open(settings, create=True)) as library:
            for number in range(USERS):
                add_case(library, Path(folder), f"Own {number}", seed=number, size_um=300)
            while run_next(library, [true()]):
                pass
            runs, present = [], 0
            for cases, seconds in RUNS.items():
                grow(library, cases - present)
                present = cases
                with Server(settings) as server:
                    runs.append(browse(server, library, cases, seconds))
    (small, small_errors), (large, large_errors) = runs
    within = {kind: np.array(large[kind]) <= 3 * np.percentile(small[kind], 95) for kind in sorted(small)}
    rows = [
        [
            kind,
            *(np.percentile(run[kind], q) for run in (small, large) for q in (50, 95)),
            f"{held.mean():.1%}",
        ]
        for kind, held in within.items()
    ]
    columns = ["Page", "1,000: median ms", "95th", "100,000: median ms", "95th", "Within 3×"]
    everything = np.concatenate(list(within.values()))
    totals = [[len(everything), large_errors + small_errors, f"{everything.mean():.1%}"]]
    return [
        Table("In all", ["Requests at 100,000", "Errors", "Within 3×"], totals),
        Table("By page", columns, rows),
    ]
