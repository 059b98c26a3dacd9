"""Exact Huber regression on a study."""

from collections.abc import Iterator

import numpy as np

from fitline.block import Floats
from fitline.exact.least_squares import LeastSquares
from fitline.exact.reweighted.huber import (
    NORMAL_INLIERS,
    THRESHOLD_PER_MEDIAN,
    HuberFit,
    residual_sizes,
)
from fitline.exact.reweighted.probing import Curvature, run
from fitline.exact.reweighted.problem import Problem
from fitline.fitting.estimators.aliasing import alias_notes, check_enough_rows
from fitline.fitting.estimators.reweighting import (
    convergence_notes,
    fold_problem,
    plain_problem,
    rows_of,
)
from fitline.fitting.estimators.squared import fold_least_squares
from fitline.fitting.study import Estimate, Study
from fitline.losses import HUBER_SCALES
from fitline.notes import Note
from fitline.results.diagnostics import variance_inflation
from fitline.results.result import Method

# As shares of the threshold. The coefficients move far less than it does.
_TOLERANCE, _SMALL_TABLE_TOLERANCE = 5e-8, 1e-9
_FOLD_TOLERANCE = 1e-7
# A threshold under this share of the target's typical deviation counts as 0.
_LEAST_THRESHOLD = 1e-11


def fit_huber(study: Study) -> Estimate:
    check_enough_rows(study)
    plain, problem = study.least_squares, plain_problem(study)
    frame, (median, spread) = problem.frame, _typical_sizes(study)

    def from_line(line: LeastSquares, problem: Problem) -> HuberFit:
        """As in R, each fit starts from the least squares of its own rows."""
        point = frame.point(line.coefficients[0][:, None])
        curvature = Curvature.even(frame, problem.moments, NORMAL_INLIERS)
        threshold, least = THRESHOLD_PER_MEDIAN * median, _LEAST_THRESHOLD * spread
        return HuberFit(problem, point, curvature, threshold, least)

    whole, folds = from_line(plain, problem), []
    for fold in study.split.scored_folds:
        line = fold_least_squares(study, plain, fold)
        folds.append(from_line(line, fold_problem(study, frame, fold, line)))
    tolerance = _TOLERANCE if study.is_sampled else _SMALL_TABLE_TOLERANCE
    searches = [whole.search(tolerance), *(fit.search(_FOLD_TOLERANCE) for fit in folds)]
    run(rows_of(study), frame, searches, "Fitting")
    threshold = 0.0 if whole.has_collapsed else whole.threshold
    remedy = "Try --loss mae, or fewer terms."
    return Estimate(
        whole.linear(),
        Method("huber"),
        [fold.linear() for fold in folds],
        shown=plain.free,
        estimated=plain.estimated,
        statistics={
            "df_residual": study.train.rows - plain.rank,
            "robust_scale": threshold / HUBER_SCALES,
            "huber_threshold": threshold,
            "downweighted_rows": None if whole.has_collapsed else whole.outliers,
        },
        variance_inflation=variance_inflation(study.blueprint, plain),
        notes=[
            *alias_notes(study),
            *_collapse_notes(study, whole),
            *convergence_notes(whole.has_converged, [f.has_converged for f in folds], remedy),
        ],
    )


def _typical_sizes(study: Study) -> tuple[float, float]:
    """In the sample: the median residual of least squares, and the target's typical deviation."""
    blocks = [block.within(study.split.train) for block in study.sample]
    line = study.least_squares.linear()
    centre = np.median(np.concatenate([block.target for block in blocks]))
    residuals: Floats = np.concatenate([residual_sizes(line.outputs(b)[:, 0], b) for b in blocks])
    deviations = np.concatenate([residual_sizes(np.array(centre), block) for block in blocks])
    deviations = deviations[deviations > 0]
    return float(np.median(residuals)), float(np.median(deviations)) if len(deviations) else 1.0


def _collapse_notes(study: Study, fit: HuberFit) -> Iterator[Note]:
    if fit.has_collapsed:
        message = (
            "Over half the rows are fitted exactly, so the robust scale of the residuals is 0 and "
            "the other rows have no say. If they should have, use --loss mse."
        )
        yield Note("robust_scale", study.blueprint.target.column, message)
