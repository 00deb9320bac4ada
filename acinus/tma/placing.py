"""Laying a map on a slide's grid. A shift gives scores to the wrong patients, so the sizes must agree."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from acinus.errors import AcinusError
from acinus.tma.entries import Entry
from acinus.tma.grid import Place, Position, row_name
from acinus.tma.maps import TmaMap

CLEARLY_BETTER = 3  # cores


class MapMismatch(AcinusError):
    pass


@dataclass(frozen=True)
class Orientation:
    """The map is first mirrored left to right, if at all, and then turned clockwise."""

    mirrored: bool = False
    quarter_turns: int = 0

    def __str__(self) -> str:
        if self == Orientation(mirrored=True, quarter_turns=2):
            return "flipped top to bottom"
        turn = f"rotated by {90 * self.quarter_turns}°" if self.quarter_turns else ""
        return " and ".join(filter(None, ["flipped left to right" * self.mirrored, turn])) or "as it is"


ORIENTATIONS = [Orientation(mirrored, turns) for mirrored in (False, True) for turns in range(4)]


def turned(tma_map: TmaMap, orientation: Orientation) -> TmaMap:
    rows, columns, entries = tma_map.rows, tma_map.columns, tma_map.entries
    if orientation.mirrored:
        entries = {(row, columns + 1 - column): entry for (row, column), entry in entries.items()}
    for _ in range(orientation.quarter_turns):
        entries = {(column, rows + 1 - row): entry for (row, column), entry in entries.items()}
        rows, columns = columns, rows
    return TmaMap(rows, columns, entries)


def place(tma_map: TmaMap, grid: Sequence[Position], orientation: Orientation) -> dict[Place, Entry]:
    """The entry of each position of the slide; `MapMismatch` where the sizes differ."""
    shape = (max(core.row for core in grid), max(core.column for core in grid))
    laid = turned(tma_map, orientation)
    candidates = [laid, _without_blank_edges(laid)]
    # Where the slide has an empty line, the map's blank one may be that. A list's gaps are rows left out.
    if tma_map.is_drawn and not _lines_with(0, grid, shape):
        candidates.append(_without_blank_lines(laid))
    for candidate in candidates:
        if (candidate.rows, candidate.columns) == shape:
            return candidate.entries
    raise MapMismatch(
        f"The map has {laid.rows} rows and {laid.columns} columns, but the slide's grid has "
        f"{shape[0]} rows and {shape[1]} columns. {_advice(laid, grid, shape)}"
    )


def unnamed(entries: dict[Place, Entry], grid: Sequence[Position]) -> list[Position]:
    """Cores with tissue where the map has a blank: the sign of a map that lies the wrong way round."""
    return [core for core in grid if not core.missing and (core.row, core.column) not in entries]


def better_orientation(tma_map: TmaMap, grid: Sequence[Position], chosen: Orientation) -> Orientation | None:
    """Another way to lay the map, where its size fits and its blanks match the gaps clearly better."""
    misfits = {}
    for orientation in ORIENTATIONS:
        try:
            misfits[orientation] = len(unnamed(place(tma_map, grid, orientation), grid))
        except MapMismatch:
            continue
    best = min(misfits, key=misfits.__getitem__, default=None)
    if best is None or chosen not in misfits:
        return best
    is_clear = misfits[chosen] - misfits[best] >= CLEARLY_BETTER or misfits[best] == 0 < misfits[chosen]
    return best if is_clear else None


def _without_blank_edges(laid: TmaMap) -> TmaMap:
    rows, columns = zip(*laid.entries, strict=True)
    top, left = min(rows) - 1, min(columns) - 1
    entries = {(row - top, column - left): entry for (row, column), entry in laid.entries.items()}
    return TmaMap(max(rows) - top, max(columns) - left, entries)


def _without_blank_lines(laid: TmaMap) -> TmaMap:
    """A map spaces its sub-blocks by a blank line where the slide has only an aisle."""
    rows, columns = (sorted(set(used)) for used in zip(*laid.entries, strict=True))
    entries = {(rows.index(r) + 1, columns.index(c) + 1): entry for (r, c), entry in laid.entries.items()}
    return TmaMap(len(rows), len(columns), entries)


def _lines_with(count: int, grid: Sequence[Position], shape: Place) -> list[str]:
    """The names of the rows and columns that have this many cores."""
    rows = Counter(core.row for core in grid if not core.missing)
    columns = Counter(core.column for core in grid if not core.missing)
    names = [f"row {row_name(row)}" for row in range(1, shape[0] + 1) if rows[row] == count]
    return names + [f"column {column}" for column in range(1, shape[1] + 1) if columns[column] == count]


def _advice(laid: TmaMap, grid: Sequence[Position], shape: Place) -> str:
    if (laid.columns, laid.rows) == shape:
        return "Rotate the map."
    if shape[0] > laid.rows or shape[1] > laid.columns:
        if empty := ", ".join(_lines_with(0, grid, shape)):
            return f"The grid has no tissue in {empty}. If the map leaves that out, so must the grid."
        if min(shape) > 2 and (lone := ", ".join(_lines_with(1, grid, shape))):
            return f"One core lies alone in {lone}. If it is dust or adrift, remove that line from the grid."
    return "Mend the map, or add or remove rows and columns in the grid."
