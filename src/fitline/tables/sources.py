"""The ways in: anything that holds rows becomes a Table."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from fitline.errors import FitlineError
from fitline.tables.formats.memory import Columns, MemoryTable, TypedInTable
from fitline.tables.formats.objects import add_column, columns_of
from fitline.tables.formats.parquet import ParquetFile, ParquetTable
from fitline.tables.options import checked_options, refuse_options
from fitline.tables.paths import open_path
from fitline.tables.scratch import Scratch
from fitline.tables.settling import SettlingTable
from fitline.tables.table import ReadOptions, Table

_NO_OPTIONS = ReadOptions()


def open_table(
    source: Any,
    options: ReadOptions = _NO_OPTIONS,
    *,
    target: Any = None,
    weights: Any = None,
    columns: Sequence[str] | None = None,
    name: str | None = None,
) -> Table:
    """Open a file, folder, glob or "-", or a frame, array, dict of columns or list of rows.

    `weights` and `target` are arrays or series that become the last columns, in that order.
    `columns` names those of an array, by position; a source with names of its own keeps them.
    `name` is what messages call a single file, in place of its own name.
    """
    options = options if options == _NO_OPTIONS else checked_options(options)
    if not isinstance(source, str | os.PathLike):
        table = _open_object(source, options, target, weights, columns)
    elif target is None and weights is None:
        table = open_path(os.fsdecode(source), options, name)
    else:
        raise FitlineError(
            "The target and weights of a file are among its columns. Give the column's name."
        )
    if not (options.decimal or options.date_format):
        return table
    try:
        if table.stored.keys() >= set(table.columns):
            refuse_options(options, f"{table.name}, which holds no text", "decimal")
        table.check_date_format()
    except FitlineError:
        table.close()
        raise
    return table


def typed_in(values: Mapping[str, str], options: ReadOptions = _NO_OPTIONS) -> Table:
    """One row of text, as typed on the command line or into a form."""
    refuse_options(options, "values that are typed in", "sheet", "encoding", "delimiter")
    row = Columns(1, {name: pl.Series(name, [text], pl.String) for name, text in values.items()})
    return TypedInTable(row, checked_options(options), "the values given")


def _open_object(
    source: Any, options: ReadOptions, target: Any, weights: Any, names: Sequence[str] | None
) -> SettlingTable:
    refuse_options(options, "a table in memory", "sheet", "encoding", "delimiter")
    if isinstance(source, pl.LazyFrame) and target is None and weights is None:
        return _open_lazy(source, options)
    columns = columns_of(source, names)
    if weights is not None:
        add_column(columns, weights, "array of weights", "weights")
    if target is not None:
        add_column(columns, target, "target", "y")
    return MemoryTable(columns, options)


def _open_lazy(query: pl.LazyFrame, options: ReadOptions) -> SettlingTable:
    """The query runs once, and streams to disk: its result may not fit in memory."""
    scratch = Scratch()
    with scratch.new_file() as copy:
        try:
            query.sink_parquet(copy, compression="lz4", statistics=False)
        except pl.exceptions.PolarsError as error:
            cause = str(error).partition("\n")[0]
            raise FitlineError(
                f"The lazy frame fails to run: {cause}. Correct its query."
            ) from None
    return ParquetTable(ParquetFile(Path(copy.name), "the table"), options, scratch)
