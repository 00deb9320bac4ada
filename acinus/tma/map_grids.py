"""Where in a sheet a map that looks like its array lies, among titles, headings and notes."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import product, takewhile

from acinus.sheets.problems import SheetError, column_letter
from acinus.sheets.read import Row
from acinus.sheets.table import TITLE_ROWS
from acinus.tma.entries import Entry, parse_entry
from acinus.tma.grid import Place, line_number

_LETTERS_LIKE_DIGITS = (9, 15)  # I and O, which many laboratories leave out


class Headings(StrEnum):
    """Which edges of a grid name its rows and columns."""

    AUTO = "auto"
    NONE = "none"
    TOP = "top"
    LEFT = "left"
    BOTH = "both"


@dataclass(frozen=True)
class Block:
    """The cells of a sheet that stand for the array's positions."""

    rows: list[Row]
    columns: list[int]
    top: Row | None = None  # the headings, where they count along both edges
    left: int = 0

    def __str__(self) -> str:
        first, last = (f"{column_letter(self.columns[end])}{self.rows[end].number}" for end in (0, -1))
        return f"{first} to {last}"

    def name_of(self, row: Row, column: int) -> Place | None:
        """The position that the headings give a cell. Its letter comes first, whichever edge has letters."""
        if self.top is None:
            return None
        down, across = _bare(row.cells[self.left]), _bare(self.top.cells[column])
        first, second = map(
            line_number, (across, down) if down.isdigit() > across.isdigit() else (down, across)
        )
        return (first, second) if first and second else None


def find_block(rows: list[Row], headings: Headings) -> Block:
    if headings in (Headings.AUTO, Headings.BOTH) and (framed := next(_framed(rows), None)):
        return framed
    while len(rows) > 1 and (_is_remark(rows[0], rows[1:]) or _is_above_headings(rows)):
        rows = rows[1:]
    while len(rows) > 1 and _is_remark(rows[-1], rows[:-1]):
        rows = rows[:-1]
    used = [at for at in range(len(rows[0].cells)) if any(row.cells[at] for row in rows)]
    if headings is Headings.AUTO:
        top, left = _find_headings([row.cells[used[0] : used[-1] + 1] for row in rows])
    else:
        top, left = headings in (Headings.TOP, Headings.BOTH), headings in (Headings.LEFT, Headings.BOTH)
    # Where the lines have headings, an empty one without is only spacing.
    return Block(
        [row for row in rows[top:] if any(row.cells) or not left],
        [at for at in range(used[0] + left, used[-1] + 1) if at in used or not top],
    )


def _framed(rows: list[Row]) -> Iterator[Block]:
    """Blocks with headings above and to the left. These bound the map, whatever else the sheet holds."""
    for start, top in enumerate(rows[:TITLE_ROWS]):
        filled = [at for at, cell in enumerate(top.cells) if cell]
        # The corner may have a word, and so may a last column of notes.
        for last, corner in product((None, -1), (0, 1)):
            across = filled[corner:last]
            if not _counts([top.cells[at] for at in across]):
                continue
            below = rows[start + 1 :]
            for left in reversed(range(across[0])):
                if headed := _headed(below, left):
                    lines = [row for row in below if row.number <= headed[-1].number and any(row.cells)]
                    span = range(left + 1, across[-1] + 1)
                    columns = [at for at in span if any(row.cells[at] for row in (top, *lines))]
                    yield Block(lines, columns, top, left)


def _headed(rows: list[Row], at: int) -> list[Row]:
    """The rows that a column counts, down to any footnote in it."""
    labelled = (row for row in rows if row.cells[at])
    headed = list(takewhile(lambda row: line_number(_bare(row.cells[at])), labelled))
    return headed if _counts([row.cells[at] for row in headed]) else []


def _is_remark(row: Row, others: list[Row]) -> bool:
    """Whether a row is empty, or one phrase that is neither a control nor like the other rows' ids."""
    texts = {cell for cell in row.cells if cell}
    if len(texts) != 1:
        return not texts
    (text,) = texts
    ids = [cell for other in others for cell in other.cells if cell]
    if len(row.cells) == 1 or " " not in text or sum(" " in cell for cell in ids) >= len(ids) / 2:
        return False
    entry = (parse_entry(text) if len(text) < 30 else None) or Entry()
    return not (entry.control or entry.tissue)


def _is_above_headings(rows: list[Row]) -> bool:
    return len(set(rows[0].cells) - {""}) == 1 and _counts(rows[1].cells)


def _find_headings(cells: list[tuple[str, ...]]) -> tuple[bool, bool]:
    first_row, first_column = cells[0], tuple(line[0] for line in cells)
    body = [cell for line in cells[1:] for cell in line[1:] if cell]
    return _is_heading(first_row, body, "top row"), _is_heading(first_column, body, "first column")


def _is_heading(line: tuple[str, ...], body: list[str], where: str) -> bool:
    if not _counts(line):
        return False
    numbers = [int(cell) for cell in body if re.fullmatch(r"[0-9]{1,9}", cell)]
    if not line[0].isdigit() or len(numbers) < len(body) / 2:
        return True
    if set(numbers) & set(range(len(line) + 1, len(line) + 4)):
        return False  # the patients are numbered, and the count goes on
    raise SheetError(
        f"The {where} counts from 1, so it may be headings or patients. Say which under “Headings”."
    )


def _bare(heading: str) -> str:
    return re.sub(r"(?i)^(row|column|col)\W*|[.,]0+$", "", heading)


def _counts(cells: Sequence[str]) -> bool:
    """Whether the filled cells run 1, 2, 3 or A, B, C, up or down, perhaps after `Row` or `Col`."""
    texts = [_bare(cell) for cell in cells if cell]
    numbers = [line_number(text) for text in texts]
    skipped = set(_LETTERS_LIKE_DIGITS).difference(numbers) if all(map(str.isalpha, texts)) else set()
    ascending = [number for number in range(1, len(texts) + 3) if number not in skipped][: len(texts)]
    return len(numbers) > 1 and numbers in (ascending, ascending[::-1])
