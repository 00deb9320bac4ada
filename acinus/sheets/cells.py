"""Values from cells as people type them. A cell that could mean two things is refused, with both named."""

import math
import re
import unicodedata

from acinus.errors import AcinusError

_NOT_KNOWN = {"", "na", "nan", "null", "unknown", "notknown", "notavailable", "notapplicable"}
_YES = {"1", "yes", "y", "true", "present", "x", "+", "✓", "✔"}
_NO = {"0", "no", "n", "false", "absent"}
_PLAIN = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d{1,3})?", re.IGNORECASE | re.ASCII)
_GROUPED = re.compile(
    r"[+-]?[1-9]\d{0,2}(?P<mark>[ ',.])\d{3}((?P=mark)\d{3})*(?P<rest>(?!(?P=mark))[.,]\d+)?"
)


def fold(text: str) -> str:
    """Only the letters and digits, in one case and without accents: for comparing headings and keywords."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold()))


def quoted(text: str) -> str:
    """A cell's text for a message."""
    return f"“{text}”" if len(text) <= 40 else f"“{text[:40]}…”"


def is_unknown(text: str) -> bool:
    """Whether the cell only says that there is no value: blank, a dash, `N/A`, `unknown`."""
    return fold(text) in _NOT_KNOWN and not re.search("[+✓✔]", text)


def parse_flag(text: str) -> bool:
    word = re.sub(r"[.,]0*$", "", text).casefold()
    if word not in _YES | _NO:
        raise AcinusError(f"{quoted(text)} is neither yes nor no.")
    return word in _YES


def parse_number(
    text: str,
    *,
    low: float = -math.inf,
    high: float = math.inf,
    units: tuple[str, ...] = (),
    decimal_mark: str = ".",
) -> float:
    """A number from `low` to `high`, with a decimal point or comma, and perhaps one of `units` after it.

    `1,234` could be either of two numbers, and is refused unless only one of them is in range.
    `decimal_mark` is the mark that the rest of the column uses: with a comma, `1.234` is the doubtful one.
    """
    typed = unicodedata.normalize("NFKC", text).replace("−", "-").strip()
    for unit in (unicodedata.normalize("NFKC", unit) for unit in units):
        if typed.lower().endswith(unit.lower()):
            typed = typed[: -len(unit)].strip()
            break
    readings = _readings(typed, decimal_mark)
    if not readings:
        raise AcinusError(f"{quoted(text)} is not a number.")
    possible = [value for value in readings if low <= value <= high]
    if not possible:
        raise AcinusError(f"{quoted(text)} is not between {low:g} and {high:g}.")
    if len(possible) > 1:
        small, large = possible
        raise AcinusError(f"{quoted(text)} could be {small:g} or {large:g}. Write {small:.4f} or {large:g}.")
    return possible[0]


def parse_whole(
    text: str, *, low: float = -math.inf, high: float = math.inf, units: tuple[str, ...] = ()
) -> int:
    value = parse_number(text, low=low, high=high, units=units)
    if not value.is_integer():
        raise AcinusError(f"{quoted(text)} is not a whole number.")
    return int(value)


def _readings(typed: str, decimal_mark: str) -> list[float]:
    readings = [float(typed.replace(",", "."))] if _PLAIN.fullmatch(typed) else []
    if (grouped := _GROUPED.fullmatch(typed)) and not (readings and grouped["mark"] == decimal_mark):
        readings.append(float(typed.replace(grouped["mark"], "").replace(",", ".")))
    return [value for value in readings if math.isfinite(value)]
