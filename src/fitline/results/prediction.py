"""Predictions for new rows, with their intervals and notes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fitline.block import Block, Floats, Mask
from fitline.design.blueprint import Blueprint, Cells
from fitline.design.levels import gap_level
from fitline.design.terms import BLANK_LEVEL, Call, Column
from fitline.errors import FitlineError, quoted, suggestion
from fitline.exact.moments import DENSE_LEVELS
from fitline.results.replay import predicted_block
from fitline.results.result import Result
from fitline.results.scores import likeliest, probabilities
from fitline.tables import Batch, Piece

INTERVALS = ("conformal", "classical", "confidence", "none")
# With fewer rows than this, the classical formula beats calibrating on residuals.
_CONFORMAL_ROWS = 500
# An input is far outside when it passes the training range by this share of that range.
_FAR = 0.5


@dataclass(frozen=True)
class Interval:
    kind: str
    level: float


def choose_interval(result: Result, kind: str | None, level: float | None) -> Interval:
    if kind not in (None, *INTERVALS):
        raise FitlineError(f"There is no --interval {quoted(kind)}. {suggestion(kind, INTERVALS)}")
    if level is not None and not (isinstance(level, int | float) and 0 < level < 1):
        raise FitlineError(f"--level must lie between 0 and 1, as in 0.95, not {quoted(level)}.")
    if result.blueprint.target.classes or kind == "none":
        if level is not None or kind not in (None, "none"):
            option = "--level" if level is not None else "--interval"
            why = "--interval none" if kind == "none" else "classes, which get probabilities"
            raise FitlineError(f"{option} does not apply to {why}. Leave it out.")
        return Interval("none", 0)
    if kind is None:
        # The formula would need each new row's weight.
        small = result.rows["used"] < _CONFORMAL_ROWS and not result.blueprint.weights
        kind = "classical" if result.classical and (small or not result.conformal) else "conformal"
    elif kind != "conformal" and not result.classical:
        raise FitlineError(
            f"--interval {kind} needs an exact least-squares fit with no penalty, rows to spare, "
            f"and no category of over {DENSE_LEVELS} levels. Use --interval conformal."
        )
    elif kind == "conformal" and not result.conformal:
        raise FitlineError(
            "--interval conformal needs held-out rows, and this model had none. "
            "Fit it without --cv 0, or use --interval classical."
        )
    return Interval(kind, level or 0.95)


def point_predictions(result: Result, batch: Batch, _: Piece) -> NDArray[Any]:
    """Numbers, or classes as the target spelled them. Blank rows give NaN or None."""
    blueprint = result.blueprint
    outputs = predicted_block(result, Cells(blueprint, batch))[1]
    if not blueprint.target.classes:
        return blueprint.target.restore(outputs[:, 0])
    classes = np.array(blueprint.target.classes, dtype=object)
    if blueprint.readings[blueprint.target.column].kind == "number":
        return np.where(np.isnan(outputs[:, 0]), np.nan, likeliest(outputs))
    labels = classes[likeliest(outputs)]
    labels[np.isnan(outputs[:, 0])] = None
    return labels


def class_probabilities(result: Result, batch: Batch, _: Piece) -> Floats:
    return probabilities(predicted_block(result, Cells(result.blueprint, batch))[1])


def joined_arrays(parts: Iterator[NDArray[Any]]) -> NDArray[Any]:
    return np.concatenate(list(parts) or [np.empty(0)])


def joined_frames(parts: Iterator[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat(list(parts) or [pl.DataFrame()], how="vertical_relaxed")


def tabulator(
    result: Result, kind: str | None, level: float | None
) -> Callable[[Batch, Piece], pl.DataFrame]:
    return partial(prediction_table, result, choose_interval(result, kind, level))


def prediction_table(
    result: Result, interval: Interval, batch: Batch, piece: Piece
) -> pl.DataFrame:
    """The piece's own cells, then the predictions."""
    added = prediction_columns(result, interval, batch)
    given = piece.cells()
    taken = {*given.columns, *added.columns}
    renamed = {}
    for name in set(given.columns) & set(added.columns):
        renamed[name] = f"{name} (input)"
        while renamed[name] in taken:
            renamed[name] += " (input)"
    return given.rename(renamed).hstack(added)


