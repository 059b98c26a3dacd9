"""How far a workbook's cells reach.

fastexcel makes room for every cell up to the farthest, and aborts the process if it cannot. One
stray entry in a far corner is enough, so the reach is checked first.
"""

import io
import re
import zipfile
import zlib
from contextlib import suppress
from typing import IO

from fitline.errors import FitlineError
from fitline.limits import SHEET_CELLS

_DECLARED = re.compile(rb'dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d{1,10})"')
_FILLED = re.compile(rb'[<:]c r="([A-Z]{1,3})(\d{1,10})"[^>/]*>')


def check_extent(workbook: bytes, name: str) -> None:
    # What is damaged, or in the older format with its small sheets, is for fastexcel to judge.
    damage = zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError, UnicodeError
    with suppress(*damage), zipfile.ZipFile(io.BytesIO(workbook)) as parts:
        for part in parts.namelist():
            if not re.fullmatch(r"xl/worksheets/[^/]+\.xml", part):
                continue
            with parts.open(part) as sheet:
                column, row = _reach(sheet)
            if _number(column) * row > SHEET_CELLS:
                raise FitlineError(
                    f"A sheet of {name} reaches column {column.decode()} and row {row:,}, and "
                    f"the limit is {SHEET_CELLS:,} cells. Clear any stray cells far from the "
                    "table, or save it as CSV."
                )


def _reach(sheet: IO[bytes]) -> tuple[bytes, int]:
    text = sheet.read(1 << 12)
    declared = _DECLARED.search(text)
    if not declared:  # as from programs that export a plain table
        return b"A", 0
    if _number(declared[1]) * int(declared[2]) <= SHEET_CELLS:
        return declared[1], int(declared[2])
    # The declared range also covers cells that are merely formatted.
    columns, last_row = {b"A"}, 0
    while True:
        if cells := _FILLED.findall(text):
            columns.update(column for column, _ in cells)
            last_row = int(cells[-1][1])
        if not (more := sheet.read(1 << 20)):
            return max(columns, key=_number), last_row
        text = text[-200:] + more


def _number(column: bytes) -> int:
    return sum((letter - ord("@")) * 26**place for place, letter in enumerate(reversed(column)))
