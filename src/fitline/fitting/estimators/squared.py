"""Exact fits of squared error: least squares, or ridge where the table is too thin for that."""

from dataclasses import replace

import numpy as np

from fitline.block import Floats
from fitline.errors import counted
from fitline.exact.least_squares import LeastSquares, contrasts
from fitline.exact.moments import total
from fitline.fitting.estimators.aliasing import alias_notes, check_enough_rows
from fitline.fitting.estimators.penalties import fit_penalized
from fitline.fitting.estimators.robust_errors import with_robust_errors
from fitline.fitting.study import Estimate, Study
from fitline.notes import Note
from fitline.passes.split import Trial
from fitline.results.diagnostics import variance_inflation
from fitline.results.inference import least_squares_statistics
from fitline.results.intervals import Classical
from fitline.results.result import Method

_THIN_FROM_ROWS = 20
_RARE_LEVEL_ROWS = 5
RIDGE_MUST_GAIN = 0.05
# Up to this, float64 leaves a fold's scores nine digits or more.
_FOLD_INFLATION = 1e6


def fit_squared(study: Study) -> Estimate:
    if study.options.model.is_penalized:
        return fit_penalized(study)
    return _ridge_if_better(study) or _fit_least_squares(study)


def _fit_least_squares(study: Study) -> Estimate:
    check_enough_rows(study)
    fit, moments = study.least_squares, study.train
    statistics = least_squares_statistics(fit)
    df, sd = moments.rows - fit.rank, statistics["residual_sd"] or 0.0
    notes = list(alias_notes(study))
    classical = None
    if not df:
        message = (
            "There are as many terms as rows, so the fit is perfect and has no standard errors."
        )
        notes.append(Note("saturated", None, f"{message} Add rows."))
    elif moments.basis.absorbed is None:
        whitener = moments.linear(fit.covariance.factor)
        classical = Classical(whitener, sd, df, _harmonic_weight(study))
    estimate = Estimate(
        fit.linear(),
        Method("mse", errors="classical"),
        [fold_least_squares(study, fit, fold).linear() for fold in study.split.scored_folds],
        shown=fit.free,
        estimated=fit.estimated,
        coefficients=fit.coefficients[:, :, None],
        covariance=fit.covariance.times(sd**2),
        df=df,
        squared_error=fit.squared_error,
        classical=classical,
        statistics=statistics,
        variance_inflation=variance_inflation(study.blueprint, fit),
        notes=notes,
    )
    return with_robust_errors(study, estimate, fit.covariance, _derivatives)


def _harmonic_weight(study: Study) -> float:
    weights = [block.weights for block in study.sample if block.weights is not None]
    return float(1 / np.mean(1 / np.concatenate(weights))) if weights else 1.0


def _derivatives(outputs: Floats, target: Floats) -> tuple[Floats, Floats]:
    """Of half the squared error."""
    return outputs - target, np.ones(len(target))


def fold_least_squares(study: Study, whole: LeastSquares, fold: Trial) -> LeastSquares:
    groups = [study.gathered.groups[group] for group in fold.train]
    if whole.inflation < _FOLD_INFLATION:
        groups = [group.rounded() for group in groups]
    return LeastSquares(total(groups), skip=study.constant)


def _ridge_if_better(study: Study) -> Estimate | None:
    reason = why_thin(study)
    if reason is None:
        return None
    ridge = fit_penalized(study)
    assert ridge.path is not None
    outcome = "least squares has no single answer"
    if not study.is_saturated:
        best, plain = float(ridge.path.losses.min()), _held_out_error(study)
        if best > (1 - RIDGE_MUST_GAIN) * plain or plain <= 1e-12 * study.train.variances[-1]:
            return None
        outcome = f"its held-out squared error is {min(1 - best / plain, 0.99):.0%} lower"
    message = (
        f"The table is thin ({reason}), so this is ridge regression: {outcome}. "
        "It has no p-values; --penalty none gives least squares."
    )
    return replace(ridge, notes=[Note("ridge", None, message)])


def _held_out_error(study: Study) -> float:
    """The mean squared error of least squares, over the folds."""
    error = weight = 0.0
    for fold in study.split.folds:
        model = fold_least_squares(study, study.rough_least_squares, fold).linear()
        held = study.moments([fold.held])
        error, weight = error + float(held.squared_errors(model)[0]), weight + held.weight
    return error / weight


def why_thin(study: Study) -> str | None:
    options, rows = study.options, study.train.rows
    chosen = options.columns.chooses_terms or options.chooses_errors
    if options.model.penalty != "auto" or chosen or not study.split.folds or rows < _THIN_FROM_ROWS:
        return None
    terms = int(contrasts(study.train).sum())
    if terms > rows / 2:
        return f"{terms:,} terms for {rows:,} rows"
    counts = (np.array(term.counts) for term in study.blueprint.categories)
    rare = sum(int((count < _RARE_LEVEL_ROWS).sum()) for count in counts)
    return f"{counted(rare, 'level')} with under {_RARE_LEVEL_ROWS} rows" if rare else None
