"""Preparation, learned once and replayed on any batch."""

from collections.abc import Callable, Sequence
from functools import cached_property, reduce

import numpy as np
import polars as pl
from msgspec import Struct

from fitline import twofold
from fitline.block import Block, Floats, Integers, Layout, Mask
from fitline.design.faults import RowFault
from fitline.design.levels import encode
from fitline.design.survey import is_blank, labels_of, years_of
from fitline.design.terms import (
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
    Variable,
    columns_of,
    factors_of,
    layout_of,
)
from fitline.errors import quoted
from fitline.linear import Linear
from fitline.tables import Batch, Reading


class Fills(Struct, frozen=True, dict=True, eq=False):
    """Regressions that fill the blanks of `variables` from the features that had none."""

    variables: tuple[Variable, ...]
    inputs: tuple[Term, ...]
    regressions: Linear  # one output for each variable

    @cached_property
    def columns(self) -> set[str]:
        return {name for variable in self.variables for name in columns_of(variable)}


class Spread(Struct, frozen=True, eq=False):
    """Where each numeric term lay in training."""

    mean: Floats
    sd: Floats
    low: Floats
    high: Floats
    crossed_means: Floats  # of `Blueprint.only_crossed`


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
    def variables(self) -> tuple[Variable, ...]:
        factors = (factor for term in self.numbers for factor in factors_of(term.expression))
        amounts = (factor for factor in factors if isinstance(factor, Column | Call))
        return tuple(dict.fromkeys(each for each in amounts if any(columns_of(each))))

    @cached_property
    def only_crossed(self) -> tuple[Variable, ...]:
        """The variables that have no term of their own."""
        if self.plain_columns is not None:
            return ()
        alone = {term.expression for term in self.numbers}
        return tuple(variable for variable in self.variables if variable not in alone)

    @cached_property
    def means(self) -> dict[Expression, float]:
        """What stands in for a blank that has no fill. There is none such in training."""
        if self.spread is None:
            return {}
        pairs = zip(self.numbers, self.spread.mean.tolist(), strict=True)
        alone = {term.expression: mean for term, mean in pairs if term.power == 1}
        crossed = zip(self.only_crossed, self.spread.crossed_means.tolist(), strict=False)
        return alone | dict(crossed)

    @cached_property
    def layout(self) -> Layout:
        return layout_of(self.terms, self.intercept)

    @cached_property
    def features(self) -> tuple[str, ...]:
        """The columns that a prediction needs, in the table's order."""
        computed = (name for term in self.numbers for name in columns_of(term.expression))
        used = {*(self.plain_columns or computed), *self.coded}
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
        self._completed: dict[Variable, Floats] = {}

    def numbers(self, precise: bool = False) -> tuple[Floats, Floats | None]:
        """The numeric terms and, if precise, what rounding took from their powers."""
        if self.blueprint.plain_columns:  # as they are, with no copy and no look for blanks
            return self.batch.numbers(self.blueprint.plain_columns), None
        return self.completed_numbers(precise)

    def completed_numbers(self, precise: bool = False) -> tuple[Floats, Floats | None]:
        terms = self.blueprint.numbers
        has_remainders = precise and any(term.power > 1 for term in terms)
        parts = np.zeros((1 + has_remainders, len(terms), len(self.batch)))
        with np.errstate(all="ignore"):
            for position, term in enumerate(terms):
                values = self._evaluate(term.expression)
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

    def plain_block(self, terms: Sequence[Term], value: Callable[[Expression], Floats]) -> Block:
        """A block of some other terms than the model's own, with no target."""
        columns = [value(term.expression) for term in terms if isinstance(term, NumberTerm)]
        rows = len(self.batch)
        return Block(
            np.array(columns).reshape(len(columns), rows).T,
            self.codes([term for term in terms if isinstance(term, CategoryTerm)]),
            np.zeros(rows),
            np.arange(rows),
        )

    def as_given(self, expression: Expression) -> Floats:
        """NaN where a column of it is blank."""
        match expression:
            case Column(name):
                return self.raw(name)
            case Blank(name):
                return self.blank(name).astype(float)
            case Level(name, level):
                term = self.blueprint.coded[name]
                codes = self.level_codes(term)
                return np.where(codes < 0, term.counts[level] / sum(term.counts), codes == level)
            case Call(function, arguments):
                values = list(map(self.as_given, arguments))
                with np.errstate(all="ignore"):
                    if len(values) == 1:
                        return FUNCTIONS[function](*values)
                    return OPERATORS[function](*values)
        return np.array(expression, dtype=float)

    def _evaluate(self, expression: Expression) -> Floats:
        return reduce(np.multiply, map(self._complete, factors_of(expression)))

    def _complete(self, factor: Expression) -> Floats:
        if not isinstance(factor, Column | Call):
            return self.as_given(factor)
        if factor not in self._completed:
            values = self.as_given(factor)
            if np.isnan(values).any():
                blank = np.any([self.blank(name) for name in columns_of(factor)], axis=0)
                values = np.where(blank, self._guess(factor), values)
            self._completed[factor] = values
        return self._completed[factor]

    def _guess(self, variable: Variable) -> Floats | float:
        fills = self.blueprint.fills
        if fills and variable in fills.variables:
            return self._fill_values[:, fills.variables.index(variable)]
        return self.blueprint.means.get(variable, np.nan)

    @cached_property
    def _fill_values(self) -> Floats:
        fills = self.blueprint.fills
        assert fills is not None
        return fills.regressions.outputs(self.plain_block(fills.inputs, self._complete))
