"""Predictions as CSV that is safe to open in a spreadsheet."""

import codecs
import io
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO, BinaryIO, NamedTuple

import polars as pl

from fitline.files import PathLike, replacing
from fitline.tables import Batch, Piece

_MEMORY_BYTES = 32_000_000

# A spreadsheet runs a cell that starts with one of these, unless it is just a signed quantity.
_FORMULA = r"^\s*[=+\-@\t\r]"
_QUANTITY = r"^\s*[+\-]?[\p{Sc}\s]*[\d.,'\s]*([eE][+\-]?\d+)?[%‰\p{Sc}\p{L}²³°\s]*$"
_SIGNED_WORD = r"^\s*[+\-]\s*\p{L}"
_STARTS = ["=", "+", "-", "@", "\t", "\r", " ", "\n"]


class Encoded(NamedTuple):
    header: bytes
    rows: bytes
    height: int


def as_text(cells: pl.Series) -> pl.Series:
    """Put an apostrophe before each cell that a spreadsheet would take for a formula."""
    if not cells.str.head(1).is_in(_STARTS).any():
        return cells
    # Most signed cells are plain numbers, and a cast clears them far faster than a pattern does.
    doubtful = cells.str.head(1).is_in(_STARTS) & cells.cast(pl.Float64, strict=False).is_null()
    places = doubtful.arg_true()
    odd = cells.gather(places)
    runs = odd.str.contains(_FORMULA) & (
        ~odd.str.contains(_QUANTITY) | odd.str.contains(_SIGNED_WORD)
    )
    return (
        cells.clone().scatter(places.filter(runs), "'" + odd.filter(runs)) if runs.any() else cells
    )


def encoded_rows(
    make: Callable[[Batch, Piece], pl.DataFrame], batch: Batch, piece: Piece
) -> Encoded:
    frame = make(batch, piece)
    columns = [_writable(column) for column in frame]
    names = as_text(pl.Series(frame.columns))
    header, rows = io.BytesIO(), io.BytesIO()
    pl.DataFrame([names.to_list()], orient="row").write_csv(header, include_header=False)
    pl.DataFrame(columns).write_csv(rows, include_header=False)
    return Encoded(header.getvalue(), rows.getvalue(), len(frame))


def write_csv(
    out: PathLike | BinaryIO, replay: Callable[[Callable[[Iterator[Encoded]], int]], int]
) -> int:
    """Write the pieces that `replay` hands to its argument, and return the number of rows."""
    if isinstance(out, str | os.PathLike):
        with replacing(out) as file:
            return (
                replay(partial(_write, file, True)) if file.seekable() else write_csv(file, replay)
            )
    # A late row may be refused or change how a column is read, and a pipe cannot take rows back.
    with tempfile.SpooledTemporaryFile(_MEMORY_BYTES) as draft:
        rows = replay(partial(_write, draft, False))
        draft.seek(0)
        shutil.copyfileobj(draft, out)
    return rows


def _write(stream: IO[bytes], for_spreadsheets: bool, pieces: Iterator[Encoded]) -> int:
    """From the start of the stream, since the pieces may have to be made again."""
    stream.flush()
    if stream.tell():  # a device such as /dev/null always tells 0, and cannot be truncated
        stream.seek(0)
        stream.truncate()
    count = 0
    for index, piece in enumerate(pieces):
        if not index:
            # Without the mark, Excel reads UTF-8 in the machine's own encoding.
            if for_spreadsheets and not (piece.header.isascii() and piece.rows.isascii()):
                stream.write(codecs.BOM_UTF8)
            stream.write(piece.header)
        stream.write(piece.rows)
        count += piece.height
    return count


def _writable(column: pl.Series) -> pl.Series:
    if column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Date, pl.Datetime, pl.Time):
        return column
    if column.dtype not in (pl.String, pl.Categorical, pl.Enum, pl.Null):  # lists, bytes, spans
        column = pl.Series(column.name, [None if x is None else str(x) for x in column.to_list()])
    return as_text(column.cast(pl.String))
