"""Exact Huber regression on a study."""

from collections.abc import Iterator

import numpy as np

from fitline.block import Floats
from fitline.exact.huber import (
    NORMAL_INLIERS,
    SCALES,
    THRESHOLD_PER_MEDIAN,
    HuberFit,
    residual_sizes,
)
from fitline.exact.problem import Problem
from fitline.exact.reweighted import Curvature, Rows, run
from fitline.fitting.aliasing import alias_notes, check_enough_rows
from fitline.fitting.engine import Estimate, Study
from fitline.fitting.reweighting import convergence_notes, fold_problem, plain_problem, rows_of
from fitline.notes import Note
from fitline.results.diagnostics import variance_inflation
from fitline.results.result import Method

_TOLERANCE = 1e-9  # as a share of the threshold
_FOLD_TOLERANCE = 1e-7
# A threshold under this share of the target's typical deviation counts as 0.
_LEAST_THRESHOLD = 1e-11


def fit_huber(study: Study) -> Estimate:
    check_enough_rows(study)
    problem, plain = plain_problem(study), study.least_squares
    rows, frame = rows_of(study), problem.frame
    median, spread = _typical_sizes(study)
    least = _LEAST_THRESHOLD * spread
    whole = HuberFit(
        problem,
        frame.point(plain.coefficients[0][:, None]),
        Curvature.even(frame, study.train, NORMAL_INLIERS),
        THRESHOLD_PER_MEDIAN * median,
        least,
    )
    run(rows, frame, [whole.search(_TOLERANCE)], "Fitting")
    problems = [fold_problem(study, frame, fold) for fold in study.split.scored_folds]
    folds = _fit_folds(rows, whole, problems, least)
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
            "robust_scale": threshold / SCALES,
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


def _fit_folds(
    rows: Rows, whole: HuberFit, problems: list[Problem], least: float
) -> list[HuberFit]:
    """Each starts from the whole fit, and finds a threshold of its own."""
    point, curvature = whole.newton.solution, whole.newton.steps.curvature
    folds = [HuberFit(each, point, curvature, whole.threshold, least) for each in problems]
    searches = [fold.search(_FOLD_TOLERANCE) for fold in folds]
    run(rows, whole.newton.problem.frame, searches, "Cross-validating")
    return folds


def _collapse_notes(study: Study, fit: HuberFit) -> Iterator[Note]:
    if fit.has_collapsed:
        message = (
            "Over half the rows are fitted exactly, so the robust scale of the residuals is 0 and "
            "the other rows have no say. If they should have, use --loss mse."
        )
        yield Note("robust_scale", study.blueprint.target.column, message)
