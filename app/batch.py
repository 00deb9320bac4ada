"""Running a command over many images, where one bad image doesn't stop the rest."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

import typer

from acinus.cores import usable_cores
from acinus.errors import AcinusError
from app.console import complain, tracked

T = TypeVar("T")
MOST_AT_ONCE = 4  # each image in hand takes memory, and inference uses the other cores


@dataclass(frozen=True)
class Outcome(Generic[T]):
    image: str  # as typed
    result: T | None = None
    failure: str | None = None


def each_image(images: Sequence[str], work: Callable[[Path], T], *, description: str) -> list[Outcome[T]]:
    """Apply `work`, which must be thread-safe, to a few images at a time. Outcomes keep the images' order."""

    def attempt(image: str) -> Outcome[T]:
        try:
            return Outcome(image, work(Path(image)))
        except (AcinusError, OSError) as error:
            return Outcome(image, failure=str(error))
        except Exception as error:
            return Outcome(image, failure=f"A fault in Acinus ({type(error).__name__}: {error}).")

    outcomes = []
    with ThreadPoolExecutor(min(usable_cores(), MOST_AT_ONCE)) as pool:
        for outcome in tracked(pool.map(attempt, images), total=len(images), description=description):
            if outcome.failure:
                complain(f"{outcome.image}: {outcome.failure}")
            outcomes.append(outcome)
    return outcomes


def exit_if_any_failed(outcomes: Sequence[Outcome[T]]) -> None:
    if any(outcome.failure for outcome in outcomes):
        raise typer.Exit(1)
