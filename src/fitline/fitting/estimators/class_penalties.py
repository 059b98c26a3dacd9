"""Ridge, lasso and elastic net for classes."""

from dataclasses import replace

import numpy as np

from fitline.block import Block, Floats
from fitline.exact.lasso import lasso_alphas
from fitline.exact.reweighted.frame import Frame
from fitline.exact.reweighted.logistic import from_null_model
from fitline.exact.reweighted.logistic_path import trace_path
from fitline.exact.reweighted.newton import Newton
from fitline.exact.reweighted.probing import Rows, Search, run
from fitline.exact.reweighted.problem import Problem
from fitline.exact.ridge import RIDGE_ALPHAS
from fitline.fitting.estimators.penalties import penalty_path, require_folds, strength_note
from fitline.fitting.estimators.reweighting import convergence_notes
from fitline.fitting.study import Estimate, Study
from fitline.passes.split import Trial
from fitline.results.result import Method

_TOLERANCE = 1e-10  # in the standardized coefficients
FOLD_TOLERANCE = 1e-7
_ROWS_TO_REHEARSE = 50  # for each coefficient


def fit_penalized_classes(
    study: Study, rows: Rows, counts: Floats, alpha: float | None
) -> Estimate:
    """With no `alpha`, cross-validation picks it. `counts` is what `count_classes` gives."""
    split, model, frame = study.split, study.options.model, Frame.of(study.train)
    if not alpha:
        require_folds(study)
    folds = split.scored_folds if alpha else split.folds
    whole = penalized_fit(study, frame, counts, None, alpha)
    fits = [whole, *(penalized_fit(study, frame, counts, fold, alpha) for fold in folds)]
    path, notes = None, []
    if alpha:
        rehearse(study, whole)
        run(rows, frame, [finish(whole, _TOLERANCE)], "Fitting")
        for fit in fits[1:]:
            fit.borrow(whole)
        searches = [finish(fit, FOLD_TOLERANCE) for fit in fits[1:]]
    else:
        run(rows, frame, [fit.begin() for fit in fits], "Cross-validating")
        traced = trace_path(rows, fits, _strengths(study, whole))
        alpha, fits = float(traced.alphas[traced.best]), fits[: 1 + len(split.scored_folds)]
        searches = []
        for fit, point in zip(fits, traced.points, strict=False):
            fit.follow(alpha)
            searches.append(finish(fit, _TOLERANCE if fit is whole else FOLD_TOLERANCE, point))
        held = sum(study.moments([fold.held]).weight for fold in folds)
        path = penalty_path(study, traced.alphas, traced.losses / held, _drawn(traced.weights))
        notes.append(strength_note(alpha))
    run(rows, frame, searches, "Fitting")
    converged = [fit.has_converged for fit in fits]
    notes += convergence_notes(converged[0], converged[1:], "Raise --alpha.")
    penalty = model.penalty if model.is_penalized else "ridge"
    return Estimate(
        whole.linear(),
        Method("cross-entropy", penalty, alpha, model.l1_share),
        [fit.linear() for fit in fits[1:]],
        path=path,
        notes=notes,
    )


def penalized_fit(
    study: Study, frame: Frame, counts: Floats, fold: Trial | None, alpha: float | None
) -> Newton:
    """Of a fold, or of all the training rows. With no `alpha`, it is to follow a path."""
    train = fold.train if fold else study.split.train
    problem = replace(
        Problem.of(frame, train, study.moments(train)),
        alpha=alpha or 1.0,
        is_on_path=not alpha,
        l1_ratio=study.options.model.l1_share,
        held=fold.held if fold else None,
    )
    return from_null_model(problem, counts[list(train), 0].sum(axis=0))


def rehearse(study: Study, fit: Newton) -> None:
    """On a large table, start from the sample's answer, unless its noise would mislead."""
    if study.is_sampled and fit.problem.frame.mixing is None:
        sample = Block.join(study.sample).within(fit.problem.train)
        if len(sample) > _ROWS_TO_REHEARSE * fit.point.size:
            fit.rehearse(sample)


def finish(fit: Newton, tolerance: float, start: Floats | None = None) -> Search[None]:
    yield from fit.begin(start)
    yield from fit.converge(tolerance)


def _strengths(study: Study, null: Newton) -> Floats:
    """Coarser than for squared error, since here each strength costs passes."""
    l1_ratio = study.options.model.l1_share
    if not l1_ratio:
        return RIDGE_ALPHAS[RIDGE_ALPHAS < 101]
    pull = (null.gradient / null.problem.scales)[1:, 0][null.problem.free[1:]]
    return lasso_alphas(pull, l1_ratio, study.train.rows)[::3]


def _drawn(weights: Floats) -> Floats:
    """One line for each term: for softmax, the root of its squares over the classes."""
    return weights[:, 0] if weights.shape[1] == 1 else np.sqrt(np.square(weights).sum(axis=1))
