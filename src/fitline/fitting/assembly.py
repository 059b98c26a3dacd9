"""Turns any engine's estimate into a result."""

from dataclasses import dataclass

import numpy as np
from msgspec import structs

from fitline.block import Block
from fitline.fitting.new_levels import ready_for_new_levels, with_training_counts
from fitline.fitting.splitting import describe
from fitline.fitting.study import Estimate, Study
from fitline.fitting.validation import Outcomes, sample_outcomes, score
from fitline.linear import Linear
from fitline.notes import Note
from fitline.passes.split import draw_rows
from fitline.results import diagnostics
from fitline.results.inference import tabulate_terms
from fitline.results.intervals import Conformal
from fitline.results.result import TERM_FIGURES, Diagnostics, InfluentialRow, Result, Scores, Terms
from fitline.results.trace import Trace

_CHART_ROWS = 5_000
_CHART_CELLS = 300_000
# Leverage costs rows times terms squared, and must stay a small part of the fit.
_INFLUENCE_WORK = 1e8
_INFLUENTIAL_ROWS = 5
# Statistics that every result has, if only as null.
_STATISTICS = dict.fromkeys(("residual_sd", "df_residual", "adjusted_r2", "f", "aic"))


@dataclass(frozen=True)
class Fitted:
    result: Result
    rows: Block | None = None  # a few of the training rows, for charts; never saved
    trace: Trace | None = None  # the way that descent took; never saved


def assemble(study: Study, estimate: Estimate) -> Fitted:
    blueprint, split, terms = study.blueprint, study.split, _terms(study, estimate)
    estimate = ready_for_new_levels(study, estimate)
    train, held = sample_outcomes(study, estimate)
    scores, few = score(study, estimate, train, held), chart_rows(study)
    importance = diagnostics.importance(blueprint, estimate.predictor, study.train, few)
    notes = [*study.notes, *estimate.notes]
    r2 = (scores["train"] or {}).get("r2")
    fitted = train.outputs[:, 0]
    notes += diagnostics.leakage_notes(
        r2, fitted, train.actual, list(importance), blueprint.layout.size
    )
    if estimate.method.errors and estimate.method.loss == "mse":
        robust = estimate.method.errors != "classical"
        notes += diagnostics.residual_notes(
            blueprint, few, estimate.predictor.outputs(few)[:, 0], robust
        )

    conformal = None
    if not blueprint.target.classes and (held or not estimate.classical):
        conformal = _calibrate(study, held or train, is_held_out=held is not None)
        if not held:
            message = (
                "No rows were held out, so prediction intervals rest on the training errors and "
                "may be too narrow. --test-size holds some out."
            )
            notes.append(Note("intervals", None, message))
    rows = {"read": study.rows_read, "used": study.rows_used}
    if split.test is not None:
        rows |= {"train": study.train.rows, "test": study.gathered.groups[split.test].rows}
    validation = describe(split, study.options.columns.order_by, rows.get("test", 0))
    result = Result(
        with_training_counts(study),
        estimate.predictor,
        structs.replace(estimate.method, validation=validation),
        rows,
        terms,
        scores,
        _STATISTICS | _uncentred_r2(study, scores["train"]) | estimate.statistics,
        estimate.history,
        notes,
        Diagnostics(importance, estimate.variance_inflation, *_influence(study, estimate)),
        estimate.classical,
        conformal,
        estimate.path,
    )
    return Fitted(result, few, estimate.trace)


def _uncentred_r2(study: Study, train: Scores | None) -> dict[str, float | None]:
    blueprint, rmse = study.blueprint, (train or {}).get("rmse")
    if blueprint.intercept or blueprint.target.transform or rmse is None:
        return {}
    mean_square = study.train.squares[0, -1] / study.train.weight
    return {"uncentred_r2": float(1 - rmse**2 / mean_square) if mean_square else None}


def chart_rows(study: Study) -> Block:
    """A copy of a few training rows, which outlives the user's own arrays."""
    width = study.blueprint.layout.numbers + len(study.blueprint.layout.levels) + 1
    return _some_rows(study, max(200, min(_CHART_ROWS, _CHART_CELLS // width)), copy=True)


def _some_rows(study: Study, most: int, copy: bool = False) -> Block:
    blocks = study.sample
    if study.split.test is not None:
        blocks = [block.within(study.split.train) for block in blocks]
    count = sum(map(len, blocks))
    if count <= most and not copy:
        return Block.join(blocks)
    drawn = draw_rows(min(1, most / count), 0, count, study.split.seed)
    starts = np.cumsum([0, *map(len, blocks)])
    parts = np.split(drawn, np.searchsorted(drawn, starts[1:-1]))
    return Block.join([b.take(p - s) for b, p, s in zip(blocks, parts, starts, strict=False)])


def _terms(study: Study, estimate: Estimate) -> Terms:
    blueprint, predictor = study.blueprint, estimate.predictor
    if not isinstance(predictor, Linear):
        return Terms((), (), np.empty((0, len(TERM_FIGURES))))
    shown = estimate.shown
    if shown is None:
        shown = np.ones(blueprint.layout.size, dtype=bool)
        shown[0] = blueprint.intercept
    return tabulate_terms(
        blueprint,
        predictor.weights[None] if estimate.coefficients is None else estimate.coefficients,
        shown,
        shown if estimate.estimated is None else estimate.estimated,
        estimate.covariance,
        estimate.df,
    )


def _calibrate(study: Study, outcomes: Outcomes, is_held_out: bool) -> Conformal:
    predicted = outcomes.outputs[:, 0]
    residuals = outcomes.actual - predicted
    if not is_held_out:  # training errors fall short of new ones by about this factor
        rows, terms = study.train.rows, study.blueprint.layout.size
        residuals = residuals * rows / max(rows - terms, rows / 2)
    return Conformal.calibrate(predicted, residuals)


def _influence(study: Study, estimate: Estimate) -> tuple[tuple[InfluentialRow, ...], int]:
    """The rows with the largest Cook's distance, and how many rows were looked at."""
    classical = estimate.classical
    if classical is None:
        return (), 0
    rank = classical.whitener.weights.shape[1]
    most = int(_INFLUENCE_WORK / max(1, rank * (1 + study.blueprint.layout.numbers)))
    rows = _some_rows(study, max(most, 100))
    residuals = rows.target - estimate.predictor.outputs(rows)[:, 0]
    distances = np.nan_to_num(diagnostics.cooks_distances(classical, rows, residuals, rank)[1])
    count = min(_INFLUENTIAL_ROWS, len(rows))
    top = np.argpartition(-distances, count - 1)[:count]
    top = top[np.argsort(-distances[top])]
    found = (
        InfluentialRow(int(rows.rows[i]) + 1, float(distances[i])) for i in top if distances[i]
    )
    return tuple(found), len(rows)
