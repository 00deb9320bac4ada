"""The one writer of CSV and xlsx. No cell runs as a formula, and the reader gets back what was written."""

import csv
import io
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from acinus.errors import AcinusError
from acinus.sheets.formulas import defuse
from acinus.sheets.read import clean

Cell = str | int | float | bool | None
Rows = Iterable[Sequence[Cell]]

MEDIA_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}


def to_bytes(headings: Sequence[str], rows: Rows, *, kind: str) -> bytes:
    """A download of the `kind` csv or xlsx. The CSV has the byte-order mark that tells Excel its encoding."""
    return _xlsx(headings, rows) if kind == "xlsx" else _csv(headings, rows).encode("utf-8-sig")


def write_sheet(path: Path, headings: Sequence[str], rows: Rows) -> None:
    """Replace `path` with plain UTF-8 CSV, or with a workbook if its name ends in .xlsx."""
    is_workbook = path.suffix.lower() == ".xlsx"
    data = _xlsx(headings, rows) if is_workbook else _csv(headings, rows).encode(errors="surrogateescape")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    except OSError as error:
        raise AcinusError(f"{path} cannot be written: {error.strerror}.") from error


def to_pasted(rows: Rows) -> str:
    """The text that a spreadsheet would put on the clipboard: for a text box, never for a file."""
    text = io.StringIO()
    csv.writer(text, dialect="excel-tab").writerows(rows)
    return text.getvalue()


def _plain(headings: Sequence[str], rows: Rows) -> Iterator[list[Cell]]:
    """Flags as 0 or 1, and an empty cell for what is not a finite number."""
    for row in itertools.chain([headings], rows):
        cells = (int(cell) if isinstance(cell, bool) else cell for cell in row)
        yield [None if isinstance(cell, float) and not math.isfinite(cell) else cell for cell in cells]


def _csv(headings: Sequence[str], rows: Rows) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    for row in _plain(headings, rows):
        writer.writerow(defuse(cell) if isinstance(cell, str) else cell for cell in row)
    return text.getvalue()


def _xlsx(headings: Sequence[str], rows: Rows) -> bytes:
    import openpyxl
    from openpyxl.cell import WriteOnlyCell

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    sheet.freeze_panes = "A2"

    def text_cell(text: str) -> object:
        cell = WriteOnlyCell(sheet, clean(text.replace("\0", "")))
        cell.data_type = "s"  # openpyxl takes text that starts with = for a formula
        cell.number_format = "@"  # and so would Excel, once the cell is edited
        return cell

    for row in _plain(headings, rows):
        sheet.append([text_cell(cell) if isinstance(cell, str) else cell for cell in row])
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()
