"""Parquet files, read by runs of rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import polars as pl

from fitline.errors import FitlineError
from fitline.tables.batches import FrameBatch, as_text, check_cell_sizes, typed_batch
from fitline.tables.names import check_names
from fitline.tables.scratch import Scratch
from fitline.tables.settling import SAMPLE_ROWS, SettlingTable, even_spans
from fitline.tables.table import Readings, ReadOptions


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


@dataclass(frozen=True)
class ParquetPiece:
    file: ParquetFile
    positions: dict[str, int]
    start: int
    stop: int

    def read(self, readings: Readings) -> FrameBatch:
        if not readings:
            return FrameBatch(pl.DataFrame(height=self.stop - self.start))
        raw = self._collect(pl.nth([self.positions[name] for name in readings]))
        for column in raw.get_columns():
            check_cell_sizes(column)
        return typed_batch(raw, readings)

    def cells(self) -> pl.DataFrame:
        return self._collect(pl.all())

    def _collect(self, columns: pl.Expr) -> pl.DataFrame:
        with self.file.scan() as rows:
            return rows.slice(self.start, self.stop - self.start).select(columns).collect()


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
        self._spans = even_spans(height, len(self.columns))

    def pieces(self) -> Iterator[ParquetPiece]:
        return (
            ParquetPiece(self._file, self._positions, start, stop) for start, stop in self._spans
        )

    @cached_property
    def _head(self) -> pl.DataFrame:
        return ParquetPiece(self._file, self._positions, 0, SAMPLE_ROWS).cells()

    def first_cells(self, name: str) -> list[str | None]:
        return as_text(self._head.get_column(name), name).to_list()

    def locate(self, row: int) -> str:
        return f"row {row + 1:,} of {self.name}"

    def progress(self, pieces_read: int) -> float:
        return min(pieces_read / len(self._spans), 1.0)

    def close(self) -> None:
        self._scratch.close()
