"""Penalized least squares, with its strength picked from the folds' moments."""

from functools import partial

import numpy as np

from fitline.block import Floats
from fitline.errors import FitlineError, quoted
from fitline.exact.lasso import lasso_alphas, solve_lasso
from fitline.exact.moments import DENSE_LEVELS
from fitline.exact.ridge import RIDGE_ALPHAS, Standardized, ridge_path
from fitline.fitting.study import Estimate, Study
from fitline.linear import Linear
from fitline.notes import Note
from fitline.passes.runner import Threads
from fitline.results.result import Method, PenaltyPath

_PATH_TERMS = 12
# Between these widths the folds are solved side by side. Narrower ones would queue for the
# interpreter, and wider ones would take too much memory.
_THREADED_TERMS = range(200, 2_500)
_UNCONVERGED = Note(
    "not_converged",
    None,
    "The penalized fit did not converge, so its estimates are approximate. Raise --alpha, or "
    "leave out columns that nearly repeat others.",
)


def fit_penalized(study: Study) -> Estimate:
    alphas = _strengths(study)
    if len(alphas) > 1 and study.options.model.l1_share and _has_more_terms_than_rows(study):
        # There the weakest third of the path takes most of the time, and seldom wins.
        estimate = _best_of(study, alphas[: 2 * len(alphas) // 3])
        assert estimate.path is not None
        if estimate.path.losses.argmin() < len(alphas) // 2:
            return estimate
    return _best_of(study, alphas)


def _has_more_terms_than_rows(study: Study) -> bool:
    return study.blueprint.layout.size > study.train.rows


def _best_of(study: Study, alphas: Floats) -> Estimate:
    model = study.options.model
    folds = study.split.scored_folds if model.alpha else study.split.folds
    trainings = [study.split.train, *(fold.train for fold in folds)]
    (whole, *paths), converged = _solve_all(study, alphas, trainings)
    best, path, notes = 0, None, [] if converged else [_UNCONVERGED]
    if not model.alpha:
        held = [study.moments([fold.held]) for fold in folds]
        errors = [rows.squared_errors(each) for rows, each in zip(held, paths, strict=True)]
        losses = np.sum(errors, axis=0) / sum(rows.weight for rows in held)
        best, path = int(np.argmin(losses)), penalty_path(study, alphas, losses, whole.weights)
        notes.append(strength_note(float(alphas[best])))
    penalty = model.penalty if model.is_penalized else "ridge"
    chosen = whole.column(best)
    return Estimate(
        chosen,
        Method("mse", penalty, float(alphas[best]), model.l1_share),
        [each.column(best) for each in paths] if study.split.scored_folds else [],
        statistics={"nonzero_terms": int(np.count_nonzero(chosen.weights[1:]))},
        path=path,
        notes=notes,
    )


def _strengths(study: Study) -> Floats:
    model = study.options.model
    if model.l1_share:
        refuse_wide_category(study, f"--penalty {model.penalty}", "use --penalty ridge")
    if model.alpha:
        return np.array([model.alpha])
    require_folds(study)
    if not model.l1_share:
        return RIDGE_ALPHAS
    return lasso_alphas(Standardized.of(study.train).pull, model.l1_share, study.train.rows)


def require_folds(study: Study) -> None:
    if not study.split.folds:
        raise FitlineError("There are too few rows to pick the penalty's strength. Give --alpha.")


def refuse_wide_category(study: Study, what: str, remedy: str) -> None:
    """For a model that needs a column for every level."""
    absorbed = study.train.basis.absorbed
    if absorbed is not None:
        term = study.blueprint.categories[absorbed]
        raise FitlineError(
            f"{what} takes categories of up to {DENSE_LEVELS} levels, and {quoted(term.name)} has "
            f"{len(term.levels):,}. Leave it out with --drop, or {remedy}."
        )


def _solve_all(
    study: Study, alphas: Floats, trainings: list[tuple[int, ...]]
) -> tuple[list[Linear], bool]:
    """A path for each set of groups, and whether they all converged."""
    basis = study.train.basis
    threaded = len(basis.dense) in _THREADED_TERMS or basis.absorbed is not None
    each = Threads().map if threaded else map
    paths, converged = [], True
    for path, settled in each(partial(_solve, study, alphas), trainings):
        paths.append(path)
        converged &= settled
        study.watcher.progress("Cross-validating", len(paths) / len(trainings))
    return paths, converged


def _solve(study: Study, alphas: Floats, groups: tuple[int, ...]) -> tuple[Linear, bool]:
    moments, l1_ratio = study.moments(groups), study.options.model.l1_share
    if not l1_ratio:
        return ridge_path(moments, alphas), True
    problem = Standardized.of(moments)
    slopes, converged = solve_lasso(problem.gram, problem.pull, alphas, l1_ratio)
    return problem.linear(slopes), converged


def strength_note(alpha: float) -> Note:
    message = f"Cross-validation picked the penalty's strength, {alpha:.3g}. --alpha sets it."
    return Note("alpha", None, message)


def penalty_path(study: Study, alphas: Floats, losses: Floats, weights: Floats) -> PenaltyPath:
    """`weights` has a column for each strength."""
    blueprint = study.blueprint
    assert blueprint.spread is not None
    slopes = weights.copy()
    slopes[blueprint.layout.number_span] *= blueprint.spread.sd[:, None]
    sizes = np.abs(slopes).mean(axis=1)
    for span in blueprint.layout.level_spans:  # a rare level's large effect matters little
        shares = study.train.frequencies[span] / study.train.weight
        sizes[span] *= np.sqrt(np.maximum(shares * (1 - shares), 0))
    largest = 1 + np.argsort(-sizes[1:], kind="stable")[:_PATH_TERMS]
    return PenaltyPath(alphas, losses, tuple(blueprint.names[i] for i in largest), slopes[largest])
