"""Reading a new table as the model's own was read."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

import numpy as np
import polars as pl

from fitline.block import Block, Floats
from fitline.design.blueprint import Blueprint, Cells
from fitline.design.faults import locating
from fitline.design.survey import refuse_infinity
from fitline.errors import FitlineError, listed, quoted, suggestion
from fitline.linear import Linear
from fitline.passes.runner import Progress, Runner
from fitline.results.result import Result
from fitline.tables import Batch, Piece, Reading, Readings, Table, find_column

T = TypeVar("T")
R = TypeVar("R")


@dataclass(frozen=True)
class _Renamed:
    """A batch that answers to the model's spelling of its columns."""

    batch: Batch
    names: dict[str, str]

    def __len__(self) -> int:
        return len(self.batch)

    def column(self, name: str) -> pl.Series:
        return self.batch.column(self.names[name])

    def numbers(self, names: Sequence[str]) -> Floats:
        return self.batch.numbers([self.names[name] for name in names])


def replay(
    blueprint: Blueprint,
    table: Table,
    names: dict[str, str],
    function: Callable[[Batch, Piece], T],
    collect: Callable[[Iterator[T]], R],
    runner: Runner,
    progress: Progress,
) -> R:
    """Collect the function's result for each piece. `collect` starts again if a reading changes.

    `names` gives the table's spelling of each column that the function will ask for.
    """
    wanted = {theirs: blueprint.readings[ours] for ours, theirs in names.items()}
    if not wanted:  # a model of the mean alone still needs the number of rows
        wanted = {table.columns[0]: Reading("category")}

    def results(readings: Readings) -> Iterator[T]:
        found = runner.map(partial(_on_piece, function, readings, names), table.pieces())
        for done, result in enumerate(locating(table, found), start=1):
            progress("Predicting", table.progress(done))
            yield result

    return table.settle(wanted, lambda readings: collect(results(readings)))


def match_columns(needed: Sequence[str], table: Table) -> dict[str, str]:
    present = set(table.columns)
    found = {n: n if n in present else find_column(n, table.columns) for n in needed}
    if absent := [name for name, match in found.items() if match is None]:
        spare = [name for name in table.columns if name not in found.values()]
        hint = suggestion(absent[0], spare) if spare else ""
        raise FitlineError(
            f"The model needs {listed(absent)}, which {table.name} lacks. "
            f"Add or rename {'it' if len(absent) == 1 else 'them'}."
            + (f" {hint}" if hint.endswith("?") else "")
        )
    names = {name: match for name, match in found.items() if match is not None}
    if len(set(names.values())) < len(names):
        twice = next(m for m in names.values() if list(names.values()).count(m) > 1)
        raise FitlineError(f"{quoted(twice)} matches two of the model's columns. Supply them both.")
    return names


def _on_piece(
    function: Callable[[Batch, Piece], T], readings: Readings, names: dict[str, str], piece: Piece
) -> tuple[int, T]:
    batch = piece.read(readings)
    same = all(ours == theirs for ours, theirs in names.items())
    return len(batch), function(batch if same else _Renamed(batch, names), piece)


def predicted_block(result: Result, cells: Cells) -> tuple[Block, Floats]:
    """A block with no target, and the predictor's outputs: NaN where there can be none."""
    blueprint, rows = result.blueprint, len(cells.batch)
    nothing = np.zeros(rows)
    block = Block(cells.numbers()[0], cells.codes(blueprint.categories), nothing, np.arange(rows))
    with np.errstate(all="ignore"):
        outputs = result.predictor.outputs(block)
        # A line passes NaN and infinity on, so its outputs show whether to look at the inputs.
        passes_on = isinstance(result.predictor, Linear) and blueprint.plain_columns is not None
        if not np.isfinite((outputs if passes_on else block.numbers).sum()):
            block = _with_means(blueprint, cells, block)
            outputs = result.predictor.outputs(block)
            outputs[~np.isfinite(block.numbers).all(axis=1) | np.isinf(outputs).any(axis=1)] = (
                np.nan
            )
    if blueprint.drops_blanks:
        for name in blueprint.features:
            outputs[cells.blank(name)] = np.nan
    return block, outputs


def _with_means(blueprint: Blueprint, cells: Cells, block: Block) -> Block:
    names = [name for name in blueprint.features if blueprint.readings[name].kind == "number"]
    if names:
        refuse_infinity(names, cells.batch.numbers(names))
    return replace(block, numbers=cells.completed_numbers()[0])
