"""TMA maps, as a grid that looks like the array or as a list of positions, from any sheet."""

import re
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import product

from acinus.errors import AcinusError
from acinus.sheets.cells import fold, parse_whole, quoted
from acinus.sheets.problems import Problem, SheetError, column_letter
from acinus.sheets.read import Row, Source, read_rows
from acinus.sheets.table import TITLE_ROWS, Column, Record, read_table
from acinus.tma.entries import Entry, parse_control, parse_entry, parse_tissue
from acinus.tma.grid import MAX_LINES, line_number, position_name

PATIENT = Column(
    "patient", ("patient id", "case", "case id", "unique id", "id", "donor", "sample", "sample id")
)
PLACE_COLUMNS = (
    Column("row"),
    Column("column", ("col",)),
    Column("position", ("core", "tma core", "core name", "name", "spot")),
    Column("image", ("file", "file name", "image name")),
)
COLUMNS = (*PLACE_COLUMNS, PATIENT, Column("tissue", ("tissue call", "tissue type")), Column("control"))

Place = tuple[int, int]  # row and column, from 1


class Headings(StrEnum):
    """Which edges of a grid name its rows and columns."""

    AUTO = "auto"
    NONE = "none"
    TOP = "top"
    LEFT = "left"
    BOTH = "both"


@dataclass(frozen=True)
class TmaMap:
    """Entries by place or, for a list of loose spots, by the name of the image."""

    rows: int = 0
    columns: int = 0
    entries: dict[Place, Entry] = field(default_factory=dict)
    by_image: dict[str, Entry] = field(default_factory=dict)
    notes: tuple[str, ...] = ()  # how the sheet was understood


def read_map(source: Source, *, headings: Headings = Headings.AUTO) -> TmaMap:
    """CSV, TSV, xlsx, QuPath's .qpmap (a bare grid) or pasted text.

    Headings are told from the sheet alone. Were the slide's size allowed a say, a map that is one row short
    would fit by taking its headings for patients.
    """
    rows = read_rows(source, keep_empty=True)
    result = _from_list(source) if any(map(_heads_a_list, rows[:TITLE_ROWS])) else _from_grid(rows, headings)
    if not result.entries and not result.by_image:
        raise SheetError("This map names no patient and no control.")
    if max(result.rows, result.columns) > MAX_LINES:
        raise SheetError(
            f"This map has over {MAX_LINES} rows or columns. A list needs the headings row, column and "
            f"patient."
        )
    return result


def parse_position(text: str) -> Place:
    """`C-4`, `C4` or `3-4`: the row, then the column."""
    parts = re.fullmatch(r"([A-Za-z]{1,2})[-_ ,]*([0-9]{1,3})|([0-9]{1,3})[-_ ,]+([0-9]{1,3})", text)
    if not parts:
        raise AcinusError(f"{quoted(text)} is no position. Write the row and then the column, as in C-4.")
    return _parse_line(parts[1] or parts[3]), _parse_line(parts[2] or parts[4])


def _parse_line(text: str) -> int:
    number = line_number(text)
    if number is None:
        number = parse_whole(text)
    if not 1 <= number <= MAX_LINES:
        raise AcinusError(f"{quoted(text)} is no row or column. They count from 1 or A, up to {MAX_LINES}.")
    return number


def _heads_a_list(row: Row) -> bool:
    words = set(map(fold, row.cells))
    return sum(bool(words & set(map(fold, (column.name, *column.aliases)))) for column in COLUMNS[:-1]) >= 2


def _from_list(source: Source) -> TmaMap:
    table = read_table(source, COLUMNS)
    has = table.positions.keys()
    if "patient" not in has or not (has >= {"row", "column"} or has & {"position", "image"}):
        raise SheetError("A list needs the column patient, and row and column, or position, or image.")
    seen: dict[Place | str, int] = {}
    entries, by_image = {}, {}
    has_signs = any(record.text("control") == "+" for record in table.records)
    for record in table.records:
        if has_signs and record.text("control") in ("-", "−", "–"):
            record.complain(
                "control", "a dash may be a negative control or none. Write negative, or nothing."
            )
        key, entry = _key(record), _entry(record)
        if key is None:
            continue
        if seen.setdefault(key, record.row) != record.row:
            name = quoted(key) if isinstance(key, str) else position_name(*key)
            record.complain(None, f"{name} is already in row {seen[key]}.")
        elif entry and isinstance(key, str):
            by_image[key] = entry
        elif entry and isinstance(key, tuple):
            entries[key] = entry
    table.raise_problems()
    places = [key for key in seen if isinstance(key, tuple)] or [(0, 0)]
    rows, columns = map(max, zip(*places, strict=True))
    return TmaMap(rows, columns, entries, by_image, ("Read as a list, one core a row.",))


