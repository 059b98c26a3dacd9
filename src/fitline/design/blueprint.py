"""Preparation, learned once and replayed on any batch."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import polars as pl
from msgspec import Struct

from fitline import twofold
from fitline.block import UNSEEN, Block, Floats, Integers, Layout, Mask
from fitline.design.faults import RowFault
from fitline.design.survey import is_blank, labels_of, years_of
from fitline.design.terms import (
    BLANK_LEVEL,
    FUNCTIONS,
    OPERATORS,
    Blank,
    Call,
    CategoryTerm,
    Column,
    Expression,
    Level,
    NumberTerm,
    Target,
    Term,
    columns_of,
    layout_of,
)
from fitline.errors import quoted
from fitline.linear import Linear
from fitline.tables import MISSING_SPELLINGS, Batch, Reading


class Fills(Struct, frozen=True, eq=False):
    """Regressions that fill the blanks of `columns` from the features that had none."""

    columns: tuple[str, ...]
    inputs: tuple[Term, ...]
    means: Floats  # of the numeric inputs, for when those are blank too
    regressions: Linear  # one output for each column
    averages: (
        Floats  # of `columns`, for when a term such as a log cannot take the regression's value
    )


class Spread(Struct, frozen=True, eq=False):
    """Where each numeric term lay in training."""

    mean: Floats
    sd: Floats
    low: Floats
    high: Floats


class Blueprint(Struct, frozen=True, dict=True, eq=False):
    readings: dict[str, Reading]
    target: Target
    terms: tuple[Term, ...]
    intercept: bool = True
    weights: str | None = None
    drops_blanks: bool = False
    # Categories that only interactions use, and that so have no term of their own.
    factors: tuple[CategoryTerm, ...] = ()
    fills: Fills | None = None
    spread: Spread | None = None
    # If it was fitted on an array, that array's columns, some of which it may not use.
    array_columns: tuple[str, ...] = ()

    @cached_property
    def numbers(self) -> tuple[NumberTerm, ...]:
        return tuple(term for term in self.terms if isinstance(term, NumberTerm))

    @cached_property
    def categories(self) -> tuple[CategoryTerm, ...]:
        return tuple(term for term in self.terms if isinstance(term, CategoryTerm))

    @cached_property
    def coded(self) -> dict[str, CategoryTerm]:
        """Every category that is turned into codes, by column."""
        return {term.source: term for term in (*self.factors, *self.categories)}

    @cached_property
    def layout(self) -> Layout:
        return layout_of(self.terms, self.intercept)

    @cached_property
    def features(self) -> tuple[str, ...]:
        """The columns that a prediction needs, in the table's order."""
        used = {name for term in self.numbers for name in columns_of(term.expression)}
        used.update(self.coded)
        return tuple(name for name in self.readings if name in used)

    @property
    def positional(self) -> tuple[str, ...]:
        """The names that the columns of a new array take."""
        return self.array_columns or self.features

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The name of each position of the layout."""
        levels = (f"{term.name}[{level}]" for term in self.categories for level in term.levels)
        return ("intercept", *(term.name for term in self.numbers), *levels)

    @cached_property
    def plain_columns(self) -> list[str] | None:
        """The numeric terms' columns, if the terms are just those, so that no copy is needed."""
        names = [
            term.expression.name
            for term in self.numbers
            if isinstance(term.expression, Column)
            and term.power == 1
            and self.readings[term.expression.name].kind == "number"
        ]
        return names if len(names) == len(self.numbers) and not self.fills else None

    def block(self, batch: Batch, start: int = 0, *, precise: bool = False) -> Block:
        """Every row of a batch that has the target. What cannot be computed is NaN."""
        cells = Cells(self, batch)
        numbers, remainders = cells.numbers(precise)
        return Block(
            numbers,
            cells.codes(self.categories),
            cells.target(),
            np.arange(start, start + len(batch)),
            batch.numbers([self.weights])[:, 0] if self.weights else None,
            remainders=remainders,
        )

    def refuse_undefined(self, block: Block) -> None:
        """Name the first row for which a formula's term has no value."""
        names = [*(term.name for term in self.numbers), self.target.name]
        undefined = np.argwhere(~np.isfinite(np.column_stack([block.numbers, block.target])))
        if len(undefined):
            row, term = undefined[0]
            remedy = (
                "Correct that row, or choose terms that every row has, as with log1p for zeros."
            )
            raise RowFault(
                int(block.rows[row]), f"{quoted(names[term])} has no finite value", remedy
            )


