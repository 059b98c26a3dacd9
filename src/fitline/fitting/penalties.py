"""Penalized least squares, with its strength picked from the folds' moments."""

from collections.abc import Callable

import numpy as np

from fitline.block import Floats
from fitline.errors import FitlineError
from fitline.exact.moments import Moments
from fitline.exact.ridge import RIDGE_ALPHAS, ridge_path
from fitline.fitting.engine import Estimate, Study
from fitline.linear import Linear
from fitline.notes import Note
from fitline.results.result import Method, PenaltyPath

PathSolver = Callable[[Moments, Floats], Linear]
_PATH_TERMS = 12


def fit_penalized(study: Study) -> Estimate:
    model = study.options.model
    solver, alphas = _path_solver(study)
    if model.alpha:
        alphas = np.array([model.alpha])
    elif not study.split.folds:
        raise FitlineError("There are too few rows to pick the penalty's strength. Give --alpha.")
    folds = study.split.scored_folds if model.alpha else study.split.folds
    losses, paths = np.zeros(len(alphas)), []
    for fold in folds:
        study.watcher.progress("Cross-validating", len(paths) / len(folds))
        paths.append(solver(study.moments(fold.train), alphas))
        losses += study.moments([fold.held]).squared_errors(paths[-1])
    whole, best = solver(study.train, alphas), int(np.argmin(losses))
    path = None
    if not model.alpha:
        weight = sum(study.moments([fold.held]).weight for fold in folds)
        path = penalty_path(study, alphas, losses / weight, whole.weights)
    penalty = model.penalty if model.is_penalized else "ridge"
    return Estimate(
        whole.column(best),
        Method("mse", penalty, float(alphas[best]), model.l1_share),
        [each.column(best) for each in paths] if study.split.scored_folds else [],
        path=path,
        notes=[] if model.alpha else [strength_note(float(alphas[best]))],
    )


def _path_solver(study: Study) -> tuple[PathSolver, Floats]:
    return ridge_path, RIDGE_ALPHAS


def strength_note(alpha: float) -> Note:
    message = f"Cross-validation picked the penalty's strength, {alpha:.3g}. --alpha sets it."
    return Note("alpha", None, message)


def penalty_path(study: Study, alphas: Floats, losses: Floats, weights: Floats) -> PenaltyPath:
    """`weights` has a column for each strength."""
    blueprint = study.blueprint
    assert blueprint.spread is not None
    slopes = weights.copy()
    slopes[blueprint.layout.number_span] *= blueprint.spread.sd[:, None]
    largest = 1 + np.argsort(-np.abs(slopes[1:]).mean(axis=1), kind="stable")[:_PATH_TERMS]
    return PenaltyPath(alphas, losses, tuple(blueprint.names[i] for i in largest), slopes[largest])
