"""A model's terms as plain data. They are saved in the model file, and can name no code."""

from collections.abc import Callable, Iterator
from typing import Literal

import numpy as np
from msgspec import Struct

from fitline.block import Floats, Layout

BLANK_LEVEL = "(missing)"

FUNCTIONS: dict[str, Callable[[Floats], Floats]] = {
    "log": np.log,
    "log2": np.log2,
    "log10": np.log10,
    "log1p": np.log1p,
    "sqrt": np.sqrt,
    "exp": np.exp,
    "abs": np.abs,
}
OPERATORS: dict[str, Callable[[Floats, Floats], Floats]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
}
# The functions that a target may go through, each with the way back to its own units.
INVERSES: dict[str, Callable[[Floats], Floats]] = {
    "log": np.exp,
    "log2": np.exp2,
    "log10": lambda values: 10.0**values,
    "log1p": np.expm1,
    "sqrt": lambda values: np.maximum(values, 0) ** 2,
    "exp": lambda values: np.log(np.maximum(values, np.finfo(float).tiny)),
}


class Column(Struct, frozen=True, tag="column", tag_field="kind"):
    """A number column with its blanks filled, or a date in decimal years."""

    name: str


class Blank(Struct, frozen=True, tag="blank", tag_field="kind"):
    """1 where the column was blank."""

    name: str


class Level(Struct, frozen=True, tag="level", tag_field="kind"):
    """1 where a category has this level; the level's share where the category's is unseen."""

    name: str
    level: int


class Call(Struct, frozen=True, tag="call", tag_field="kind"):
    function: str
    arguments: tuple["Expression", ...]

    def __post_init__(self) -> None:
        arguments = 1 if self.function in FUNCTIONS else 2 if self.function in OPERATORS else None
        if len(self.arguments) != arguments:
            raise ValueError(f"unknown function {self.function!r}")


Expression = Column | Blank | Level | Call | float
Variable = Column | Call  # an amount that is filled as a whole where a column of it is blank


class NumberTerm(Struct, frozen=True, tag="number", tag_field="kind", omit_defaults=True):
    """`(expression - shift) ** power`. Shifted powers keep digits that raw ones would lose."""

    name: str
    source: str  # terms of one source are taken together when columns are ranked
    expression: Expression
    power: int = 1
    shift: float = 0.0


class CategoryTerm(Struct, frozen=True, tag="category", tag_field="kind", dict=True):
    name: str
    source: str  # the column: a category, or a date that gives its month
    levels: tuple[str, ...]
    counts: tuple[int, ...]  # 0 for a level that was held out of training

    def __post_init__(self) -> None:
        has_rows = any(self.counts) and min(self.counts) >= 0
        if len(set(self.levels)) != len(self.counts) or not has_rows:
            raise ValueError(f"the levels of {self.name!r} do not match their counts")


Term = NumberTerm | CategoryTerm


class Target(Struct, frozen=True):
    column: str
    transform: Literal["log", "log2", "log10", "log1p", "sqrt", "exp"] | None = None
    classes: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return f"{self.transform}({self.column})" if self.transform else self.column

    def restore(self, values: Floats) -> Floats:
        """Values on the fitted scale, in the column's own units."""
        if self.transform is None:
            return values
        with np.errstate(over="ignore"):
            return INVERSES[self.transform](values)


def parts_of(expression: Expression) -> Iterator[Column | Blank | Level]:
    """The places where an expression reads the table."""
    if isinstance(expression, Call):
        for argument in expression.arguments:
            yield from parts_of(argument)
    elif isinstance(expression, Column | Blank | Level):
        yield expression


def factors_of(expression: Expression) -> Iterator[Expression]:
    if isinstance(expression, Call) and expression.function == "*":
        for argument in expression.arguments:
            yield from factors_of(argument)
    else:
        yield expression


def columns_of(expression: Expression) -> Iterator[str]:
    return (part.name for part in parts_of(expression))


def layout_of(terms: tuple[Term, ...], intercept: bool) -> Layout:
    levels = tuple(len(term.levels) for term in terms if isinstance(term, CategoryTerm))
    numbers = len(terms) - len(levels)
    order, next_number, next_level = [0], 1, 1 + numbers
    for term in terms:
        if isinstance(term, NumberTerm):
            order.append(next_number)
            next_number += 1
        else:
            order.extend(range(next_level, next_level + len(term.levels)))
            next_level += len(term.levels)
    return Layout(numbers, levels, intercept, tuple(order))
