"""Scoring a model on a table that has the target."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from fitline.block import Floats
from fitline.design.blueprint import Blueprint, Cells
from fitline.design.faults import RowFault
from fitline.design.survey import RowRule, refuse_infinity
from fitline.design.terms import Target
from fitline.errors import FitlineError, listed, quoted
from fitline.passes.runner import Progress, Runner
from fitline.passes.split import scramble
from fitline.results.replay import match_columns, predicted_block, replay
from fitline.results.result import Result, Scores
from fitline.results.scores import Tally, auc, merged, tally
from fitline.tables import Batch, Piece, Table, find_column

_AUC_ROWS = 500_000


@dataclass(frozen=True)
class _Scored:
    read: int
    used: int
    tally: Tally
    ranked: Floats | None  # for two classes: rows of score, class and weight


def evaluate(
    result: Result, table: Table, target: str, runner: Runner, progress: Progress
) -> Scores:
    """Rows with a blank target, or with no prediction, are counted and left out."""
    names, rule = scored_columns(result.blueprint, table, target)
    score, collect = partial(_score, result, rule), partial(_collect, table.name)
    return replay(result.blueprint, table, names, score, collect, runner, progress)


def scored_columns(
    blueprint: Blueprint, table: Table, target: str
) -> tuple[dict[str, str], RowRule]:
    """The table's spelling of each column that scoring reads, and which rows take part."""
    weights = blueprint.weights
    if weights and find_column(weights, table.columns) is None:
        weights = None
    names = match_columns([*blueprint.features, target, *filter(None, [weights])], table)
    if target in blueprint.features:
        raise FitlineError(f"{quoted(target)} is one of the model's features. Name its target.")
    names[blueprint.target.column] = names.pop(target)
    return names, RowRule(blueprint.target.column, weights=weights)


def _score(result: Result, rule: RowRule, batch: Batch, _: Piece) -> _Scored:
    blueprint, target = result.blueprint, result.blueprint.target
    cells = Cells(blueprint, batch)
    outputs = predicted_block(result, cells)[1]
    keep = rule.apply(batch, blueprint.readings)[0] & ~np.isnan(outputs[:, 0])
    if blueprint.readings[target.column].kind == "number":
        refuse_infinity([target.column], batch.numbers([target.column]))
    actual = cells.target()
    if target.classes:
        if len(strange := np.flatnonzero(keep & ~np.isin(actual, range(len(target.classes))))):
            value = batch.column(target.column)[int(strange[0])]
            cause = f"The model never saw the class {quoted(value)}"
            remedy = f"It knows {listed(target.classes)}: correct the row, or fit again."
            raise RowFault(int(strange[0]), cause, remedy)
    elif target.transform:  # score against the cells themselves, which the transform may not accept
        actual, outputs = cells.raw(target.column), target.restore(outputs)
        target = Target(target.column)
    weights = batch.numbers([rule.weights])[:, 0] if rule.weights else np.ones(len(batch))
    if not keep.all():
        outputs, actual, weights = outputs[keep], actual[keep], weights[keep]
    ranked = np.column_stack([outputs, actual, weights]) if len(target.classes) == 2 else None
    return _Scored(len(batch), len(actual), tally(target, outputs, actual, weights), ranked)


def _collect(source: str, pieces: Iterator[_Scored]) -> Scores:
    read = used = halvings = 0
    total, ranked, lots = None, np.empty((0, 3)), np.empty(0, dtype=np.uint64)
    for piece in pieces:
        total = merged(total, piece.tally) if total else piece.tally
        if piece.ranked is not None:
            ranked = np.concatenate([ranked, piece.ranked])
            lots = np.concatenate([lots, scramble(np.arange(used, used + piece.used), 0, 0)])
            while True:  # keep the rows with the smallest lots, halving the share as needed
                drawn = lots <= np.uint64((2**64 - 1) >> halvings)
                ranked, lots = ranked[drawn], lots[drawn]
                if len(lots) <= _AUC_ROWS:
                    break
                halvings += 1
        read, used = read + piece.read, used + piece.used
    if not total or not used:
        raise FitlineError(f"No row of {source} can be scored. Fill in the target column.")
    scores = total.scores()
    if len(ranked):
        scores["auc"] = auc(*ranked.T)
    sampled = {"sample_rows": len(ranked)} if halvings else {}
    return {**scores, **sampled, "rows": {"read": read, "used": used}}
