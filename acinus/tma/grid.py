"""The positions of an array, and their names."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from string import ascii_uppercase

from acinus.errors import AcinusError
from acinus.sheets.problems import column_letter
from acinus.slides.field import Box

MAX_LINES = 100  # rows, or columns
MAX_POSITIONS = 2500

Place = tuple[int, int]  # row and column, from 1


@dataclass(frozen=True)
class Position:
    """A place in the grid. Rows and columns count from 1 at the top left; the rest is in slide pixels."""

    row: int
    column: int
    x: float
    y: float
    radius: float
    missing: bool = False

    def scaled(self, zoom: float) -> "Position":
        return replace(self, x=self.x * zoom, y=self.y * zoom, radius=self.radius * zoom)

    @property
    def box(self) -> Box:
        """The square round the core, which may reach beyond the slide."""
        side = int(2 * self.radius) + 2
        return Box(int(self.x - self.radius), int(self.y - self.radius), side, side)


def check_grid(grid: Sequence[Position]) -> None:
    """Refuse a grid that is no rectangle, or has two circles, and so two patients, on one core."""
    places = {(position.row, position.column) for position in grid}
    rows, columns = map(max, zip(*places, strict=True))
    if not len(grid) == len(places) == rows * columns:
        raise AcinusError(f"A grid of {rows} rows and {columns} columns needs each of its positions once.")
    by_x = sorted((position for position in grid if not position.missing), key=lambda position: position.x)
    for i, first in enumerate(by_x):
        for second in by_x[i + 1 :]:
            if second.x - first.x > first.radius:
                break
            if math.hypot(first.x - second.x, first.y - second.y) < 0.5 * min(first.radius, second.radius):
                names = " and ".join(position_name(each.row, each.column) for each in (first, second))
                raise AcinusError(f"{names} lie on the same core. Move one, or mark it missing.")


def row_name(row: int) -> str:
    return column_letter(row - 1)


def position_name(row: int, column: int) -> str:
    """A-1 is at the top left, as in QuPath."""
    return f"{row_name(row)}-{column}"


def line_number(text: str) -> int | None:
    """The row or column that `C` or `3` stands for."""
    if re.fullmatch(r"[0-9]{1,4}", text):
        return int(text)
    if re.fullmatch(r"[A-Za-z]{1,2}", text):
        return sum((ascii_uppercase.index(letter) + 1) * 26**i for i, letter in enumerate(text.upper()[::-1]))
    return None
