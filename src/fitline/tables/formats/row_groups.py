"""The height of a Parquet file's row groups, which polars does not tell.

The footer is a Thrift structure in the compact encoding. It is walked as far as the first group.
"""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

_ROW_GROUPS, _ROWS = 4, 3  # a field of the footer, and one of each group
_TRUE, _FALSE, _BYTE, _INTEGERS, _DOUBLE, _BINARY, _LIST, _STRUCT = 1, 2, 3, (4, 5, 6), 7, 8, 9, 12


def group_height(path: Path) -> int:
    """Of the first group, or 0 if the footer is unfamiliar. Only speed rests on it."""
    try:
        with path.open("rb") as footer:
            footer.seek(-8, os.SEEK_END)
            footer.seek(-8 - int.from_bytes(footer.read(4), "little"), os.SEEK_END)
            _find(footer, _ROW_GROUPS)
            _list_header(footer)
            _find(footer, _ROWS)
            return _varint(footer) >> 1
    except (OSError, LookupError, ValueError, RecursionError):
        return 0


def _find(footer: BinaryIO, wanted: int) -> None:
    for number, kind in _fields(footer):
        if number == wanted:
            return
        _skip(footer, kind)
    raise KeyError(wanted)


def _fields(footer: BinaryIO) -> Iterator[tuple[int, int]]:
    number = 0
    while header := footer.read(1)[0]:
        number = number + (header >> 4) if header >> 4 else _varint(footer) >> 1
        yield number, header & 15


def _skip(footer: BinaryIO, kind: int) -> None:
    if kind in _INTEGERS:
        _varint(footer)
    elif kind in (_BYTE, _DOUBLE, _BINARY):
        footer.seek({_BYTE: 1, _DOUBLE: 8}.get(kind) or _varint(footer), os.SEEK_CUR)
    elif kind == _STRUCT:
        for _, inner in _fields(footer):
            _skip(footer, inner)
    elif kind == _LIST:
        length, inner = _list_header(footer)
        if inner in (_TRUE, _FALSE, _BYTE, _DOUBLE):
            raise KeyError(inner)  # no such list comes before the first group's height
        for _ in range(length):
            _skip(footer, inner)
    elif kind not in (_TRUE, _FALSE):
        raise KeyError(kind)


def _list_header(footer: BinaryIO) -> tuple[int, int]:
    header = footer.read(1)[0]
    return header >> 4 if header >> 4 < 15 else _varint(footer), header & 15


def _varint(footer: BinaryIO) -> int:
    value = shift = 0
    while (byte := footer.read(1)[0]) > 127:
        value, shift = value | (byte & 127) << shift, shift + 7
    return value | byte << shift
