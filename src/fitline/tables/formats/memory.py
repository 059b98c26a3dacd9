"""Tables that are already in memory. Their numbers are never copied ahead of use, nor scanned."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fitline.block import Floats
from fitline.tables.batches import NUMBER, as_text, check_cell_sizes, copy_floats, typed_columns
from fitline.tables.names import check_names
from fitline.tables.settling import SAMPLE_ROWS, SettlingTable, even_spans
from fitline.tables.table import Reading, Readings, ReadOptions

Array = NDArray[Any]
Column = Array | pl.Series  # an array always holds numbers


@dataclass
class Columns:
    """The columns of one matrix, if there is one, and then any that stand alone."""

    height: int
    alone: dict[str, Column] = field(default_factory=dict)
    matrix: Array = field(default_factory=lambda: np.empty((0, 0)))
    positions: dict[str, int] = field(default_factory=dict)
    # Each piece's columns that took work to read, by first row and name, for the later passes.
    typed: dict[tuple[int, str], tuple[Reading, pl.Series]] = field(default_factory=dict)

    @property
    def names(self) -> list[str]:
        return [*self.positions, *self.alone]

    def part(self, name: str, start: int, stop: int) -> Column:
        if name in self.positions:
            return self.matrix[start:stop, self.positions[name]]
        column = self.alone[name]
        if isinstance(column, pl.Series):
            return column if stop - start == self.height else column.slice(start, stop - start)
        return column[start:stop]

    def series(self, name: str, start: int, stop: int) -> pl.Series:
        part = self.part(name, start, stop)
        if isinstance(part, pl.Series):
            return part
        if not part.dtype.isnative or part.dtype in (np.float16, np.longdouble):
            part = part.astype(np.float64)
        return pl.Series(name, part)


@dataclass(frozen=True)
class MemoryPiece:
    source: Columns
    start: int
    stop: int

    def read(self, readings: Readings) -> "MemoryBatch":
        source, raw, typed = self.source, [], {}
        for name, reading in readings.items():
            if reading is NUMBER and name in source.positions:
                continue
            is_array = not isinstance(source.alone.get(name), pl.Series)
            if (kept := source.typed.get((self.start, name))) and kept[0] == reading:
                typed[name] = kept[1]
            elif not is_array or reading.kind != "number" or reading.shift:
                raw.append(source.series(name, self.start, self.stop))
                check_cell_sizes(raw[-1])
        for cells, column in zip(raw, typed_columns(raw, readings), strict=True):
            typed[cells.name], reading = column, readings[cells.name]
            if reading.kind == "category" or isinstance(cells.dtype, pl.String):
                source.typed[self.start, cells.name] = reading, column
        return MemoryBatch(self, typed)

    def cells(self) -> pl.DataFrame:
        return pl.DataFrame(
            [self.source.series(n, self.start, self.stop) for n in self.source.names]
        )

    def __reduce__(self) -> tuple[type["MemoryPiece"], tuple[Columns, int, int]]:
        """A worker is sent these rows, and not the whole table."""
        source, height = self.source, self.stop - self.start
        alone = {name: source.part(name, self.start, self.stop) for name in source.alone}
        own = Columns(height, alone, source.matrix[self.start : self.stop], source.positions)
        return MemoryPiece, (own, 0, height)


@dataclass(frozen=True)
class MemoryBatch:
    piece: MemoryPiece
    typed: dict[str, pl.Series]  # every wanted column that is not an array of numbers

    def __len__(self) -> int:
        return self.piece.stop - self.piece.start

    def column(self, name: str) -> pl.Series:
        if name in self.typed:
            return self.typed[name]
        return pl.Series(name, self.numbers([name])[:, 0])

    def numbers(self, names: Sequence[str]) -> Floats:
        piece = self.piece
        at = list(map(piece.source.positions.get, names))
        if at and None not in at and not (self.typed and self.typed.keys() & names):
            rows = piece.source.matrix[piece.start : piece.stop]
            first = piece.source.positions[names[0]]
            is_run = at == list(range(first, first + len(at)))
            chosen = rows[:, first : first + len(at)] if is_run else rows[:, np.array(at)]
            return chosen.astype(np.float64, copy=False)
        parts = [self._part(name) for name in names]
        if len(parts) == 1:
            only = parts[0].to_numpy() if isinstance(parts[0], pl.Series) else parts[0]
            return only.astype(np.float64, copy=False)[:, None]
        numbers = np.empty((len(self), len(names)), order="F")
        for position, part in enumerate(parts):
            if isinstance(part, pl.Series):
                copy_floats(part, numbers[:, position])
            else:
                numbers[:, position] = part
        return numbers

    def _part(self, name: str) -> Column:
        if name in self.typed:
            return self.typed[name]
        return self.piece.source.part(name, self.piece.start, self.piece.stop)


class MemoryTable(SettlingTable):
    def __init__(self, source: Columns, options: ReadOptions, name: str = "the table") -> None:
        super().__init__(name, source.names, options)
        check_names(self.columns, name)
        self.source, self.height = source, source.height
        self.stored = dict.fromkeys(source.positions, NUMBER)
        for column_name, column in source.alone.items():
            if isinstance(column, pl.Series):
                self.learn_types({column_name: column.dtype})
            else:
                self.stored[column_name] = NUMBER
        self._spans = even_spans(source.height, len(self.columns))

    def pieces(self) -> Iterator[MemoryPiece]:
        return (MemoryPiece(self.source, start, stop) for start, stop in self._spans)

    def first_cells(self, name: str) -> list[str | None]:
        head = self.source.series(name, 0, min(SAMPLE_ROWS, self.source.height))
        return as_text(head, name).to_list()

    def locate(self, row: int) -> str:
        return f"row {row + 1:,} of {self.name}"

    def progress(self, pieces_read: int) -> float:
        return min(pieces_read / len(self._spans), 1.0)


class TypedInTable(MemoryTable):
    def locate(self, row: int) -> str:
        return self.name