def _key(record: Record) -> Place | str | None:
    has = record.table.positions.keys()
    needed = ["row", "column"] if has >= {"row", "column"} else ["position" if "position" in has else "image"]
    for name in needed:
        if not record.text(name):
            record.complain(name, "this cell must be filled in.")
    if needed == ["image"]:
        return record.text("image") or None
    if needed == ["position"]:
        return record.parse("position", parse_position)
    row, column = (record.parse(name, _parse_line) for name in needed)
    return (row, column) if row and column else None


def _entry(record: Record) -> Entry | None:
    named = record.parse("patient", parse_entry) or Entry()
    tissue = record.parse("tissue", parse_tissue) or named.tissue
    if control := record.parse("control", parse_control) or named.control:
        return Entry(control=control)
    return Entry(named.patient, tissue=tissue) if named.patient else None


def _from_grid(rows: list[Row], headings: Headings) -> TmaMap:
    notes = ["Read as a grid."]
    while len(rows) > 1 and _is_title(rows):
        notes += [f"Row {rows[0].number} was taken for a title."] * any(rows[0].cells)
        rows = rows[1:]
    used = [at for at in range(len(rows[0].cells)) if any(row.cells[at] for row in rows)]
    cells = [row.cells[used[0] : used[-1] + 1] for row in rows]
    if headings is Headings.AUTO:
        top, left = _find_headings(cells)
    else:
        top, left = headings in (Headings.TOP, Headings.BOTH), headings in (Headings.LEFT, Headings.BOTH)
    notes += ["The top row names the columns."] * top + ["The first column names the rows."] * left
    # Where the lines have headings, an empty one without is only spacing.
    lines = [row for row in rows[top:] if any(row.cells) or not left]
    across = [at for at in range(used[0] + left, used[-1] + 1) if at in used or not top]
    entries, problems = {}, []
    for (i, row), (j, at) in product(enumerate(lines, 1), enumerate(across, 1)):
        try:
            if entry := parse_entry(row.cells[at]):
                entries[i, j] = entry
        except AcinusError as error:
            problems.append(Problem(str(error), row.number, column_letter(at)))
    if problems:
        raise SheetError(problems)
    return TmaMap(len(lines), len(across), entries, notes=tuple(notes))


def _is_title(rows: list[Row]) -> bool:
    """Whether the first row is empty, or one phrase that is neither a control nor like the ids below."""
    texts = {cell for cell in rows[0].cells if cell}
    if len(texts) != 1:
        return not texts
    (text,) = texts
    below = [cell for row in rows[1:] for cell in row.cells if cell]
    is_phrase = " " in text and sum(" " in cell for cell in below) < len(below) / 2
    names_control = len(text) < 30 and (parse_entry(text) or Entry()).control
    return len(rows[0].cells) > 1 and ((is_phrase and not names_control) or _counts(rows[1].cells[1:]))


def _find_headings(cells: list[tuple[str, ...]]) -> tuple[bool, bool]:
    first_row, first_column = cells[0], tuple(line[0] for line in cells)
    if _counts(first_row[1:]) and _counts(first_column[1:]):
        return True, True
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


def _counts(cells: tuple[str, ...]) -> bool:
    """Whether the filled cells run 1, 2, 3 or A, B, C, up or down, perhaps after `Row` or `Col`."""
    numbers = [line_number(re.sub(r"(?i)^(row|column|col)\W*|[.,]0+$", "", cell)) for cell in cells if cell]
    ascending = list(range(1, len(numbers) + 1))
    return len(numbers) > 1 and numbers in (ascending, ascending[::-1])
