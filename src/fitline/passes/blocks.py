"""`fold` and `map` over the blocks of a surveyed table."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import add
from typing import Any, TypeVar

import numpy as np

from fitline.block import Block, Floats, Integers, Layout
from fitline.design.blueprint import Blueprint, Cells
from fitline.design.survey import RowRule, years_of
from fitline.passes.runner import Progress, Runner, no_progress
from fitline.passes.split import Split
from fitline.passes.spool import Source
from fitline.tables import Batch, Readings

T = TypeVar("T")

_FIRST_ROWS = 32


@dataclass(frozen=True)
class Part:
    source: Source
    start: int  # the number of its first row


@dataclass(frozen=True)
class Recipe:
    """Turns a part into a block. It travels to workers."""

    blueprint: Blueprint
    readings: Readings
    rule: RowRule | None = None  # None when every row is used
    split: Split = Split()  # noqa: RUF009
    cluster: str | None = None
    order_by: str | None = None
    precise: bool = False
    # Makes some other block than the model's own from the same rows.
    view: Callable[[Cells], Block] | None = None

    def block(self, part: Part) -> Block:
        batch = part.source.read(self.readings)
        stop = part.start + len(batch)
        if self.view:
            block = self.view(Cells(self.blueprint, batch))
            block = replace(block, rows=np.arange(part.start, stop))
        else:
            block = self.blueprint.block(batch, part.start, precise=self.precise)
        if self.split.groups > 1 or self.cluster:
            order = None if self.split.cuts is None else self.order(batch)
            groups = self.split.assign(part.start, stop, order)
            block = replace(block, groups=groups, clusters=self._clusters(batch))
        if self.rule:
            keep, left_out = self.rule.apply(batch, self.readings)
            return block.take(np.flatnonzero(keep)) if left_out else block
        return block

    def order(self, batch: Batch) -> Floats:
        assert self.order_by is not None
        if self.readings[self.order_by].kind == "date":
            return years_of(batch.column(self.order_by))
        return batch.numbers([self.order_by])[:, 0]

    def _clusters(self, batch: Batch) -> Integers | None:
        """A 64-bit hash names each cluster, so that their number needs no survey and no limit."""
        return batch.column(self.cluster).hash().to_numpy() if self.cluster else None


@dataclass(frozen=True)
class Passes:
    """Functions run on other threads or machines: they must pickle, and leave shared state alone.

    They are never given an empty block.
    """

    runner: Runner
    parts: Sequence[Part]
    recipe: Recipe
    progress: Progress = no_progress

    @property
    def layout(self) -> Layout:
        return self.recipe.blueprint.layout

    def map(self, function: Callable[[Block], T], label: str = "Fitting") -> Iterator[T]:
        """The function's result for each block, in order."""
        work = partial(_on_block, function, self.recipe)
        for done, results in enumerate(self.runner.map(work, self.parts), start=1):
            self.progress(label, done / len(self.parts))
            yield from results

    def fold(
        self, function: Callable[[Block], T], merge: Callable[[T, T], T], label: str = "Fitting"
    ) -> T:
        return reduce(merge, self.map(function, label))

    def first(self) -> Block:
        """The first blocks, up to enough rows for their mean to be nobody's own values."""
        blocks: list[Block] = []
        for part in self.parts:
            blocks.append(self.recipe.block(part))
            if sum(map(len, blocks)) >= _FIRST_ROWS:
                break
        return Block.join(blocks)

    def following(self, **changes: Any) -> "Passes":
        """The same passes, with these fields of the recipe changed."""
        return replace(self, recipe=replace(self.recipe, **changes))


def add_each(a: list[T], b: list[T]) -> list[T]:
    """The merge of a pass that keeps several sums."""
    return list(map(add, a, b))


def _on_block(function: Callable[[Block], T], recipe: Recipe, part: Part) -> list[T]:
    block = recipe.block(part)
    return [function(block)] if len(block) else []
