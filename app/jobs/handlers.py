"""Which function runs each kind of job. Features declare theirs in `tasks.py`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TypeVar

from app.features import parts

Run = TypeVar("Run", bound=Callable[..., None])


@dataclass(frozen=True)
class Handler:
    title: str
    run: Callable[..., None]
    on_failure: Callable[..., None] | None
    can_retry: bool  # not where `on_failure` discards the job's input


_handlers: dict[str, Handler] = {}


def handler(
    kind: str, title: str = "", *, on_failure: Callable[..., None] | None = None, can_retry: bool = True
) -> Callable[[Run], Run]:
    """Declare `run(job: Running, **arguments)`, which must be safe to start twice. Admins see the `title`.

    `on_failure(db, reason, **arguments)` runs in the transaction that ends the job as failed or cancelled.
    """

    def register(run: Run) -> Run:
        _handlers[kind] = Handler(title or kind, run, on_failure, can_retry)
        return run

    return register


def all_handlers() -> Mapping[str, Handler]:
    parts("tasks")
    return _handlers


def handler_of(kind: str) -> Handler:
    return all_handlers()[kind]
