"""What commands show beside their results. It all goes to standard error."""

import sys
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from rich.progress import Progress

T = TypeVar("T")


def complain(message: str) -> None:
    print(message, file=sys.stderr)


def tracked(items: Iterable[T], *, description: str, total: int | None = None) -> Iterator[T]:
    """Go through `items` with a progress bar, where there is a terminal to show it."""
    if not sys.stderr.isatty():
        yield from items
        return
    with progress_bar() as bar:
        yield from bar.track(items, total=total, description=description)


def progress_bar() -> "Progress":
    from rich.console import Console
    from rich.progress import Progress

    return Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty())
