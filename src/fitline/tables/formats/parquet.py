"""Parquet files, read by runs of rows."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import polars as pl

from fitline.errors import FitlineError
from fitline.tables.batches import FrameBatch, as_text, check_cell_sizes, typed_batch
from fitline.tables.formats.row_groups import group_height
from fitline.tables.names import check_names
from fitline.tables.scratch import Scratch
from fitline.tables.settling import SAMPLE_ROWS, SettlingTable, even_spans
from fitline.tables.table import Readings, ReadOptions

_RUN_CELLS = 12_000_000
Spans = list[tuple[int, int]]
Columns = tuple[int, ...] | None  # by position; None is all of them


@dataclass(frozen=True)
class ParquetFile:
    path: Path
    name: str
    partitioned: bool = False  # its folders are named like year=2024, and so hold columns

    @contextmanager
    def scan(self) -> Iterator[pl.LazyFrame]:
        try:
            yield pl.scan_parquet(self.path, glob=False, hive_partitioning=self.partitioned)
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            cause = str(error).partition("\n")[0]
            raise FitlineError(
                f"Cannot read {self.name} as Parquet: {cause}. Save it again."
            ) from None

    def rows(self, start: int, stop: int, columns: Columns) -> pl.DataFrame:
        with self.scan() as rows:
            chosen = pl.all() if columns is None else pl.nth(columns)
            return rows.slice(start, stop - start).select(chosen).collect()


class Run:
    """Pieces of one tall row group, decoded together: polars reads a whole group for any slice."""

    def __init__(self, file: ParquetFile, spans: Spans) -> None:
        self._file, self._spans, self._lock = file, spans, threading.Lock()
        self._decoded: dict[Columns, tuple[pl.DataFrame, set[tuple[int, int]]]] = {}

    def rows(self, start: int, stop: int, columns: Columns) -> pl.DataFrame:
        first, last = self._spans[0][0], self._spans[-1][1]
        with self._lock:
            if columns not in self._decoded:
                self._decoded[columns] = self._file.rows(first, last, columns), set(self._spans)
            frame, unread = self._decoded[columns]
            unread.discard((start, stop))
            if not unread:
                del self._decoded[columns]
        return frame.slice(start - first, stop - start)

    def __reduce__(self) -> tuple[type["Run"], tuple[ParquetFile, Spans]]:
        return Run, (self._file, self._spans)


@dataclass(frozen=True)
class ParquetPiece:
    file: ParquetFile
    positions: dict[str, int]
    start: int
    stop: int
    run: Run | None = None

    def read(self, readings: Readings) -> FrameBatch:
        if not readings:
            return FrameBatch(pl.DataFrame(height=self.stop - self.start))
        raw = self._collect(tuple(self.positions[name] for name in readings))
        for column in raw.get_columns():
            check_cell_sizes(column)
        return typed_batch(raw, readings)

    def cells(self) -> pl.DataFrame:
        return self._collect(None)

    def _collect(self, columns: Columns) -> pl.DataFrame:
        return (self.run or self.file).rows(self.start, self.stop, columns)


class ParquetTable(SettlingTable):
    def __init__(self, file: ParquetFile, options: ReadOptions, scratch: Scratch) -> None:
        with file.scan() as rows:
            schema = rows.collect_schema()
            height: int = rows.select(pl.len()).collect().item()
        super().__init__(file.name, schema.names(), options)
        check_names(self.columns, self.name)
        self.learn_types(schema)
        self._positions = {name: position for position, name in enumerate(self.columns)}
        self.height = height
        self._file, self._scratch = file, scratch
        self._runs = _runs(file.path, height, len(self.columns))
        self._count = sum(map(len, self._runs))

    def pieces(self) -> Iterator[ParquetPiece]:
        for spans in self._runs:
            run = Run(self._file, spans) if len(spans) > 1 else None
            yield from (ParquetPiece(self._file, self._positions, *span, run) for span in spans)

    @cached_property
    def _head(self) -> pl.DataFrame:
        return ParquetPiece(self._file, self._positions, 0, SAMPLE_ROWS).cells()

    def first_cells(self, name: str) -> list[str | None]:
        return as_text(self._head.get_column(name), name).to_list()

    def locate(self, row: int) -> str:
        return f"row {row + 1:,} of {self.name}"

    def progress(self, pieces_read: int) -> float:
        return min(pieces_read / self._count, 1.0)

    def close(self) -> None:
        self._scratch.close()


def _runs(path: Path, height: int, width: int) -> list[Spans]:
    """The spans of the pieces, in the runs that are decoded together."""
    spans = even_spans(height, width)
    piece = spans[0][1]
    group = group_height(path) if len(spans) >= 4 else 0
    if not group or group < 1.5 * piece:
        return [[span] for span in spans]
    together, runs = max(1, _RUN_CELLS // (piece * width)), []
    for top in range(0, height, group):
        spans = [(top + a, top + b) for a, b in even_spans(min(group, height - top), width)]
        runs += [spans[at : at + together] for at in range(0, len(spans), together)]
    return runs
