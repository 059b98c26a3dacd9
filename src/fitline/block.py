"""A block of rows as the engines see it: numbers and codes, with no names."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]

UNSEEN = -1


@dataclass(frozen=True)
class Block:
    """Its arrays may be views of the user's own, in any layout: never write to them."""

    numbers: Floats  # (rows, numeric terms)
    codes: Integers  # (rows, categories): each row's level, or UNSEEN
    target: Floats  # for classes, the class's position
    rows: Integers  # positions in the whole table, from 0
    weights: Floats | None = None
    groups: Integers | None = None  # the fold or hold-out of each row; None means all are 0
    clusters: Integers | None = None
    remainders: Floats | None = None  # what rounding took from `numbers`, in precise passes

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, index: slice | Integers | Mask) -> "Block":
        taken: list[Any] = [None if p is None else _rows_of(p, index) for p in vars(self).values()]
        return Block(*taken)

    def within(self, groups: Sequence[int]) -> "Block":
        """The rows that belong to any of these groups."""
        if self.groups is None:
            return self if 0 in groups else self.take(slice(0))
        chosen = np.isin(self.groups, groups, kind="table")
        return self if chosen.all() else self.take(np.flatnonzero(chosen))

    @staticmethod
    def join(blocks: Sequence["Block"]) -> "Block":
        if len(blocks) == 1:
            return blocks[0]
        columns = ([getattr(block, field.name) for block in blocks] for field in fields(Block))
        joined: list[Any] = [None if c[0] is None else np.concatenate(c) for c in columns]
        return Block(*joined)


def _rows_of(array: NDArray[Any], index: slice | Integers | Mask) -> NDArray[Any]:
    """`array[index]`, but `take` is several times faster on a contiguous matrix."""
    if isinstance(index, slice) or index.dtype == np.bool_:
        return array[index]
    if not array.size:
        return np.empty((len(index), *array.shape[1:]), array.dtype)
    if array.flags.c_contiguous:
        return array.take(index, axis=0)
    return array.T.take(index, axis=1).T if array.flags.f_contiguous else array[index]


@dataclass(frozen=True)
class Layout:
    """Where each coefficient stands: the constant, the numbers, then every level of each category.

    `order` lists those positions as the user sees them, which decides what counts as "later".
    """

    numbers: int
    levels: tuple[int, ...]
    intercept: bool
    order: tuple[int, ...]

    @property
    def size(self) -> int:
        return 1 + self.numbers + sum(self.levels)

    @property
    def number_span(self) -> slice:
        return slice(1, 1 + self.numbers)

    @cached_property
    def level_spans(self) -> tuple[slice, ...]:
        edges = accumulate(self.levels, initial=1 + self.numbers)
        return tuple(slice(start, stop) for start, stop in pairwise(edges))
