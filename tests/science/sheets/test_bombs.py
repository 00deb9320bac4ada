"""Small sheets that would take all memory to read."""

import io
import random
import subprocess
import sys
import zipfile

from acinus.sheets import limits
from acinus.sheets.write import to_bytes

UNDER_A_MEMORY_CAP = """
import pathlib, resource, sys
import acinus.sheets.workbook
from acinus.sheets.problems import SheetError
from acinus.sheets.read import read_rows
resource.setrlimit(resource.RLIMIT_DATA, (10**9, 10**9))
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
for path in sys.argv[1:]:
    try:
        print(read_rows(pathlib.Path(path)))
    except SheetError as error:
        print(error, type(error.__cause__).__name__)
"""


def workbook(old, new, *, prologue=b"", ballast_bytes=0):
    """A sound workbook with one change to its worksheet. Ballast makes it look less tightly packed."""
    file, sound = io.BytesIO(), io.BytesIO(to_bytes(["case"], [[1]], kind="xlsx"))
    with (
        zipfile.ZipFile(sound) as good,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=4) as bad,
    ):
        for name in good.namelist():
            xml = good.read(name)
            bad.writestr(name, prologue + xml.replace(old, new, 1) if name.endswith("sheet1.xml") else xml)
        bad.writestr("ballast", random.Random(0).randbytes(ballast_bytes))
    return file.getvalue()


def test_bombs_are_refused_under_a_memory_cap(tmp_path):
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    doctype = f'<!DOCTYPE w [<!ENTITY e0 "1">{entities}]>'.encode()
    long_row = b"<c/>" * 6_000_000 + b"</row>"
    bombs = {
        "over 200 MB": workbook(b"</row>", bytes(limits.MAX_UNPACKED_BYTES)),
        "times its size": workbook(b"</row>", long_row),
        "too large to read": workbook(b"</row>", long_row, ballast_bytes=200_000),
        "damaged": workbook(b">1<", b">&e9;<", prologue=doctype),
        "5,000,000 cells": workbook(b"</row>", b"</row>" + b'<row><c r="XFD1"/></row>' * 400),
        "1,000 columns": b"case" + b"," * (limits.MAX_BYTES - 4),
        "200,000 rows": b"case\n" + b"\n" * 2_000_000,
    }
    for cause, content in bombs.items():
        (tmp_path / cause).write_bytes(content)
    command = [sys.executable, "-c", UNDER_A_MEMORY_CAP, *bombs]
    environment = {"OMP_NUM_THREADS": "1"}
    result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, check=True)
    for cause, refusal in zip(bombs, result.stdout.decode().splitlines(), strict=True):
        assert cause in refusal
        assert "MemoryError" not in refusal
