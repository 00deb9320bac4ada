"""Running claimed jobs, so that each stores its result at most once."""

import errno
import logging
import os
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sqlalchemy import ColumnElement, select
from sqlalchemy.exc import DBAPIError, IntegrityError, OperationalError
from sqlalchemy.orm.exc import StaleDataError

from acinus.errors import AcinusError
from app.db import Session
from app.jobs import leases
from app.jobs.handlers import handler_of
from app.jobs.service import end
from app.jobs.tables import Job, JobState
from app.library import Library

MAX_SECONDS = 2 * 3600  # a stalled job's heartbeat ends here, and another worker takes it
log = logging.getLogger(__name__)


class LeaseLost(Exception):
    """The job was cancelled, or given to another worker."""


class Running:
    """What a handler is given. It computes outside any transaction, then stores inside `finish`."""

    def __init__(self, library: Library, job: Job) -> None:
        self.library = library
        self.id = job.id
        self.queue = job.queue
        self.finished = False
        self._lease = job.lease
        self._reported_at = 0.0

    @contextmanager
    def held(self) -> Iterator[tuple[Session, Job]]:
        with self.library.write() as db:
            job = db.scalar(select(Job).where(Job.id == self.id, Job.lease == self._lease).with_for_update())
            if job is None:
                raise LeaseLost
            db.batch = job.batch
            yield db, job

    @contextmanager
    def finish(self, message: str = "") -> Iterator[Session]:
        """The one transaction that stores the result and ends the job."""
        with self.held() as (db, job):
            yield db
            end(db, job, JobState.DONE, message)
        self.finished = True

    def report(self, progress: float, message: str = "") -> None:
        """Show progress from 0 to 1. Call it as often as is handy, but outside any writing transaction."""
        if time.monotonic() - self._reported_at > 0.5:
            with self.held() as (_, job):
                job.progress, job.message = float(progress), message
            self._reported_at = time.monotonic()

    def keep_lease(self, done: threading.Event) -> None:
        deadline = time.monotonic() + MAX_SECONDS
        while not done.wait(self.library.settings.lease_seconds / 5) and time.monotonic() < deadline:
            with suppress(LeaseLost, DBAPIError), self.held() as (_, job):
                job.due_at = leases.lease_end(self.library)


def worker_name(pid: int | None = None) -> str:
    return f"{socket.gethostname()}:{pid or os.getpid()}"


def run_next(library: Library, conditions: list[ColumnElement[bool]]) -> bool:
    """Claim and run one job; false if none is due."""
    job = leases.claim(library, worker_name(), conditions)
    if job is None:
        return False
    running, done = Running(library, job), threading.Event()
    threading.Thread(target=running.keep_lease, args=[done], daemon=True).start()
    try:
        with suppress(LeaseLost):
            _run(running, job)
    finally:
        done.set()
    return True


def _run(running: Running, claimed: Job) -> None:
    try:
        handler_of(claimed.kind).run(running, **claimed.arguments)
        if not running.finished:
            with running.finish():
                pass
    except LeaseLost:
        raise
    except Exception as error:
        if not isinstance(error, AcinusError):
            log.exception("Job %d (%s) failed", claimed.id, claimed.kind)
        with running.held() as (db, job):
            if reason := _passing_cause(error):
                leases.put_back(db, job, reason, wait_seconds=2**job.attempts)
            elif isinstance(error, AcinusError):
                end(db, job, JobState.FAILED, str(error))
            else:
                end(
                    db,
                    job,
                    JobState.FAILED,
                    f"A fault in Acinus ({type(error).__name__}). The log has the details.",
                )


def _passing_cause(error: Exception) -> str | None:
    """Why a later try may succeed, if it may."""
    match error:
        case OSError(errno=errno.ENOSPC | errno.EDQUOT):
            return "The disk is full."
        case OSError():
            return "A file could not be read or written."
        case OperationalError():
            return "The database could not be reached or written."
        case IntegrityError() | StaleDataError():
            return "Somebody changed the same record at the same moment."
        case MemoryError():
            return "Memory ran out."
    return None
