"""Everything that a fit found. This is what the model file holds, and what the faces show."""

import math
from typing import Any

import numpy as np
import polars as pl
from msgspec import Struct, to_builtins

from fitline.block import Floats
from fitline.descent.predictor import Network
from fitline.design.blueprint import Blueprint
from fitline.linear import Linear
from fitline.notes import Note
from fitline.results.intervals import Classical, Conformal

# A predictor has `outputs(block)`: one column for a number or for two classes (the log-odds of the
# later one), and otherwise a score for each class.
Predictor = Linear | Network
Scores = dict[str, Any]

TERM_FIGURES = ("estimate", "std_error", "statistic", "p_value", "low", "high")


class Method(Struct, frozen=True):
    """How the model was fitted and checked."""

    loss: str
    penalty: str = "none"
    alpha: float | None = None
    l1_ratio: float | None = None
    errors: str | None = None  # classical, hc1, hc3 or cluster; None if there are none
    optimizer: str | None = None  # None for an exact fit
    hidden: tuple[int, ...] = ()
    validation: str | None = None  # what the held-out scores rest on, in words


class Terms(Struct, frozen=True, eq=False):
    """The coefficient table. A network has no rows in it."""

    names: tuple[str, ...]
    positions: tuple[int, ...]  # in the blueprint's layout
    figures: Floats  # (terms, TERM_FIGURES), with NaN for what is undefined
    classes: tuple[str, ...] = ()  # each row's class, when there are more than two


class PenaltyPath(Struct, frozen=True, eq=False):
    """How cross-validation picked the strength."""

    alphas: Floats
    losses: Floats  # mean held-out loss at each strength
    names: tuple[str, ...]  # the terms that grow largest
    slopes: Floats  # (names, alphas), standardized


class InfluentialRow(Struct, frozen=True):
    row: int  # among the data rows, from 1
    cooks_distance: float


class Diagnostics(Struct, frozen=True):
    # The standard deviation of each column's part in the output, largest first.
    importance: dict[str, float] = {}
    variance_inflation: dict[str, float] = {}
    influential_rows: tuple[InfluentialRow, ...] = ()
    influence_rows_examined: int = 0


class Result(Struct, frozen=True, eq=False):
    blueprint: Blueprint
    predictor: Predictor
    method: Method
    rows: dict[str, int]  # read, used and, with a hold-out, train and test
    terms: Terms
    scores: dict[str, Scores | None]  # train, held_out, and baseline: held out, with no features
    statistics: dict[str, int | float | None]
    history: list[dict[str, int | float | None]]
    notes: list[Note]
    diagnostics: Diagnostics
    classical: Classical | None = None
    conformal: Conformal | None = None
    path: PenaltyPath | None = None

    @property
    def training_rows(self) -> int:
        return self.rows.get("train", self.rows["used"])

    @property
    def leading_scores(self) -> Scores:
        """Those of held-out rows, or else of the training rows."""
        return self.scores["held_out"] or self.scores["train"] or {}


def term_columns(result: Result) -> dict[str, Any]:
    """The coefficient table by column, with NaN for what is undefined."""
    terms = result.terms
    columns: dict[str, Any] = {"term": list(terms.names)}
    columns.update(zip(TERM_FIGURES, terms.figures.T, strict=True))
    if terms.classes:
        columns["class"] = list(terms.classes)
    elif result.blueprint.target.classes:
        with np.errstate(over="ignore"):
            columns["odds_ratio"] = np.exp(columns["estimate"])
    return columns


def term_frame(result: Result) -> pl.DataFrame:
    """The coefficient table, with null for what is undefined."""
    return pl.DataFrame(
        [
            pl.Series(name, values, pl.String)
            if isinstance(values, list)
            else pl.Series(name, np.where(np.isfinite(values), values, np.nan), nan_to_null=True)
            for name, values in term_columns(result).items()
        ]
    )


def as_json(result: Result) -> dict[str, Any]:
    """What `--json` prints."""
    columns = term_columns(result)
    cells = (c if isinstance(c, list) else map(defined, c.tolist()) for c in columns.values())
    return {
        "target": result.blueprint.target.column,
        "transform": result.blueprint.target.transform,
        "classes": list(result.blueprint.target.classes) or None,
        **to_builtins(result.method),
        "rows": result.rows,
        "terms": [dict(zip(columns, row, strict=True)) for row in zip(*cells, strict=True)],
        "scores": result.scores,
        "statistics": result.statistics,
        "history": result.history,
        "diagnostics": to_builtins(result.diagnostics),
        "notes": to_builtins(result.notes),
    }


def defined(number: float) -> float | None:
    return float(number) if math.isfinite(number) else None
