"""The facts of a whole table that a blueprint rests on, gathered piece by piece."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from fitline import limits
from fitline.block import Floats, Mask
from fitline.design.faults import RowFault
from fitline.design.terms import BLANK_LEVEL
from fitline.errors import quoted
from fitline.tables import MISSING_SPELLINGS, Batch, Readings


@dataclass(frozen=True)
class RowRule:
    """Which rows take part in a fit."""

    target: str
    required: tuple[str, ...] = ()  # a blank in any of these leaves the row out
    weights: str | None = None

    def apply(self, batch: Batch, readings: Readings) -> tuple[Mask, Counter[tuple[str, str]]]:
        """The rows to keep, and how many each (cause, column) leaves out."""
        keep = np.ones(len(batch), dtype=bool)
        left_out: Counter[tuple[str, str]] = Counter()

        def leave_out(cause: str, column: str, rows: Mask) -> None:
            left_out[cause, column] += int(np.count_nonzero(rows & keep))
            keep[rows] = False

        for name in (self.target, *self.required):
            leave_out("blank", name, is_blank(batch, name, readings))
        if readings[self.target].kind == "category":
            leave_out("blank", self.target, _spelled_missing(batch.column(self.target)))
        if self.weights:
            weights = batch.numbers([self.weights])[:, 0]
            if len(bad := np.flatnonzero(keep & ~(weights >= 0))):
                cause = f"The weight {quoted(self.weights)} is blank or negative"
                raise RowFault(int(bad[0]), cause, "Give every row a weight of 0 or more.")
            leave_out("zero weight", self.weights, weights == 0)
        return keep, +left_out


def is_blank(batch: Batch, name: str, readings: Readings) -> Mask:
    if readings[name].kind == "number":
        return np.isnan(batch.numbers([name])[:, 0])
    return batch.column(name).is_null().to_numpy()


def _spelled_missing(classes: pl.Series) -> Mask:
    """NA among classes is a gap in the record, but "none" is an answer."""
    spellings = [c for c in classes.unique() if c and c.casefold() in MISSING_SPELLINGS - {"none"}]
    return classes.is_in(spellings).fill_null(False).to_numpy()


def labels_of(column: pl.Series) -> pl.Series:
    """A category's levels, or a date's months, with blanks as a level of their own."""
    labels = (
        column.dt.month().cast(pl.String).str.zfill(2) if column.dtype.is_temporal() else column
    )
    return labels.fill_null(BLANK_LEVEL) if labels.has_nulls() else labels


def years_of(dates: pl.Series) -> Floats:
    """Dates in decimal years, such as 2011.5."""
    return np.asarray(1970 + dates.dt.epoch("ms").cast(pl.Float64).to_numpy() / (365.2425 * 864e5))


@dataclass
class Levels:
    """How often each level occurs. Counting stops past the limit, so that memory stays bounded."""

    tallies: list[pl.DataFrame]
    overflowed: bool = False

    def merge(self, other: "Levels") -> None:
        if not self.overflowed:
            self.tallies += other.tallies
            if sum(map(len, self.tallies)) > 4 * limits.LEVELS or len(self.tallies) > 64:
                self.overflowed = len(self.counts) > limits.LEVELS

    @property
    def counts(self) -> pl.DataFrame:
        """The columns `level` and `count`."""
        if len(self.tallies) > 1:
            self.tallies = [pl.concat(self.tallies).group_by("level").sum()]
        return self.tallies[0]


@dataclass
class Survey:
    heights: list[int]  # the rows of each piece
    left_out: Counter[tuple[str, str]] = field(default_factory=Counter)
    blanks: Counter[str] = field(default_factory=Counter)
    levels: dict[str, Levels] = field(default_factory=dict)
    spans: dict[str, tuple[float, float]] = field(default_factory=dict)  # of dates, in years
    runs: dict[str, float] = field(default_factory=dict)  # first values of columns that rise by 1
    binary_target: bool = False

    def __post_init__(self) -> None:
        self.read = sum(self.heights)

    @property
    def used(self) -> int:
        return self.read - self.left_out.total()

    def merge(self, later: "Survey") -> "Survey":
        if not self.read:
            self.runs = later.runs
        elif later.read:
            read = self.read
            self.runs = {n: v for n, v in self.runs.items() if later.runs.get(n) == v + read}
        self.heights += later.heights
        self.read += later.read
        self.left_out += later.left_out
        self.blanks += later.blanks
        self.binary_target &= later.binary_target
        for name, levels in later.levels.items():
            self.levels[name].merge(levels)
        for name, (low, high) in later.spans.items():
            known = self.spans.get(name, (low, high))
            self.spans[name] = (min(low, known[0]), max(high, known[1]))
        return self


def survey_batch(batch: Batch, readings: Readings, rule: RowRule | None) -> Survey:
    """Survey the columns of `readings`. Without a rule, every row is kept."""
    survey = Survey([len(batch)])
    keep = None
    if rule:
        mask, survey.left_out = rule.apply(batch, readings)
        keep = mask if survey.left_out else None
    names = [name for name, reading in readings.items() if reading.kind == "number"]
    if names:
        _survey_numbers(survey, names, batch.numbers(names), keep, rule.target if rule else None)
    for name, reading in readings.items():
        if reading.kind != "number":
            column = batch.column(name) if keep is None else batch.column(name).filter(keep)
            _survey_labels(survey, name, column)
    return survey


def rising_columns(names: Sequence[str], numbers: Floats) -> dict[str, float]:
    """The first value of each column that rises by one from row to row."""
    if not len(numbers):
        return {}
    with np.errstate(invalid="ignore"):
        likely = np.flatnonzero(numbers[-1] - numbers[0] == len(numbers) - 1).tolist()
        rising = (j for j in likely if (np.diff(numbers[:, j]) == 1).all())
        return {names[j]: float(numbers[0, j]) for j in rising}


def is_binary(values: Floats) -> bool:
    """Whether all that is not blank is 0 or 1."""
    return all(((v == 0) | (v == 1) | np.isnan(v)).all() for v in (values[:64], values))


def refuse_infinity(names: Sequence[str], numbers: Floats) -> None:
    if len(found := np.argwhere(np.isinf(numbers))):
        row, column = found[0]
        remedy = "Replace it with a number, or leave the cell blank."
        raise RowFault(int(row), f"Column {quoted(names[column])} is infinite", remedy)


def _survey_numbers(
    survey: Survey, names: list[str], numbers: Floats, keep: Mask | None, target: str | None
) -> None:
    survey.runs = rising_columns(names, numbers)
    if not np.isfinite(numbers).all():
        refuse_infinity(names, numbers)
        blank = np.isnan(numbers) if keep is None else np.isnan(numbers) & keep[:, None]
        survey.blanks = +Counter(dict(zip(names, blank.sum(axis=0).tolist(), strict=True)))
    if target in names:
        values = numbers[:, names.index(target)]
        survey.binary_target = is_binary(values if keep is None else values[keep])


def _survey_labels(survey: Survey, name: str, column: pl.Series) -> None:
    if column.has_nulls():
        survey.blanks[name] = column.null_count()
    tally = labels_of(column).alias("level").value_counts(name="count")
    survey.levels[name] = Levels([tally.cast({"count": pl.Int64})])
    if column.dtype.is_temporal() and column.count():
        years = years_of(column)
        survey.spans[name] = (float(np.nanmin(years)), float(np.nanmax(years)))
