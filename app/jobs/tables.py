from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import Index
from sqlalchemy.orm import Mapped, mapped_column

from app.db import Base, Created, Id


class Queue(StrEnum):
    INTERACTIVE = "interactive"  # somebody is waiting for it
    BATCH = "batch"


class JobState(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


OPEN = (JobState.QUEUED, JobState.RUNNING)


class Job(Base):
    __tablename__ = "jobs"
    __table_args__ = (Index(None, "state", "queue", "id"), Index(None, "key", "state"))

    id: Mapped[Id]
    kind: Mapped[str]
    arguments: Mapped[dict[str, Any]]
    key: Mapped[str]  # equal for jobs of the same kind and arguments
    subject: Mapped[str] = mapped_column(index=True)
    batch: Mapped[str | None] = mapped_column(index=True)
    queue: Mapped[Queue]
    state: Mapped[JobState] = mapped_column(default=JobState.QUEUED)
    attempts: Mapped[int] = mapped_column(default=0)
    worker: Mapped[str | None]
    lease: Mapped[str | None]  # only the run that holds it may store a result
    due_at: Mapped[Created]  # when a queued job may start, or a running one's lease ends
    progress: Mapped[float | None]
    message: Mapped[str] = mapped_column(default="")  # what it is doing, its outcome, or why it failed
    created_at: Mapped[Created]
    ended_at: Mapped[datetime | None]

    @property
    def is_open(self) -> bool:
        return self.state in OPEN


class Worker(Base):
    """A worker process, as last heard from."""

    __tablename__ = "workers"

    name: Mapped[str] = mapped_column(primary_key=True)
    queue: Mapped[Queue]
    seen_at: Mapped[Created]