class Cells:
    """One batch, read through a blueprint. Each column is worked out once."""

    def __init__(self, blueprint: Blueprint, batch: Batch) -> None:
        self.blueprint, self.batch = blueprint, batch
        self._codes: dict[str, Integers] = {}
        self._values: dict[str, Floats] = {}

    def numbers(self, precise: bool = False) -> tuple[Floats, Floats | None]:
        """The numeric terms and, if precise, what rounding took from their powers."""
        terms = self.blueprint.numbers
        if terms and self.blueprint.plain_columns:
            return self.batch.numbers(self.blueprint.plain_columns), None
        has_remainders = precise and any(term.power > 1 for term in terms)
        parts = np.zeros((1 + has_remainders, len(terms), len(self.batch)))
        with np.errstate(all="ignore"):
            for position, term in enumerate(terms):
                values = self._evaluate(term.expression)
                if isinstance(term.expression, Call) and self.blueprint.fills:
                    averaged = self._evaluate(term.expression, by_average=True)
                    values = np.where(np.isfinite(values), values, averaged)
                if term.power == 1:
                    parts[0, position] = values
                    continue
                power = base = twofold.exact_sum(values, np.array(-term.shift))[: len(parts)]
                for _ in range(term.power - 1):
                    power = twofold.multiply(power, base)
                parts[:, position] = power
        return parts[0].T, parts[1].T if has_remainders else None

    def codes(self, terms: Sequence[CategoryTerm]) -> Integers:
        codes = np.empty((len(self.batch), len(terms)), dtype=np.intp, order="F")
        for position, term in enumerate(terms):
            codes[:, position] = self.level_codes(term)
        return codes

    def level_codes(self, term: CategoryTerm) -> Integers:
        if term.source not in self._codes:
            self._codes[term.source] = encode(labels_of(self.batch.column(term.source)), term)
        return self._codes[term.source]

    def target(self) -> Floats:
        target = self.blueprint.target
        if self.blueprint.readings[target.column].kind == "category":
            classes = self.batch.column(target.column).cast(pl.Enum(target.classes), strict=False)
            return classes.to_physical().cast(pl.Float64).to_numpy()
        values = self.batch.numbers([target.column])[:, 0]
        with np.errstate(all="ignore"):
            return FUNCTIONS[target.transform](values) if target.transform else values

    def raw(self, name: str) -> Floats:
        """A number or date column, with NaN for its blanks."""
        if name not in self._values:
            is_date = self.blueprint.readings[name].kind == "date"
            self._values[name] = (
                years_of(self.batch.column(name)) if is_date else self.batch.numbers([name])[:, 0]
            )
        return self._values[name]

    def blank(self, name: str) -> Mask:
        return is_blank(self.batch, name, self.blueprint.readings)

    def plain_block(self, terms: Sequence[Term]) -> Block:
        """A block of unfilled columns, with no target."""
        columns = [self.raw(term.source) for term in terms if isinstance(term, NumberTerm)]
        rows = len(self.batch)
        return Block(
            np.array(columns).reshape(len(columns), rows).T,
            self.codes([term for term in terms if isinstance(term, CategoryTerm)]),
            np.zeros(rows),
            np.arange(rows),
        )

    def _evaluate(self, expression: Expression, by_average: bool = False) -> Floats:
        match expression:
            case Column(name):
                return self._filled(name, by_average)
            case Blank(name):
                return self.blank(name).astype(float)
            case Level(name, level):
                term = self.blueprint.coded[name]
                codes = self.level_codes(term)
                return np.where(codes < 0, term.counts[level] / sum(term.counts), codes == level)
            case Call(function, arguments):
                values = [self._evaluate(argument, by_average) for argument in arguments]
                apply = FUNCTIONS[function] if len(values) == 1 else OPERATORS[function]
                return apply(*values)
        return np.array(expression, dtype=float)

    def _filled(self, name: str, by_average: bool) -> Floats:
        values, fills = self.raw(name), self.blueprint.fills
        if fills is None or name not in fills.columns:
            return values
        guesses = fills.averages if by_average else self._fill_values.T
        return np.where(np.isnan(values), guesses[fills.columns.index(name)], values)

    @cached_property
    def _fill_values(self) -> Floats:
        fills = self.blueprint.fills
        assert fills is not None
        inputs = self.plain_block(fills.inputs)
        np.copyto(inputs.numbers, fills.means, where=np.isnan(inputs.numbers))
        return fills.regressions.outputs(inputs)


_FEW_ROWS = 256


def encode(labels: pl.Series, term: CategoryTerm) -> Integers:
    """Each label's position among the term's levels."""
    # Kept on the term, since building either look-up costs more than a small batch does.
    cache = term.__dict__
    if len(labels) <= _FEW_ROWS:
        if "positions" not in cache:
            cache["positions"] = {level: code for code, level in enumerate(term.levels)}
        codes = np.array([cache["positions"].get(x, UNSEEN) for x in labels.to_list()], np.intp)
    else:
        if "enum" not in cache:
            cache["enum"] = pl.Enum(term.levels)
        physical = labels.cast(cache["enum"], strict=False).to_physical()
        codes = physical.cast(pl.Int64).fill_null(UNSEEN).to_numpy()
    return _with_other_blanks(codes, labels, term) if codes.min(initial=0) < 0 else codes


def _with_other_blanks(codes: Integers, labels: pl.Series, term: CategoryTerm) -> Integers:
    """One program saves a gap as NA and another as nothing, so each stands in for the other."""
    spellings = (MISSING_SPELLINGS - {"none"}) | {BLANK_LEVEL}
    known = [code for code, level in enumerate(term.levels) if level.casefold() in spellings]
    if len(known) != 1:
        return codes
    is_gap = labels.str.to_lowercase().is_in(list(spellings)).to_numpy()
    return np.where(is_gap, known[0], codes)
