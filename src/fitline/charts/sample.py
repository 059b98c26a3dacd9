"""The rows that charts draw, and the table's own columns as recovered from their terms."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from msgspec import structs

from fitline.block import UNSEEN, Block, Floats, Integers, Layout, Mask
from fitline.design.blueprint import Blueprint, Cells
from fitline.design.terms import (
    INVERSES,
    Blank,
    Call,
    Column,
    Expression,
    Level,
    NumberTerm,
    parts_of,
)
from fitline.errors import FitlineError, counted, quoted, suggestion
from fitline.passes.split import draw_rows
from fitline.tables import find_column


@dataclass(frozen=True, eq=False)
class Variable:
    """A column of the table, or a formula's term whose columns cannot be told from it."""

    name: str
    source: str
    values: Any  # numbers, NaN where they were filled in; or the levels' codes
    levels: tuple[str, ...] = ()
    term: int | None = None  # its place among the numeric terms, if it is no column

    @property
    def varies(self) -> bool:
        known = self.values[np.isfinite(self.values)]
        return bool(len(known) and np.ptp(known))

    def commonest(self, most: int) -> Integers:
        """The codes of the levels with the most rows, in their own order."""
        counts = np.bincount(self.values[self.values >= 0], minlength=len(self.levels))
        return np.sort(np.argsort(-counts, kind="stable")[: min(most, np.count_nonzero(counts))])


@dataclass(frozen=True, eq=False)
class Sample:
    blueprint: Blueprint
    block: Block
    total: int  # the rows that it was drawn from
    noun: str = "training row"
    leading: tuple[str, ...] = ()  # columns, the most important first

    def __len__(self) -> int:
        return len(self.block)

    def thinned(self, most: int) -> "Sample":
        if len(self) <= most:
            return self
        drawn = draw_rows(most / len(self), 0, len(self), seed=1)
        return replace(self, block=self.block.take(drawn))

    def typical(self) -> "Sample":
        """One row, with each term at its mean and each category at its mean effect."""
        row = self.block.take(slice(1))
        numbers, codes = (self.shares @ self.block.numbers)[None], np.full_like(row.codes, UNSEEN)
        return replace(self, block=replace(row, numbers=numbers, codes=codes))

    @cached_property
    def shares(self) -> Floats:
        """Each row's part of the whole weight."""
        weights = np.ones(len(self)) if self.block.weights is None else self.block.weights
        return np.asarray(weights / weights.sum())

    @property
    def extent(self) -> str:
        """The sentence that ends a caption."""
        whole = counted(self.total, self.noun)
        return f"A sample of {len(self):,} of {whole}." if len(self) < self.total else f"{whole}."

    @cached_property
    def target(self) -> Variable:
        """In its own units, whatever a formula made of it."""
        target, values = self.blueprint.target, self.block.target
        own = values.astype(np.intp) if target.classes else target.restore(values)
        return Variable(target.column, target.column, own, target.classes)

    @cached_property
    def variables(self) -> list[Variable]:
        """The most important first."""
        categories = (
            Variable(term.name, term.source, self._codes[term.source], term.levels)
            for term in self.blueprint.categories
        )
        found = [*self._number_variables(), *categories]
        if not self.leading:
            return sorted(found, key=lambda variable: -self._association(variable))
        ranks = {name: rank for rank, name in enumerate(self.leading)}
        return sorted(found, key=lambda variable: ranks.get(variable.source, len(ranks)))

    def find(self, column: str, among: Sequence[Variable]) -> list[Variable]:
        name = find_name(column, [name for v in among for name in (v.name, v.source)])
        return [variable for variable in among if name in (variable.name, variable.source)]

    def can_set(self, variable: Variable) -> bool:
        """Whether every term that follows from the variable can be worked out anew."""
        if variable.term is None:
            return all(self._is_known(t.expression) for t in self._following(variable).values())
        needed = _read_by(self.blueprint.numbers[variable.term].expression)
        readers = (self._readers[kind, name] for name in needed for kind in (Column, Level))
        return all(place == variable.term for places in readers for place in places)

    def setting(self, variable: Variable, values: Any) -> Block:
        """Every row with the variable at the first value, then at the second, and so on."""
        index, values = np.tile(np.arange(len(self)), len(values)), np.repeat(values, len(self))
        block = self.block.take(index)  # a copy
        if variable.term is not None:
            block.numbers[:, variable.term] = values
            return block
        following = self._following(variable)
        needed = {name for term in following.values() for name in _read_by(term.expression)}
        numbers = {name: self._numbers[name][index] for name in needed & self._numbers.keys()}
        codes = {name: self._codes[name][index] for name in needed & self._codes.keys()}
        if variable.levels:
            codes[variable.source] = values
            block.codes[:, list(self._codes).index(variable.source)] = values
        else:
            numbers[variable.source] = values
        blueprint = structs.replace(
            self.blueprint,
            terms=tuple(following.values()),
            factors=tuple(self.blueprint.coded.values()),
            fills=None,
        )
        block.numbers[:, list(following)] = _Given(blueprint, numbers, codes, values).numbers()[0]
        return block

    def _association(self, variable: Variable) -> float:
        """The share of variance that it and the target have in common, which needs no model."""
        pair = sorted((variable, self.target), key=lambda each: len(each.levels))
        known = np.isfinite(variable.values) & (variable.values >= 0 if variable.levels else True)
        y, x = (each.values[known] for each in pair)
        if len(y) < 3 or not np.ptp(y) or not np.ptp(x):
            return 0.0
        y = (y - y.mean()) / y.std()
        if not pair[1].levels:
            return float(np.mean(y * (x - x.mean()) / x.std()) ** 2)
        counts = np.bincount(x)
        between = (np.bincount(x, y) ** 2 / np.maximum(counts, 1)).sum()
        return float(between - np.count_nonzero(counts) + 1) / len(y)  # less what chance gives

    def _following(self, variable: Variable) -> dict[int, NumberTerm]:
        kinds = (Level,) if variable.levels else (Column, Blank)
        places = (place for kind in kinds for place in self._readers[kind, variable.source])
        return {place: self.blueprint.numbers[place] for place in sorted(places)}

    @cached_property
    def _readers(self) -> defaultdict[tuple[type, str], list[int]]:
        """The numeric terms that read each column, by how they read it."""
        readers: defaultdict[tuple[type, str], list[int]] = defaultdict(list)
        for place, term in enumerate(self.blueprint.numbers):
            for part in parts_of(term.expression):
                readers[type(part), part.name].append(place)
        return readers

    def _is_known(self, expression: Expression) -> bool:
        return all(
            part.name in (self._codes if isinstance(part, Level) else self._numbers)
            for part in parts_of(expression)
        )

    @cached_property
    def _codes(self) -> dict[str, Integers]:
        sources = (term.source for term in self.blueprint.categories)
        return dict(zip(sources, self.block.codes.T, strict=True))

    @cached_property
    def _numbers(self) -> dict[str, Floats]:
        """Each number column that is a term, or is inside a function that can be undone."""
        found: dict[str, Floats] = {}
        for term, values in zip(self.blueprint.numbers, self.block.numbers.T, strict=True):
            match term.expression:
                case Column(name) if term.power == 1:
                    found[name] = values
                case Call(function, (Column(name),)) if function in INVERSES:
                    found.setdefault(name, INVERSES[function](values))
        return found

    def _number_variables(self) -> Iterator[Variable]:
        pairs = list(zip(self.blueprint.numbers, self.block.numbers.T, strict=True))
        blanks = {t.source: values > 0 for t, values in pairs if isinstance(t.expression, Blank)}
        for name, values in self._numbers.items():
            label = f"{name} (year)" if self.blueprint.readings[name].kind == "date" else name
            yield Variable(label, name, np.where(blanks.get(name, False), np.nan, values))
        for place, (term, values) in enumerate(pairs):
            if not isinstance(term.expression, Blank) and not self._is_known(term.expression):
                yield Variable(term.name, term.source, values, term=place)


