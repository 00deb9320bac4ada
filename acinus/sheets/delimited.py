"""Cells from CSV, TSV and pasted text."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import groupby

from acinus.sheets import limits
from acinus.sheets.formulas import restore
from acinus.sheets.problems import Problem, SheetError

SEPARATORS = "\t;,|"  # in order of preference: a comma may be a decimal mark
_SAMPLE_CHARACTERS = 50_000
_MOST_SEPARATORS = 20_000  # in a line: Excel may pad one to all its 16,384 columns
_DECLARED = re.compile(r'"?sep=(.)"?(?=[\r\n])', re.IGNORECASE)
_QUOTED = re.compile(r'(?<![^\t;,| \r\n])"(?:[^"]|"")*+"')
_FENCE = re.compile(r"\A```\w*(?=[\r\n])|(?<=[\r\n])```\s*\Z")


def split(text: str) -> Iterator[list[str]]:
    """The cells of each row, empty rows included."""
    if "\0" in text:
        raise SheetError("This file is not a sheet of text: it holds NUL bytes. Save it as CSV or xlsx.")
    text = _FENCE.sub("", text)
    if (declared := _DECLARED.match(text)) and declared[1] in SEPARATORS:
        separator, text = declared[1], text[declared.end() :]
    else:
        separator = _separator(text)
    reader = csv.reader(_lines(text, separator), delimiter=separator, skipinitialspace=True, strict=True)
    done = 0
    try:
        for cells in reader:
            yield [restore(cell) for cell in cells] if any(cells) else []
            done += 1
    except csv.Error as error:
        message = f'a quotation mark (") is out of place or never closed ({error}).'
        raise SheetError([Problem(message, done + 1)]) from error


def _lines(text: str, separator: str) -> Iterator[str]:
    for line in io.StringIO(text, newline=""):
        if line.count(separator) > _MOST_SEPARATORS:
            raise SheetError(f"This sheet has over {limits.MAX_COLUMNS:,} columns.")
        yield line


def _separator(text: str) -> str:
    """The separator that cuts the longest run of rows into equally many cells."""
    sample = _QUOTED.sub("_", text[:_SAMPLE_CHARACTERS])
    lines = [line for line in re.split("[\r\n]", sample) if line.strip(SEPARATORS + " ")]

    def longest_run(separator: str) -> int:
        runs = groupby(line.count(separator) for line in lines)
        return max((len(list(run)) for count, run in runs if count), default=0)

    return max(SEPARATORS, key=longest_run)
