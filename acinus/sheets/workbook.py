"""Cells from an xlsx workbook, as the person who saved it saw them."""

import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from typing import Any

import openpyxl
from openpyxl.utils.cell import range_boundaries

from acinus.sheets import limits
from acinus.sheets.problems import SheetError

UNCALCULATED = "#UNCALCULATED!"
_MERGED = re.compile(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
_FORMULA = re.compile(rb"</(?:\w+:)?f>")
_RECORD = re.compile(rb"<(?:\w+:)?(?:row|si|r)[ >/]")  # a row, a shared string, or a pivot table's record
_MOST_TAGS_AT_ONCE = 1_000_000
_NOT_A_WORKBOOK = "This file is damaged, or is not an xlsx workbook. Save it again as xlsx or CSV."


def worksheets(data: bytes) -> list[list[list[str]]]:
    """The rows of each visible worksheet, empty rows included."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive, warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # about styles and extensions that hold no cell
            _refuse_bombs(archive, len(data))
            return list(_worksheets(data, archive))
    except SheetError:
        raise
    except Exception as error:  # openpyxl lets through whatever its zip and XML parsers raise
        raise SheetError(_NOT_A_WORKBOOK) from error


def _refuse_bombs(archive: zipfile.ZipFile, packed_bytes: int) -> None:
    unpacked_bytes = sum(member.file_size for member in archive.infolist())
    if unpacked_bytes > limits.MAX_UNPACKED_BYTES:
        raise SheetError(f"This workbook unpacks to over {limits.MAX_UNPACKED_BYTES >> 20} MB.")
    if unpacked_bytes > limits.MAX_PACKING_RATIO * packed_bytes:
        raise SheetError(f"This workbook unpacks to over {limits.MAX_PACKING_RATIO} times its size.")
    # openpyxl reads records one at a time, but holds the whole of each, and of everything else, in memory.
    for member in archive.infolist():
        with archive.open(member) as stream:
            tags = 0
            while block := stream.read(2**18):
                tags = 0 if _RECORD.search(block) else tags + block.count(b"<")
                if tags > _MOST_TAGS_AT_ONCE:
                    raise SheetError("This workbook has a part that is too large to read. Save it as CSV.")


def _worksheets(data: bytes, archive: zipfile.ZipFile) -> Iterator[list[list[str]]]:
    book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
    if len(book.worksheets) > limits.MAX_WORKSHEETS:
        raise SheetError(f"This workbook has over {limits.MAX_WORKSHEETS} worksheets.")
    cells = 0
    for sheet in book.worksheets:
        if sheet.sheet_state != "visible":
            continue
        xml = archive.read(sheet._worksheet_path)  # read-only worksheets do not tell what is merged
        formulas = _formula_cells(data, sheet.title) if _FORMULA.search(xml) else set()
        rows: list[list[str]] = []
        for row in _rows(sheet):
            cells += len(row)
            if cells > limits.MAX_CELLS:
                raise SheetError(f"This workbook has over {limits.MAX_CELLS:,} cells.")
            if len(rows) > limits.MAX_ROWS and any(cell.value is not None for cell in row):
                raise SheetError(f"This sheet has over {limits.MAX_ROWS:,} rows.")
            rows.append([_shown(cell, (len(rows), at) in formulas) for at, cell in enumerate(row)])
        _fill_merged(rows, [found.decode() for found in _MERGED.findall(xml)])
        yield rows


def _rows(sheet: Any) -> Iterator[tuple[Any, ...]]:
    sheet.reset_dimensions()  # some programs write a wrong size, which would cut the sheet short
    for number, row in enumerate(sheet.iter_rows()):
        if number > 2**20:
            raise SheetError(_NOT_A_WORKBOOK)
        yield row


def _formula_cells(data: bytes, title: str) -> set[tuple[int, int]]:
    sheet = openpyxl.load_workbook(io.BytesIO(data), read_only=True)[title]
    rows = enumerate(_rows(sheet))
    return {(y, x) for y, row in rows for x, cell in enumerate(row) if cell.data_type == "f"}


def _shown(cell: Any, is_formula: bool) -> str:
    value = cell.value
    if value is None:
        return UNCALCULATED if is_formula and cell.data_type == "n" else ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if not isinstance(value, int | float):
        return str(value)
    style = cell.number_format or ""
    if style.endswith("%") and not style.endswith("\\%"):
        return f"{value * 100:.15g}%"
    if value != int(value):
        return f"{value:.15g}"
    return str(int(value)).zfill(len(style) if set(style) == {"0"} else 0)


def _fill_merged(rows: list[list[str]], ranges: list[str]) -> None:
    """Repeat a merged cell's value in all the cells that it covers, unless it is a title across the sheet."""
    budget = limits.MAX_CELLS
    for left, top, right, bottom in map(range_boundaries, ranges):
        covered = rows[top - 1 : bottom]
        budget -= len(covered) * right
        if budget < 0:
            raise SheetError(f"This workbook has over {limits.MAX_CELLS:,} cells.")
        if not covered or len(covered[0]) < left or (right > left and sum(map(bool, covered[0])) < 2):
            continue
        value = covered[0][left - 1]
        for row in covered:
            row += [""] * (right - len(row))
            row[left - 1 : right] = [value] * (right - left + 1)