def find_name(column: str, names: list[str]) -> str:
    names = list(dict.fromkeys(names))
    name = column if column in names else find_column(column, names)
    if name is None:
        hint = suggestion(column, names) if names else "Leave the column out."
        raise FitlineError(f"The model has no column {quoted(column)} to chart. {hint}")
    return name


def mean_row(layout: Layout, block: Block, shares: Floats) -> Floats:
    """The mean of each position of the layout, so that `row @ weights` is the mean output."""
    parts = [np.ones(1), shares @ block.numbers]
    for codes, count in zip(block.codes.T, layout.levels, strict=True):
        seen = np.bincount(codes[codes >= 0], shares[codes >= 0], count)
        parts.append(seen / (seen.sum() or 1))
    return np.concatenate(parts)


def term_spreads(blueprint: Blueprint) -> Floats:
    """The training SD of each position of the layout; a level's is that of its indicator."""
    shares = [np.array(term.counts) / sum(term.counts) for term in blueprint.categories]
    numbers = blueprint.spread.sd if blueprint.spread else np.ones(len(blueprint.numbers))
    return np.concatenate([[0], numbers, *(np.sqrt(share * (1 - share)) for share in shares)])


def _read_by(expression: Expression) -> set[str]:
    return {part.name for part in parts_of(expression) if not isinstance(part, Blank)}


@dataclass(frozen=True)
class _Columns:
    columns: dict[str, Floats]
    rows: int

    def __len__(self) -> int:
        return self.rows

    def column(self, name: str) -> Any:
        raise KeyError(name)

    def numbers(self, names: Sequence[str]) -> Floats:
        return np.column_stack([self.columns[name] for name in names])


class _Given(Cells):
    """Cells whose columns are handed over as numbers and codes, with no blanks."""

    def __init__(
        self,
        blueprint: Blueprint,
        numbers: dict[str, Floats],
        codes: dict[str, Integers],
        rows: Any,
    ) -> None:
        super().__init__(blueprint, _Columns(numbers, len(rows)))
        self._values, self._codes = numbers, codes

    def blank(self, name: str) -> Mask:
        return np.zeros(len(self.batch), dtype=bool)
