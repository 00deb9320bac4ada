"""How a feature tells those built on it that something happened, without importing them."""

from collections.abc import Callable
from typing import Generic, ParamSpec, TypeVar

from app.features import parts

P = ParamSpec("P")
R = TypeVar("R")


class Signal(Generic[P, R]):
    """Receivers connect in their feature's `hooks.py`, and run inside the sender's transaction."""

    def __init__(self) -> None:
        self._receivers: list[Callable[P, R]] = []

    def connect(self, receiver: Callable[P, R]) -> Callable[P, R]:
        self._receivers.append(receiver)
        return receiver

    def send(self, *args: P.args, **kwargs: P.kwargs) -> list[R]:
        parts("hooks")
        return [receiver(*args, **kwargs) for receiver in self._receivers]
