"""Keeps text in a CSV file from running as a formula, in a way that the reader undoes."""

import re

# Where the list separator is a semicolon or a tab, Excel starts a new cell there even inside quotes.
_CELL_START = r"(^|[;\t\r\n])"
_FORMULA = r"(?=['\" ]*[=+@\-＝＋＠－])"
_LIVE = re.compile(_CELL_START + _FORMULA)
_DEFUSED = re.compile(_CELL_START + "'" + _FORMULA)
_NEGATIVE_NUMBER = re.compile(r"-\d+(\.\d+)?")


def defuse(text: str) -> str:
    return text if _NEGATIVE_NUMBER.fullmatch(text) else _LIVE.sub(r"\1'", text)


def restore(text: str) -> str:
    return _DEFUSED.sub(r"\1", text) if "'" in text else text
