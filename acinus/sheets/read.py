"""The one reader of CSV, TSV, xlsx and pasted text. Every cell comes back as text, so `007` stays `007`."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from acinus.sheets import delimited, limits
from acinus.sheets.problems import Problem, SheetError

Source = Path | bytes | str  # a file, its content, or pasted text

_ZIP = b"PK\x03\x04"
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_INVISIBLE = re.compile("[\x01-\x08\x0b\x0c\x0e-\x1f\x7f\u200b\ufeff\ufffe\uffff]")


@dataclass(frozen=True)
class Row:
    number: int  # as the spreadsheet shows it, from 1
    cells: tuple[str, ...]  # every row of a sheet has as many, with "" for an empty one


def read_rows(source: Source, *, keep_empty: bool = False) -> list[Row]:
    """The rows of the first worksheet that has any. `keep_empty` keeps the empty rows between them."""
    return read_worksheets(source, keep_empty=keep_empty)[0]


def read_worksheets(source: Source, *, keep_empty: bool = False) -> list[list[Row]]:
    """The rows of every worksheet that has any; text has one. An empty sheet is refused."""
    found = [rows for cells in _cells(source) if (rows := _tidy(cells, keep_empty))]
    if not found:
        raise SheetError("This sheet is empty.")
    return found


def clean(text: str) -> str:
    """Text without what nobody can see: outer spaces, control characters, and two spellings of one accent."""
    if text.isascii() and text.isprintable():
        return text.strip()
    text = _INVISIBLE.sub("", text).replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")
    return unicodedata.normalize("NFC", text).strip()


def _cells(source: Source) -> Iterable[Iterable[list[str]]]:
    if isinstance(source, Path):
        try:
            with source.open("rb") as file:
                source = file.read(limits.MAX_BYTES + 1)
        except OSError as error:
            raise SheetError(f"The sheet cannot be read: {error.strerror}.") from error
    if len(source) > limits.MAX_BYTES:
        raise SheetError(f"This sheet is over {limits.MAX_BYTES >> 20} MB. Split it into smaller ones.")
    if isinstance(source, str):
        return [delimited.split(source.removeprefix("\ufeff"))]
    if not source:
        return []
    if source.startswith(_OLD_EXCEL):
        raise SheetError(
            "This is an old .xls workbook, or one with a password. Save it as plain xlsx or CSV."
        )
    if source.startswith(_ZIP):
        from acinus.sheets.workbook import worksheets

        return worksheets(source)
    from bs4.dammit import UnicodeDammit

    return [delimited.split(UnicodeDammit(source, user_encodings=["utf-8", "cp1252"]).unicode_markup or "")]


def _tidy(sheet: Iterable[list[str]], keep_empty: bool) -> list[Row]:
    filled: dict[int, list[str]] = {}
    width = 0
    for number, raw in enumerate(sheet, start=1):
        if number > 2**20 + 1:
            raise SheetError(f"This sheet has over {limits.MAX_ROWS:,} rows.")
        cells = [clean(cell) if cell else "" for cell in raw]
        while cells and not cells[-1]:
            cells.pop()
        if not cells:
            continue
        width = max(width, len(cells))
        if width > limits.MAX_COLUMNS:
            raise SheetError([Problem(f"there are over {limits.MAX_COLUMNS:,} columns.", number)])
        if number > limits.MAX_ROWS or number * width > limits.MAX_CELLS:
            raise SheetError(f"This sheet has over {limits.MAX_ROWS:,} rows or {limits.MAX_CELLS:,} cells.")
        filled[number] = cells
    numbers = range(min(filled), max(filled) + 1) if keep_empty and filled else filled
    return [Row(number, (*filled.get(number, ()), *[""] * width)[:width]) for number in numbers]
