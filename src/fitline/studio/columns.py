"""What a table holds and how each column was read, found in one pass before any fit."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from fitline.design.drafting import why_useless
from fitline.design.faults import locating
from fitline.design.survey import Survey, survey_batch
from fitline.errors import FitlineError, counted
from fitline.passes.runner import Threads
from fitline.results.wording import grouped_notes
from fitline.studio import limits
from fitline.tables import Piece, Reading, Readings, Table

_PREVIEW_ROWS = 100
_PREVIEW_CELLS = 5_000
_LONGEST_CELL = 200
_TYPICAL_ROWS = 2_000


@dataclass(frozen=True)
class Column:
    name: str
    kind: str  # number, category, date or unreadable
    summary: str = ""
    blanks: int = 0
    unusable: str | None = None  # why it is no feature unless the user asks
    typical: str = ""  # a cell of the first rows, as written, whose value lies in their middle


@dataclass(frozen=True)
class Profile:
    rows: int
    columns: list[Column]
    preview: list[tuple[str | None, ...]]  # the first rows, as written
    notes: list[str]

    @property
    def usable(self) -> list[str]:
        return [column.name for column in self.columns if not column.unusable]

    @property
    def likely_target(self) -> str:
        """By custom the last column, or else the last that holds numbers."""
        usable = [column for column in self.columns if not column.unusable] or self.columns
        numbers = [column for column in usable if column.kind == "number"]
        return (usable[-1] if usable[-1].summary == "2 levels" else (numbers or usable)[-1]).name


@dataclass
class _Tally:
    survey: Survey
    ends: pl.DataFrame  # the least and the greatest of each number and date

    def merge(self, later: "_Tally") -> "_Tally":
        return _Tally(self.survey.merge(later.survey), _ends(pl.concat([self.ends, later.ends])))


def profile(table: Table, most_cells: float) -> Profile:
    """A column that cannot be read is marked, so that the others can still be used."""
    if len(table.columns) > limits.COLUMNS:
        raise FitlineError(
            f"{table.name} has {len(table.columns):,} columns, and the studio shows up to "
            f"{limits.COLUMNS:,}. Use `fitline fit` for it."
        )
    faults: dict[str, str] = {}
    while True:
        wanted = dict.fromkeys(name for name in table.columns if name not in faults)
        try:
            readings, tally = table.settle(wanted, partial(_read, table, most_cells))
            break
        except FitlineError:
            found = _unreadable(table, wanted)
            if len(found) in (0, len(wanted)):
                raise
            faults |= found
    first = next(
        piece for piece, rows in zip(table.pieces(), tally.survey.heights, strict=False) if rows
    )
    cells, batch = first.cells(), first.read(readings)
    columns = [
        Column(name, "unreadable", unusable=faults[name])
        if name in faults
        else replace(
            _describe(name, readings, tally), typical=_typical(cells[name], batch.column(name))
        )
        for name in table.columns
    ]
    notes = [*faults.values(), *grouped_notes(table.notes)]
    return Profile(tally.survey.read, columns, _preview(cells), notes)


def _unreadable(table: Table, names: Iterable[str]) -> dict[str, str]:
    """The table remembers the cells that it stumbled on, so this reads no rows."""
    faults = {}
    for name in names:
        try:
            table.settle({name: None}, lambda _: None)
        except FitlineError as error:
            faults[name] = str(error)
    return faults


def _read(table: Table, most_cells: float, readings: Readings) -> tuple[Readings, _Tally]:
    tallies = locating(table, Threads().map(partial(_tally, readings), table.pieces()))
    whole: _Tally | None = None
    for tally in tallies:
        whole = whole.merge(tally) if whole else tally
        if whole.survey.read * len(table.columns) > most_cells:
            raise FitlineError(
                f"{table.name} has over {most_cells:,} cells, too many for an upload. "
                f"{limits.UPLOAD_REMEDY}"
            )
    if whole is None or not whole.survey.read:
        raise FitlineError(f"There are no rows in {table.name}. Add data below the header.")
    return readings, whole


def _tally(readings: Readings, piece: Piece) -> tuple[int, _Tally]:
    batch = piece.read(readings)
    ordered = [batch.column(n).alias(n) for n, how in readings.items() if how.kind != "category"]
    ends = _ends(pl.DataFrame(ordered))
    finite = {name: how for name, how in readings.items() if not _is_infinite(ends, name)}
    return len(batch), _Tally(survey_batch(batch, finite, None), ends)


def _ends(frame: pl.DataFrame) -> pl.DataFrame:
    return pl.concat([frame.min(), frame.max()]) if frame.width else frame


def _is_infinite(ends: pl.DataFrame, name: str) -> bool:
    return name in ends and ends[name].dtype.is_float() and bool(ends[name].is_infinite().any())


def _describe(name: str, readings: Readings, tally: _Tally) -> Column:
    reading, survey = readings[name], tally.survey
    blanks = survey.blanks[name]
    if blanks == survey.read:
        return Column(name, reading.kind, "", blanks, "It has no values.")
    if _is_infinite(tally.ends, name):
        return Column(name, reading.kind, "", blanks, "It has infinite values.")
    useless = why_useless(name, readings, survey)
    return Column(
        name, reading.kind, _summary(name, reading, tally), blanks, useless and f"It {useless}."
    )


def _summary(name: str, reading: Reading, tally: _Tally) -> str:
    if reading.kind == "category":
        levels = tally.survey.levels[name]
        count = len(levels.counts) - bool(tally.survey.blanks[name])
        return "over " * levels.overflowed + counted(count, "level")
    if reading.kind == "date":
        return " to ".join(tally.ends[name].dt.to_string("%Y-%m-%d"))
    return " to ".join(map(_short_number, tally.ends[name])) + f" {reading.unit}".rstrip()


def _short_number(value: float) -> str:
    """Six digits at most, with no mark in a year."""
    if 1e4 <= abs(value) < 1e12:
        return f"{value:,.0f}"
    return f"{value:.6g}" if np.isfinite(value) else ""


def _typical(cells: pl.Series, values: pl.Series) -> str:
    values = values.head(_TYPICAL_ROWS)
    if not values.count():
        return ""
    return str(cells[values.arg_sort(nulls_last=True)[values.count() // 2]])


def _preview(cells: pl.DataFrame) -> list[tuple[str | None, ...]]:
    most = max(10, min(_PREVIEW_ROWS, _PREVIEW_CELLS // cells.width))
    return [
        tuple(None if cell is None else str(cell)[:_LONGEST_CELL] for cell in row)
        for row in cells.head(most).iter_rows()
    ]
