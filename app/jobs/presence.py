"""Which workers are alive."""

from datetime import datetime, timedelta

from sqlalchemy import delete, select

from app.db import Session, now
from app.jobs.running import worker_name
from app.jobs.tables import Queue, Worker
from app.library import Library

INTERVAL_SECONDS = 10


def _silent_since() -> datetime:
    return now() - timedelta(seconds=3 * INTERVAL_SECONDS)


def announce(library: Library, queue: Queue) -> None:
    with library.write() as db:
        db.execute(delete(Worker).where(Worker.seen_at < _silent_since()))
        db.merge(Worker(name=worker_name(), queue=queue, seen_at=now()))


def withdraw(library: Library, name: str) -> None:
    with library.write() as db:
        db.execute(delete(Worker).filter_by(name=name))


def alive(db: Session) -> list[Worker]:
    return list(db.scalars(select(Worker).where(Worker.seen_at >= _silent_since()).order_by(Worker.name)))


def machine_of(name: str) -> str:
    return name.rpartition(":")[0]


def any_on_this_machine(db: Session) -> bool:
    return machine_of(worker_name()) in {machine_of(worker.name) for worker in alive(db)}
