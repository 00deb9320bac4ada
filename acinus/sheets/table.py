"""A sheet with a row of headings: finds that row, names the columns, and gathers every problem by place."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from acinus.errors import AcinusError
from acinus.sheets.cells import fold, is_unknown, parse_number, quoted
from acinus.sheets.problems import Problem, SheetError, column_letter
from acinus.sheets.read import Row, Source, read_worksheets

T = TypeVar("T")
TITLE_ROWS = 50
_BRACKETED_UNIT = re.compile(r"\s*[(\[]([^()\[\]]*)[)\]]$")
_SPREADSHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])")
_DECIMAL_COMMA = re.compile(r"\d,(\d{1,2}|\d{4,})(?![\d,.])|(?<!\d)0,\d")


@dataclass(frozen=True)
class Column:
    """A column that the caller knows, whatever its heading's letter case, spaces and punctuation."""

    name: str
    aliases: tuple[str, ...] = ()
    required: bool = False
    units: tuple[str, ...] = ()  # may follow a number, or the heading in brackets


@dataclass
class Table:
    header_row: int
    headings: tuple[str, ...]  # as typed
    columns: dict[str, Column]
    positions: dict[str, int]  # of the known columns that the sheet has, by `Column.name`
    records: list["Record"] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    decimal_marks: dict[str, str] = field(default_factory=dict)

    @property
    def recognised(self) -> dict[str, str | None]:
        """Each heading, and the known column that it was taken for."""
        names = {position: name for name, position in self.positions.items()}
        return {heading: names.get(at) for at, heading in enumerate(self.headings) if heading}

    def raise_problems(self) -> None:
        if self.problems:
            raise SheetError(self.problems)


@dataclass(frozen=True)
class Record:
    """One row below the headings. A bad cell reads as None, and adds to the table's problems."""

    table: Table = field(repr=False)
    row: int
    cells: tuple[str, ...]

    def text(self, name: str) -> str:
        """The cell, or "" where it is empty or the sheet lacks the column."""
        position = self.table.positions.get(name)
        return "" if position is None else self.cells[position]

    def parse(self, name: str, parser: Callable[[str], T]) -> T | None:
        """`parser(cell)`, or None for an empty cell. The parser raises `AcinusError` to refuse."""
        if not (text := self.text(name)):
            return None
        try:
            return parser(text)
        except AcinusError as error:
            self.complain(name, str(error))
            return None

    def number(self, name: str, *, low: float, high: float) -> float | None:
        """The cell's number, or None where it is empty or says that the value is unknown."""
        if is_unknown(self.text(name)):
            return None
        units, mark = self.table.columns[name].units, self.table.decimal_marks[name]
        return self.parse(
            name, lambda text: parse_number(text, low=low, high=high, units=units, decimal_mark=mark)
        )

    def others(self) -> dict[str, str]:
        """The filled cells of the columns that the caller does not know, by heading."""
        known = self.table.positions.values()
        cells = enumerate(zip(self.table.headings, self.cells, strict=True))
        return {heading: cell for at, (heading, cell) in cells if heading and cell and at not in known}

    def complain(self, name: str | None, message: str) -> None:
        position = self.table.positions.get(name or "")
        heading = name if position is None else self.table.headings[position]
        self.table.problems.append(Problem(message, self.row, heading))


def read_table(source: Source, columns: Sequence[Column]) -> Table:
    """The rows under the headings that best fit `columns`, below any title rows and on any worksheet.

    Raises `SheetError` where there is no such table. Problems in single cells are left in `Table.problems`:
    parse every record, then call `raise_problems`.
    """
    spellings = _spellings(columns)
    candidates = [_best_header(rows, spellings) for rows in read_worksheets(source)]
    filled = [(fit, rows) for fit, rows in candidates if fit[0] and fit[1] and len(rows) > 1]
    fit, rows = max(filled or candidates, key=lambda candidate: candidate[0])
    table = _table(rows[0], spellings, columns)
    if not fit[1]:
        names = ", ".join(column.name for column in columns if column.required) or columns[0].name
        raise SheetError(f"No row of headings was found. The sheet needs these columns: {names}.")
    # Where no column is required, one heading on another worksheet may be chance.
    least = 1 if any(column.required for column in columns) else min(2, fit[1])
    if sum(known >= least for (_, known), _ in filled) > 1:
        raise SheetError("Several worksheets have these columns. Save the one that you mean on its own.")
    table.raise_problems()
    for row in rows[1:]:
        if row.cells != table.headings:  # headings repeat where two sheets were pasted together
            table.records.append(_record(table, row))
    if not table.records:
        raise SheetError(f"There are no rows below the headings in row {table.header_row}.")
    for name, at in table.positions.items():
        commas = any(_DECIMAL_COMMA.search(record.cells[at]) for record in table.records)
        table.decimal_marks[name] = "," if commas else "."
    return table


def column_for(heading: str, columns: Sequence[Column]) -> Column | None:
    """The column that `read_table` would take `heading` for."""
    return _match(heading, _spellings(columns))


def _spellings(columns: Sequence[Column]) -> dict[str, Column]:
    return {fold(word): column for column in columns for word in (column.name, *column.aliases)}


def _match(heading: str, spellings: dict[str, Column]) -> Column | None:
    if column := spellings.get(fold(heading)):
        return column
    if (unit := _BRACKETED_UNIT.search(heading)) and (column := spellings.get(fold(heading[: unit.start()]))):
        return column if fold(unit[1]) in map(fold, column.units) else None
    return None


def _best_header(rows: list[Row], spellings: dict[str, Column]) -> tuple[tuple[bool, int], list[Row]]:
    """How well the likeliest row of headings fits, and the rows from it down."""
    required = {column for column in spellings.values() if column.required}
    fits = []
    for row in rows[:TITLE_ROWS]:
        found = {column for cell in row.cells if (column := _match(cell[:200], spellings))}
        fits.append((required <= found, len(found)))
    return max(fits), rows[fits.index(max(fits)) :]


def _table(header: Row, spellings: dict[str, Column], columns: Sequence[Column]) -> Table:
    table = Table(header.number, header.cells, {column.name: column for column in columns}, {})
    seen: dict[str, int] = {}
    for at, heading in enumerate(header.cells):
        column = _match(heading[:200], spellings)
        first = seen.setdefault(column.name if column else heading.casefold(), at)
        if heading and first != at:
            message = f"{quoted(heading)} repeats {quoted(header.cells[first])}. Rename or remove one."
            table.problems.append(Problem(message, header.number, column_letter(at)))
        elif column:
            table.positions[column.name] = at
    for column in columns:
        if column.required and column.name not in table.positions:
            table.problems.append(Problem(f"the column {quoted(column.name)} is missing.", header.number))
    return table


def _record(table: Table, row: Row) -> Record:
    cells = list(row.cells)
    for at, (heading, cell) in enumerate(zip(table.headings, row.cells, strict=True)):
        if cell and not heading:
            message = f"{quoted(cell)} has no heading. Add one, or look for a stray separator in this row."
            table.problems.append(Problem(message, row.number, column_letter(at)))
        elif cell.startswith("#") and _SPREADSHEET_ERROR.fullmatch(cell):
            table.problems.append(Problem(f"{cell} is a formula without a result.", row.number, heading))
            cells[at] = ""
    record = Record(table, row.number, tuple(cells))
    for name, at in table.positions.items():
        if table.columns[name].required and not row.cells[at]:
            record.complain(name, "this cell must be filled in.")
    return record
