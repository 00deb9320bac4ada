"""Keeping worker processes alive."""

import logging
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sqlalchemy.exc import DBAPIError

from acinus.cores import usable_cores
from app.jobs import leases, presence
from app.jobs.running import worker_name
from app.jobs.tables import Job, Queue
from app.library import Library

MOST_BY_DEFAULT = 8  # each may need 2 GB
log = logging.getLogger(__name__)


@contextmanager
def supervised_workers(library: Library) -> Iterator[None]:
    """Run a batch worker a core, and one that is kept free for interactive jobs."""
    # Leaving through the `finally` below hands the workers' jobs back.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    count = library.settings.workers
    if count is None:
        count = min(usable_cores(), MOST_BY_DEFAULT)
    queues = [Queue.INTERACTIVE, *[Queue.BATCH] * count] if count else []
    stop = threading.Event()
    threads = [
        threading.Thread(target=_keep_alive, args=[library, queue, stop], daemon=True) for queue in queues
    ]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        for thread in threads:
            thread.join(timeout=3)


def _keep_alive(library: Library, queue: Queue, stop: threading.Event) -> None:
    environment = library.settings.environment()
    if queue is Queue.BATCH:
        environment["OMP_NUM_THREADS"] = "1"
    # -P keeps the current folder, where a user may have an app.py, off the import path.
    command = [sys.executable, "-P", "-m", "worker", queue.value]
    while not stop.is_set():
        with subprocess.Popen(
            command, env=environment, stdin=subprocess.PIPE, start_new_session=True
        ) as process:
            while process.poll() is None and not stop.wait(0.2):
                pass
            process.kill()  # jobs are safe to cut off at any point
        crashed = not stop.is_set()
        if crashed:
            log.warning("A worker ended with status %d. Starting another.", process.returncode)
        with suppress(DBAPIError):  # then the lease runs out by itself
            leases.recover(library, Job.worker == worker_name(process.pid), blame=crashed)
            presence.withdraw(library, worker_name(process.pid))
        stop.wait(1)
