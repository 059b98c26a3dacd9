"""Turning raw columns, of text or of any stored type, into typed rows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from fitline import limits
from fitline.block import Floats
from fitline.errors import FitlineError, quoted
from fitline.tables.meaning.cells import FEW, Disagreement, Misfit
from fitline.tables.meaning.dates import as_moments, date_text, to_dates
from fitline.tables.meaning.levels import to_levels
from fitline.tables.meaning.numbers import to_numbers
from fitline.tables.meaning.truths import TRUE_AND_FALSE
from fitline.tables.table import Reading, Readings

NUMBER = Reading("number")
_BOOLEAN = Reading("category", boolean=True, truths=TRUE_AND_FALSE)


@dataclass(frozen=True)
class FrameBatch:
    """The rows of a typed frame."""

    frame: pl.DataFrame

    def __len__(self) -> int:
        return self.frame.height

    def column(self, name: str) -> pl.Series:
        return self.frame.get_column(name)

    def numbers(self, names: Sequence[str]) -> Floats:
        if len(names) == 1:
            return self.column(names[0]).to_numpy()[:, None]
        numbers = np.empty((len(self), len(names)), order="F")
        for position, name in enumerate(names):
            copy_floats(self.column(name), numbers[:, position])
        return numbers


def copy_floats(column: pl.Series, into: Floats) -> None:
    start = 0
    for chunk in column.get_chunks() if column.n_chunks() > 1 else [column]:
        into[start : start + len(chunk)] = chunk.to_numpy()
        start += len(chunk)


def stored_reading(dtype: pl.DataType) -> Reading | None:
    """What a stored type says about its column. Text says nothing."""
    if dtype.is_numeric() or isinstance(dtype, pl.Null | pl.Duration):
        return NUMBER
    if isinstance(dtype, pl.Boolean):
        return _BOOLEAN
    if isinstance(dtype, pl.Date | pl.Datetime):
        return Reading("date")
    return None


def is_declared_category(dtype: pl.DataType) -> bool:
    return isinstance(dtype, pl.Categorical | pl.Enum)


def as_text(column: pl.Series, name: str) -> pl.Series:
    dtype, column = column.dtype, column.alias("cell")
    if isinstance(dtype, pl.String):
        return column
    if dtype.is_nested() or isinstance(dtype, pl.Object | pl.Binary):
        raise FitlineError(
            f"Column {quoted(name)} holds values of the type {dtype}, which are not "
            "numbers, text or dates. Convert it, or leave it out with --drop."
        )
    if isinstance(dtype, pl.Date | pl.Datetime):
        return date_text(as_moments(column))
    if isinstance(dtype, pl.Duration):
        return as_text(_as_floats(column), name)
    if dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return column.cast(pl.String)


def _as_floats(column: pl.Series) -> pl.Series:
    if isinstance(column.dtype, pl.Duration):
        return column.dt.total_microseconds() / 1e6
    return column if isinstance(column.dtype, pl.Float64) else column.cast(pl.Float64)


def typed_column(column: pl.Series, reading: Reading) -> pl.Series:
    if isinstance(column.dtype, pl.Float64) and reading.kind == "number" and not reading.shift:
        return column
    # polars takes a name such as ^a$ or * for a pattern, even within a Series' own methods.
    return _typed(column.alias("cell"), reading, column.name).alias(column.name)


def _typed(column: pl.Series, reading: Reading, name: str) -> pl.Series:
    stored = stored_reading(column.dtype)
    if reading.kind == "number":
        is_numeric = stored in (NUMBER, _BOOLEAN)
        values = _as_floats(column) if is_numeric else to_numbers(as_text(column, name), reading)
        factor = 10.0 ** abs(reading.shift)
        return (
            values * factor if reading.shift > 0 else values / factor if reading.shift else values
        )
    if reading.kind == "date":
        is_dated = stored and stored.kind == "date"
        return as_moments(column) if is_dated else to_dates(as_text(column, name), reading)
    return to_levels(as_text(column, name), replace(reading, decimal=".") if stored else reading)


def typed_columns(columns: Iterable[pl.Series], readings: Readings) -> list[pl.Series]:
    """Every column is tried, so that one restart answers all that a piece has to say."""
    typed, misfits = [], {}
    for column in columns:
        try:
            typed.append(typed_column(column, readings[column.name]))
        except Misfit as misfit:
            misfits[column.name] = misfit.cells
    if misfits:
        raise Disagreement(misfits)
    return typed


def typed_batch(raw: pl.DataFrame, readings: Readings) -> FrameBatch:
    columns = typed_columns(map(raw.get_column, readings), readings)
    return FrameBatch(pl.DataFrame(columns, height=raw.height))


def check_cell_sizes(column: pl.Series) -> None:
    if not isinstance(column.dtype, pl.String):
        return
    if len(column) <= FEW:
        longest = max((len(cell.encode()) for cell in column.to_list() if cell), default=0)
    else:
        longest = column.alias("cell").str.len_bytes().max() or 0  # type: ignore[assignment]
    if longest > limits.CELL_BYTES:
        raise oversized_cell(f"column {quoted(column.name)}")


def oversized_cell(place: str) -> FitlineError:
    return FitlineError(
        f"A cell in {place} is longer than the limit of {limits.CELL_BYTES:,} bytes. "
        "Shorten it, or look for a quotation mark that is never closed."
    )
