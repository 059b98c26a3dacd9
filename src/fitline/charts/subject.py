"""What charts are drawn from: a result, and whatever rows there are to show it on."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fitline.block import Block
from fitline.charts.chart import InapplicableError
from fitline.charts.sample import Sample
from fitline.design.blueprint import Cells
from fitline.design.survey import RowRule
from fitline.errors import FitlineError
from fitline.fitting.assembly import Fitted
from fitline.passes.runner import Threads, no_progress
from fitline.passes.split import scramble
from fitline.results.evaluation import scored_columns
from fitline.results.replay import predicted_block, replay
from fitline.results.result import Result
from fitline.results.trace import Trace
from fitline.tables import Batch, Piece, Table

_MOST_ROWS = 5_000
_MOST_CELLS = 1_000_000


class NeedsRowsError(InapplicableError):
    """The chart would apply, if there were rows to draw."""


@dataclass(frozen=True)
class Subject:
    result: Result
    rows: Sample | None
    trace: Trace | None = None
    source: str | None = None  # the table that the rows came from, if they are not the fit's own

    @staticmethod
    def of_fit(fitted: Fitted) -> "Subject":
        result, sample = fitted.result, None
        if fitted.rows is not None:
            leading = tuple(result.diagnostics.importance)
            sample = Sample(result.blueprint, fitted.rows, result.training_rows, leading=leading)
        return Subject(result, sample, fitted.trace)

    @staticmethod
    def of_table(fitted: Fitted, table: Table, target: str) -> "Subject":
        """A seeded sample of the rows that have a target and a prediction, in one pass."""
        result, blueprint = fitted.result, fitted.result.blueprint
        names, rule = scored_columns(blueprint, table, target)
        usable = partial(_usable, result, rule)
        most = max(200, min(_MOST_ROWS, _MOST_CELLS // (1 + len(blueprint.terms))))
        draw = partial(_draw, most)
        block, total = replay(blueprint, table, names, usable, draw, Threads(), no_progress)
        if block is None or not total:
            raise FitlineError(f"No row of {table.name} can be drawn. Fill in the target column.")
        sample = Sample(blueprint, block, total, "row", tuple(result.diagnostics.importance))
        return Subject(result, sample, fitted.trace, table.name)

    @property
    def sample(self) -> Sample:
        if self.rows is None:
            raise NeedsRowsError("a model's file holds no rows")
        return self.rows


def _usable(result: Result, rule: RowRule, batch: Batch, _: Piece) -> tuple[int, Block]:
    cells = Cells(result.blueprint, batch)
    block, outputs = predicted_block(result, cells)
    weights = batch.numbers([rule.weights])[:, 0] if rule.weights else None
    block = replace(block, target=cells.target(), weights=weights)
    keep = rule.apply(batch, result.blueprint.readings)[0] & ~np.isnan(outputs[:, 0])
    classes = result.blueprint.target.classes
    keep &= np.isin(block.target, range(len(classes))) if classes else np.isfinite(block.target)
    return len(batch), block.take(keep)


def _draw(most: int, pieces: Iterator[tuple[int, Block]]) -> tuple[Block | None, int]:
    """The rows with the smallest lots, which do not depend on how the table was cut up."""
    kept, read, total = None, 0, 0
    for height, block in pieces:
        drawn = _smallest_lots(replace(block, rows=block.rows + read), most)
        kept = drawn if kept is None else _smallest_lots(Block.join([kept, drawn]), most)
        read, total = read + height, total + len(block)
    return kept, total


def _smallest_lots(block: Block, most: int) -> Block:
    if len(block) <= most:
        return block
    return block.take(np.sort(np.argpartition(scramble(block.rows, 0, 0), most)[:most]))
