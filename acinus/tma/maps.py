"""TMA maps, as a grid that looks like the array or as a list of positions, from any sheet."""

import re
from dataclasses import dataclass, field
from itertools import product

from acinus.errors import AcinusError
from acinus.sheets.cells import fold, parse_whole, quoted
from acinus.sheets.problems import Problem, SheetError, column_letter
from acinus.sheets.read import Row, Source, read_rows
from acinus.sheets.table import TITLE_ROWS, Column, Record, read_table
from acinus.tma.entries import Entry, parse_control, parse_entry, parse_tissue
from acinus.tma.grid import MAX_LINES, Place, line_number, position_name
from acinus.tma.map_grids import Headings, find_block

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


@dataclass(frozen=True)
class TmaMap:
    """Entries by place or, for a list of loose spots, by the name of the image."""

    rows: int = 0
    columns: int = 0
    entries: dict[Place, Entry] = field(default_factory=dict)
    by_image: dict[str, Entry] = field(default_factory=dict)
    by_name: dict[Place, Entry] = field(default_factory=dict)  # by the positions that the sheet itself names
    note: str = ""  # how the sheet was understood

    @property
    def is_drawn(self) -> bool:
        """Whether only their places in the sheet say where the entries belong."""
        return not self.by_name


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
    return TmaMap(rows, columns, entries, by_image, entries, "Read as a list, one core a row.")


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
    block = find_block(rows, headings)
    entries, by_name, problems = {}, {}, []
    for (i, row), (j, at) in product(enumerate(block.rows, 1), enumerate(block.columns, 1)):
        try:
            if entry := parse_entry(row.cells[at]):
                entries[i, j] = entry
                if name := block.name_of(row, at):
                    by_name[name] = entry
        except AcinusError as error:
            problems.append(Problem(str(error), row.number, column_letter(at)))
    if problems:
        raise SheetError(problems)
    note = f"Read as a grid, from the sheet's cells {block}." if entries else ""
    return TmaMap(len(block.rows), len(block.columns), entries, by_name=by_name, note=note)
