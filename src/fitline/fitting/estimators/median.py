"""Exact fits of absolute error, which hold every row in memory."""

import numpy as np

from fitline.block import Block
from fitline.errors import FitlineError, counted
from fitline.exact.centred import Centred
from fitline.exact.least_squares import LeastSquares, contrasts
from fitline.exact.median import MedianFit, MedianProblem, solve_median
from fitline.fitting.estimators.aliasing import alias_notes, check_enough_rows
from fitline.fitting.estimators.penalties import refuse_wide_category
from fitline.fitting.estimators.squared import fold_least_squares
from fitline.fitting.study import Estimate, Study
from fitline.limits import MAE_CELLS, MAE_ROWS, MAE_TERMS
from fitline.linear import Linear
from fitline.notes import Note
from fitline.passes.runner import Threads
from fitline.results.result import Method, Predictor

_TIED = Note(
    "not_unique",
    None,
    "Several fits share the least absolute error, as any value between the middle two is a median "
    "of an even count. This is one from among them. --loss huber has a single answer.",
)
_UNCONVERGED = Note(
    "not_converged",
    None,
    "The absolute-error fit did not converge, so its estimates are approximate. Try --loss huber.",
)


def fit_median(study: Study) -> Estimate:
    refuse_wide_category(study, "--loss mae", "use --loss mse")
    _check_size(study.rows_used, int(contrasts(study.train).sum()))
    check_enough_rows(study)
    whole, folds = study.least_squares, study.split.scored_folds
    blocks = list(study.passes.map(lambda block: block))
    model, found = _fit(whole, blocks, study.split.train)
    fold_models: list[Predictor] = []
    converged = found.converged
    for fold in folds:
        study.watcher.progress("Cross-validating", len(fold_models) / len(folds))
        # Each starts afresh: where fits tie, a start from the whole fit would leak the held rows.
        fold_model, fold_found = _fit(fold_least_squares(study, whole, fold), blocks, fold.train)
        fold_models.append(fold_model)
        converged &= fold_found.converged
    notes = list(alias_notes(study))
    if not converged:
        notes.append(_UNCONVERGED)
    elif not found.is_unique:
        notes.append(_TIED)
    return Estimate(
        model,
        Method("mae"),
        fold_models,
        shown=whole.free,
        estimated=whole.estimated,
        notes=notes,
    )


def _check_size(rows: int, terms: int) -> None:
    if rows > MAE_ROWS or terms > MAE_TERMS or rows * terms > MAE_CELLS:
        raise FitlineError(
            f"--loss mae is solved in memory, for up to {MAE_ROWS:,} rows, {MAE_TERMS:,} terms "
            f"and {MAE_CELLS:,} rows times terms. This table has {counted(rows, 'row')} and "
            f"{counted(terms, 'term')}. Use --loss huber, or add --optimizer adam."
        )


def _fit(
    squares: LeastSquares, blocks: list[Block], groups: tuple[int, ...]
) -> tuple[Linear, MedianFit]:
    """Least squares of the same rows decides which terms have estimates, and whitens them."""
    moments = squares.moments
    whitener = Centred.of(moments, squares.covariance.factor)
    problem, level = _problem(whitener, blocks, groups, moments.basis.layout.intercept)
    found = solve_median(problem)
    weights = whitener.combine(found.coefficients)
    weights[0] += level
    return moments.linear(weights), found


def _problem(
    whitener: Centred, blocks: list[Block], groups: tuple[int, ...], intercept: bool
) -> tuple[MedianProblem, float]:
    """The whitened rows of these groups, and what was taken off their target."""
    counts = [
        len(block) if block.groups is None else np.isin(block.groups, groups, kind="table").sum()
        for block in blocks
    ]
    starts = np.cumsum([0, *counts])
    rows = np.empty((starts[-1], whitener.linear.weights.shape[1]))
    target, weights, lengths = np.empty((3, len(rows)))

    def fill(index: int) -> None:
        start = starts[index]
        for tile in whitener.tiles(blocks[index].within(groups)):
            span = slice(start, start := start + len(tile))
            rows[span] = whitened = whitener.linear.outputs(tile)
            target[span], lengths[span] = tile.target, np.einsum("ij,ij->i", whitened, whitened)
            weights[span] = 1 if tile.weights is None else tile.weights

    list(Threads().map(fill, range(len(blocks))))
    # A median, since one wild value would move a mean far enough to cost the others digits.
    level = float(np.median(target[:: 1 + len(target) // 1_000])) if intercept else 0.0
    target -= level
    np.sqrt(np.maximum(lengths, 1e-6 * lengths.mean(), out=lengths), out=lengths)
    return MedianProblem(rows, target, weights, lengths), level
