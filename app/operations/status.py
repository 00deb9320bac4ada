"""The state of the installation."""

import shutil
from collections import Counter
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Select, func, select

from app.audit import trail
from app.db import Session, now
from app.jobs import broker, presence
from app.jobs.tables import Job, JobState, Queue
from app.storage.tables import StoredFile


@dataclass(frozen=True)
class Status:
    jobs: dict[JobState, int]
    longest_wait_seconds: float
    workers: dict[str, Queue]
    broker_reachable: bool
    backed_up_at: datetime | None
    stored_bytes: int
    free_bytes: int
    disk_bytes: int

    @property
    def machines(self) -> Counter[str]:
        """How many workers each has."""
        return Counter(map(presence.machine_of, self.workers))


def status(db: Session) -> Status:
    counts = dict(db.execute(select(Job.state, func.count()).group_by(Job.state)).all())
    oldest = db.scalar(select(func.min(Job.due_at)).where(Job.state == JobState.QUEUED))
    disk = shutil.disk_usage(db.library.folder)
    return Status(
        jobs=dict.fromkeys(JobState, 0) | counts,
        longest_wait_seconds=max(0, (now() - oldest).total_seconds()) if oldest else 0,
        workers={worker.name: worker.queue for worker in presence.alive(db)},
        broker_reachable=broker.is_reachable(db.library.settings),
        backed_up_at=trail.last_times(db, "backed up", ["library"]).get("library"),
        stored_bytes=int(db.scalar(select(func.sum(StoredFile.size))) or 0),
        free_bytes=disk.free,
        disk_bytes=disk.total,
    )


def jobs(state: JobState | None) -> Select[Job]:
    """Newest first."""
    query = select(Job).order_by(Job.id.desc())
    return query.filter_by(state=state) if state else query