def prediction_columns(result: Result, interval: Interval, batch: Batch) -> pl.DataFrame:
    target, cells = result.blueprint.target, Cells(result.blueprint, batch)
    block, outputs = predicted_block(result, cells)
    absent = np.isnan(outputs[:, 0])
    remarks = list(_remarks(result.blueprint, cells, block, absent))
    if target.classes:
        labels = pl.Series("prediction", target.classes).gather(likeliest(outputs))
        columns = [labels.scatter(np.flatnonzero(absent), None)]
        figures = {
            f"probability_{name}": values
            for name, values in zip(target.classes, probabilities(outputs).T, strict=True)
        }
    else:
        middle = outputs[:, 0]
        widths = margins(result, interval, block, middle)
        if interval.kind != "none":
            why = f"too few rows for a {interval.level * 100:g}% interval"
            remarks.append((np.isnan(widths) & ~absent, why))
        columns = []
        bounds = {"prediction": middle, "low": middle - widths, "high": middle + widths}
        figures = {name: target.restore(values) for name, values in bounds.items()}
    columns += [pl.Series(name, values, nan_to_null=True) for name, values in figures.items()]
    return pl.DataFrame([*columns, _note_column(remarks, len(batch))])


def margins(result: Result, interval: Interval, block: Block, middle: Floats) -> Floats:
    if interval.kind == "conformal" and result.conformal:
        return result.conformal.margins(middle, interval.level)
    if interval.kind in ("classical", "confidence") and result.classical:
        with np.errstate(all="ignore"):
            return result.classical.margins(
                block, interval.level, of_mean=interval.kind == "confidence"
            )
    return np.full(len(middle), np.nan)


def _remarks(
    blueprint: Blueprint, cells: Cells, block: Block, absent: Mask
) -> Iterator[tuple[Mask, str]]:
    """Each thing to say, with the rows to say it of."""
    unexplained = absent.copy()
    filled = blueprint.fills.columns if blueprint.fills else ()
    for name in blueprint.features:
        blank = cells.blank(name)
        if blueprint.drops_blanks:
            unexplained &= ~blank
            yield blank, f"{name} is blank, and the model leaves such rows out"
        elif blueprint.readings[name].kind != "category":
            how = (
                "filled from the other columns" if name in filled else "taken as its training mean"
            )
            yield blank, f"{name} is blank, {how}"
        if name in blueprint.coded:
            unseen = (cells.level_codes(blueprint.coded[name]) < 0) & ~absent
            yield unseen & ~blank, f"{name} has a level not seen in training, given the mean effect"
            if blueprint.readings[name].kind == "category":
                yield unseen & blank, f"{name} is blank, given the mean effect"
                level = gap_level(blueprint.coded[name]) if (blank & ~unseen).any() else None
                if level not in (None, BLANK_LEVEL):
                    yield blank & ~unseen & ~absent, f"{name} is blank, taken as the level {level}"
    yield unexplained, "a term of the model has no finite value here"
    assert blueprint.spread is not None
    low, high = blueprint.spread.low, blueprint.spread.high
    slack = _FAR * (high - low)
    far = (block.numbers < low - slack) | (block.numbers > high + slack)
    for position in np.flatnonzero(far.any(axis=0)):
        term = blueprint.numbers[position]
        if term.power == 1 and isinstance(term.expression, Column | Call):
            known = f"about {low[position]:.8g} to {high[position]:.8g}"
            yield far[:, position], f"{term.name} is far outside the training range, {known}"


def _note_column(remarks: list[tuple[Mask, str]], rows: int) -> pl.Series:
    said = [(mask, text) for mask, text in remarks if mask.any()]
    if not said:
        return pl.Series("note", dtype=pl.String).clear(rows)
    parts = [pl.when(pl.Series(mask)).then(pl.lit(text)) for mask, text in said]
    notes = pl.concat_str(parts, separator="; ", ignore_nulls=True)
    return pl.select(note=notes.replace("", None)).to_series()
