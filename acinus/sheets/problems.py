"""What is wrong with a sheet, and where."""

from collections.abc import Iterable
from dataclasses import dataclass

from acinus.errors import AcinusError

PROBLEMS_IN_A_MESSAGE = 20


@dataclass(frozen=True)
class Problem:
    message: str
    row: int | None = None  # as the spreadsheet numbers it, from 1
    column: str | None = None  # the heading as it was typed, or the column's letter

    def __str__(self) -> str:
        place = [f"row {self.row}"] if self.row else []
        place += [f"column {self.column}"] if self.column else []
        where = ", ".join(place)
        return f"{where[0].upper()}{where[1:]}: {self.message}" if where else self.message


class SheetError(AcinusError):
    """A sheet that cannot be used. `problems` lists everything that was found, in the order of the rows."""

    def __init__(self, problems: str | Iterable[Problem]) -> None:
        found = [Problem(problems)] if isinstance(problems, str) else problems
        self.problems = sorted(found, key=lambda problem: problem.row or 0)
        lines = [str(problem) for problem in self.problems[:PROBLEMS_IN_A_MESSAGE]]
        if more := len(self.problems) - len(lines):
            lines.append(f"And {more} more.")
        super().__init__("\n".join(lines))


def column_letter(index: int) -> str:
    """A spreadsheet's name for the column at `index`, from 0: A, B, ... Z, AA."""
    before, letter = divmod(index, 26)
    return (column_letter(before - 1) if before else "") + chr(ord("A") + letter)
