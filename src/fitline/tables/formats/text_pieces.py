"""A range of a delimited file's bytes, which a thread or a worker parses by itself."""

import math
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl

from fitline.block import Mask
from fitline.errors import FitlineError, counted, quoted
from fitline.tables.batches import FrameBatch, oversized_cell, typed_batch
from fitline.tables.formats.decoding import is_utf8, undecodable
from fitline.tables.formats.records import (
    BadRecord,
    Records,
    columns_with,
    find_records,
    leading_zeros,
    words,
)
from fitline.tables.meaning.numbers import is_bare
from fitline.tables.table import Readings


@dataclass(frozen=True)
class TextFile:
    path: Path
    name: str
    encoding: str
    delimiter: str
    width: int = 0
    positions: dict[str, int] = field(default_factory=dict)

    def read(self, start: int, stop: int) -> bytes:
        try:
            with self.path.open("rb", buffering=0) as stream:
                stream.seek(start)
                data = stream.read(stop - start)
        except OSError as error:
            raise unreadable(self.name, error) from None
        if len(data) < stop - start:
            raise FitlineError(f"{self.name} changed while it was being read. Try again.")
        return data

    def decode(self, data: bytes, start: int) -> str:
        try:
            return data.decode("utf-8" if is_utf8(self.encoding) else self.encoding)
        except UnicodeDecodeError as error:
            raise undecodable(self.place(start + error.start), self.encoding) from None

    def place(self, offset: int, lines_on: int = 0) -> str:
        step = 1 << 23
        parts = (self.read(start, min(start + step, offset)) for start in range(0, offset, step))
        line = sum(part.count(b"\n") for part in parts) + lines_on + 1
        return f"line {line} of {self.name}"

    def refusal(self, bad: BadRecord, start: int) -> FitlineError:
        place = self.place(start, bad.line)
        if bad.oversized:
            return oversized_cell(place)
        if bad.cells is None:
            return FitlineError(
                f"A quotation mark in {place} opens a cell and does not close it. "
                'Close it, and write a mark within a cell as "".'
            )
        return FitlineError(
            f"There {'is' if bad.cells == 1 else 'are'} {counted(bad.cells, 'cell')} in {place}, "
            f"where the table has {counted(self.width, 'column')}. Correct the line, and put "
            f"quotes around any cell that holds {quoted(shown(self.delimiter))}; "
            "if that is not the delimiter, give --delimiter."
        )


def shown(delimiter: str) -> str:
    return "\\t" if delimiter == "\t" else delimiter


def unreadable(name: str, error: OSError) -> FitlineError:
    cause = (error.strerror or str(error)).lower()
    return FitlineError(f"Cannot read {name}: {cause}. Check the file and its path.")


@dataclass
class TextPiece:
    file: TextFile
    start: int
    stop: int
    # Known once the piece has been read in this process.
    rows: int | None = None
    empty_rows: int = 0

    def records(self) -> Records:
        file = self.file
        data = file.read(self.start, self.stop)
        if not data.isascii():
            text = file.decode(data, self.start)
            data = data if is_utf8(file.encoding) else text.encode()
        try:
            records = find_records(data, file.delimiter, file.width)
        except BadRecord as bad:
            raise file.refusal(bad, self.start) from None
        self.rows, self.empty_rows = len(records.lines), records.empty
        return records

    def read(self, readings: Readings) -> FrameBatch:
        records = self.records()
        if not readings:
            return FrameBatch(pl.DataFrame(height=len(records.lines)))
        for floats, decimal in self._plain_floats(records.data, readings):
            with suppress(pl.exceptions.ComputeError):  # some cell needs our own rules
                raw = self._parse(records.data, readings, floats, decimal)
                if all(math.isfinite(raw.get_column(name).sum()) for name in floats):
                    return typed_batch(raw, readings)
        return typed_batch(self._parse(records.data, readings), readings)

    def cells(self) -> pl.DataFrame:
        return self._parse(self.records().data, self.file.positions)

    def _plain_floats(self, data: bytes, readings: Readings) -> Iterator[tuple[set[str], str]]:
        """Ever smaller sets of columns for polars to parse as floats, with their decimal mark."""
        file, text = self.file, np.frombuffer(data, np.uint8)
        bare = {name: r for name, r in readings.items() if r.kind == "number" and is_bare(r)}
        if not bare or not data:
            return
        decimal = Counter(reading.decimal for reading in bare.values()).most_common(1)[0][0]
        floats = {name for name, reading in bare.items() if reading.decimal == decimal}

        def among(names: set[str], marked: Mask) -> set[str]:
            found = columns_with(marked, text, file.delimiter, file.width)
            return {name for name in names if file.positions[name] in found}

        if tentative := {name for name in floats if bare[name].tentative}:
            floats -= among(tentative, leading_zeros(text))
        # Told of decimal commas, polars would still take 1.200 for 1.2.
        if decimal == "." or b"." not in data:
            yield floats, decimal
        yield floats - among(floats, words(text, file.delimiter, decimal)), decimal

    def _parse(
        self, data: bytes, names: Collection[str], floats: Collection[str] = (), decimal: str = "."
    ) -> pl.DataFrame:
        file = self.file
        if not data:
            return pl.DataFrame(schema={n: pl.Float64 if n in floats else pl.String for n in names})
        # Users' names stay out of the query, where polars would take ^a$ or * for a pattern.
        keys = {name: str(file.positions[name]) for name in names}
        schema: dict[str, type[pl.DataType]] = dict.fromkeys(map(str, range(file.width)), pl.String)
        schema.update({keys[name]: pl.Float64 for name in floats})
        # polars takes text that starts like x^2 for a zlib stream.
        is_shielded = data.startswith(b"x")
        rows = pl.scan_csv(
            b"\n" + data if is_shielded else data,
            skip_lines=int(is_shielded),
            has_header=False,
            separator=file.delimiter,
            schema=schema,
            decimal_comma=decimal == ",",
        )
        frame = rows.select(keys.values()).collect()
        frame.columns = list(keys)
        return frame
