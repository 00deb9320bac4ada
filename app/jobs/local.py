"""Running a command's jobs in the command's own process, beside any server's workers."""

import secrets
import time
from concurrent.futures import ThreadPoolExecutor, wait
from threading import Event

from sqlalchemy import select

from acinus.cores import usable_cores
from app.console import progress_bar
from app.jobs import leases
from app.jobs.running import run_next
from app.jobs.service import tally
from app.jobs.tables import Job
from app.library import Library


def new_batch() -> str:
    """A name for `db.batch`. Jobs queued with it set, and the jobs that they queue, belong to the batch."""
    return secrets.token_hex(8)


def run_batch(library: Library, batch: str, *, description: str) -> list[Job]:
    """Run a batch on all cores, with a progress bar. Returns its jobs once every one has ended."""
    ours, stop = Job.batch == batch, Event()

    def work() -> None:
        while not stop.is_set():
            if not run_next(library, [ours]):
                with library.read() as db:
                    if not tally(db, ours).open:
                        return
                leases.recover(library)
                time.sleep(0.05)

    with progress_bar() as bar, ThreadPoolExecutor(usable_cores()) as pool:
        task = bar.add_task(description, total=None)
        threads = [pool.submit(work) for _ in range(usable_cores())]
        try:
            while wait(threads, timeout=0.25).not_done:
                with library.read() as db:
                    count = tally(db, ours)
                bar.update(task, completed=count.ended, total=count.total if count.total > 1 else None)
        finally:
            stop.set()
    for thread in threads:
        thread.result()
    with library.read() as db:
        return list(db.scalars(select(Job).where(ours).order_by(Job.id)))
