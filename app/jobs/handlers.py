"""Which function runs each kind of job. Features declare theirs in `tasks.py`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from app.features import parts

Run = TypeVar("Run", bound=Callable[..., None])


@dataclass(frozen=True)
class Handler:
    run: Callable[..., None]
    on_failure: Callable[..., None] | None


_handlers: dict[str, Handler] = {}


def handler(kind: str, *, on_failure: Callable[..., None] | None = None) -> Callable[[Run], Run]:
    """Declare `run(job: Running, **arguments)`, which must be safe to start twice.

    `on_failure(db, reason, **arguments)` runs in the transaction that ends the job as failed or cancelled.
    """

    def register(run: Run) -> Run:
        _handlers[kind] = Handler(run, on_failure)
        return run

    return register


def handler_of(kind: str) -> Handler:
    parts("tasks")
    return _handlers[kind]
