"""The Celery worker. Its one task runs jobs until none is due; a sweeper wakes it when messages don't."""

import logging
import threading
import time
import warnings
from contextlib import suppress

from celery.exceptions import CPendingDeprecationWarning, SecurityWarning
from sqlalchemy.exc import DBAPIError

from app.features import parts
from app.jobs import broker, housekeeping, leases, presence
from app.jobs.running import run_next, worker_name
from app.jobs.tables import Queue
from app.library import Library

log = logging.getLogger(__name__)


def serve(library: Library, queue: Queue) -> None:
    parts("tasks")
    _speak_plainly()
    celery = broker.celery_app(library.settings)
    busy = threading.Lock()

    def work() -> None:
        with busy, suppress(DBAPIError):  # the sweeper reports it, and takes the job back later
            while run_next(library, leases.served_by(queue)):
                pass

    celery.task(name=broker.WORK_TASK)(work)
    threading.Thread(target=sweep, args=[library, queue, busy], daemon=True).start()
    # One job at a time in a process of its own: a crashing decoder takes only that job with it.
    celery.Worker(
        hostname=f"acinus@{worker_name()}",
        pool_cls="solo",
        concurrency=1,
        queues=[queue.value],
        quiet=True,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    ).start()


def _speak_plainly() -> None:
    # Celery objects to running as root because a pickled message could run code. Ours are empty, and JSON.
    warnings.simplefilter("ignore", SecurityWarning)
    warnings.simplefilter("ignore", CPendingDeprecationWarning)

    def reword(record: logging.LogRecord) -> bool:
        if "Cannot connect" in str(record.msg):
            record.msg, record.args = broker.UNREACHABLE, ()
        return True

    logging.getLogger("celery.worker.consumer.consumer").addFilter(reword)


def sweep(library: Library, queue: Queue, busy: threading.Lock) -> None:
    pause = 1.0 if library.settings.broker_url else 0.1
    next_round = 0.0
    next_tidying = time.monotonic() + 60  # not while the first jobs wait
    while True:
        try:
            if time.monotonic() > next_round:
                leases.recover(library)
                presence.announce(library, queue)
                next_round = time.monotonic() + min(
                    presence.INTERVAL_SECONDS, library.settings.lease_seconds / 2
                )
            if time.monotonic() > next_tidying:
                next_tidying = time.monotonic() + housekeeping.INTERVAL_SECONDS
                housekeeping.remove_expired(library)
            if not busy.locked() and leases.has_work(library, queue):
                broker.wake(library.settings, queue)
        except DBAPIError:
            log.warning("The database cannot be reached or written. Trying again.")
            time.sleep(1)
        except Exception:  # without its sweeper a worker would look alive and do nothing
            log.exception("The sweeper failed. Trying again.")
            time.sleep(5)
        time.sleep(pause)
