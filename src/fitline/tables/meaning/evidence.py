"""The cells seen so far, from which a column's reading is guessed."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import filterfalse, islice

import polars as pl

from fitline.tables.meaning.cells import AMBIGUOUS_POINT, is_missing
from fitline.tables.meaning.dates import Date, parsed, spelled_date
from fitline.tables.meaning.numbers import ZERO_LED, Number, is_plain, spelled_number
from fitline.tables.table import ReadOptions

is_whole = re.compile(r"[0-9]+").fullmatch


class Stray(Exception):
    """A cell that does not belong. `problem` follows its value and place in the message."""

    def __init__(self, cell: str, problem: str) -> None:
        self.cell, self.problem = cell, problem


class Ambiguous(Stray):
    """A cell with two meanings. Any cell of the column that `settles` accepts would decide."""

    def __init__(self, cell: str, problem: str, settles: Callable[[str], bool]) -> None:
        super().__init__(cell, problem)
        self.settles = settles


class Evidence:
    """The cells of one column that hold something, without their padding."""

    def __init__(self, cells: Iterable[str | None], stored: bool = False) -> None:
        self.seen = Counter(map(str.strip, filter(None, cells)))
        self.seen.pop("", None)
        self.counts = dict(self.seen)
        others = list(filterfalse(is_plain, self.seen))
        for cell in filter(is_missing, others):
            del self.counts[cell]
        self.is_plain = len(others) == len(self.seen) - len(self.counts)
        self.stored = stored  # the source held numbers, which were only made text to be judged

    def adding(self, cells: Iterable[str]) -> "Evidence":
        return Evidence([*self.seen.elements(), *cells])

    @cached_property
    def is_whole(self) -> bool:
        return self.is_plain and all(map(is_whole, self.counts))

    @cached_property
    def is_zero_padded(self) -> bool:
        return self.is_whole and any(map(ZERO_LED.fullmatch, self.counts))

    @cached_property
    def numbers(self) -> dict[str, Number]:
        cells = list(self.counts)
        if cells and self.is_plain:
            # The largest, one with a point and one whose point must be decimal speak for them all.
            pointed = [cell for cell in cells if "." in cell]
            sure = islice(filterfalse(AMBIGUOUS_POINT.fullmatch, pointed), 1)
            cells = [*pointed[:1], *sure, max(cells, key=lambda cell: abs(float(cell)))]
        return {cell: number for cell in cells if (number := spelled_number(cell))}

    @cached_property
    def is_numeric(self) -> bool:
        return self.is_plain or len(self.numbers) == len(self.counts)

    @cached_property
    def dates(self) -> dict[str, Date]:
        return {cell: date for cell in self.counts if (date := spelled_date(cell))}

    def are_most(self, cells: Iterable[str]) -> bool:
        """Whether these are most of the cells, or most of a good many distinct values."""
        counts = [self.counts[cell] for cell in cells]
        if 2 * sum(counts) > sum(self.counts.values()):
            return True
        return len(counts) >= 4 and 2 * len(counts) > len(self.counts) + 1

    def written_as(self, date_format: str) -> list[str]:
        cells = pl.Series(list(self.counts), dtype=pl.String)
        return cells.filter(parsed(cells, date_format).is_not_null()).to_list()


@dataclass(frozen=True)
class Context:
    """What the rest of the table says about a column that cannot speak for itself."""

    options: ReadOptions
    delimiter: str | None
    is_workbook: bool
    columns: Callable[[], Iterable[Evidence]]

    @cached_property
    def decimal(self) -> str | None:
        numeric = (c for c in self.columns() if c.is_numeric and not c.stored)
        marks = {n.marks for column in numeric for n in column.numbers.values()} - {".,"}
        return marks.pop() if len(marks) == 1 else None

    @cached_property
    def date_order(self) -> str | None:
        dated = (column for column in self.columns() if not column.is_plain)
        orders = {date.only_order for column in dated for date in column.dates.values()} - {""}
        return orders.pop() if len(orders) == 1 else None
