"""Exact logistic and softmax regression: maximum likelihood, or ridge where that cannot serve."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fitline import limits
from fitline.block import Floats
from fitline.errors import FitlineError, counted, listed, quoted
from fitline.exact.reweighted.frame import Frame
from fitline.exact.reweighted.inverses import COUPLED_COEFFICIENTS, can_couple
from fitline.exact.reweighted.logistic import (
    count_classes,
    derivatives,
    from_null_model,
    one_row,
)
from fitline.exact.reweighted.newton import Newton
from fitline.exact.reweighted.probing import Rows, run
from fitline.exact.reweighted.separation import dividing_numbers, maximize, one_sided_levels
from fitline.exact.reweighted.steps import SmoothSteps
from fitline.fitting.estimators.aliasing import alias_notes, check_enough_rows
from fitline.fitting.estimators.class_penalties import (
    FOLD_TOLERANCE,
    finish,
    fit_penalized_classes,
    penalized_fit,
    rehearse,
)
from fitline.fitting.estimators.penalties import refuse_wide_category
from fitline.fitting.estimators.reweighting import (
    convergence_notes,
    fold_problem,
    plain_problem,
    rows_of,
)
from fitline.fitting.estimators.robust_errors import with_robust_errors
from fitline.fitting.estimators.separation import (
    excuse_ridge,
    fold_notes,
    level_note,
    may_penalize,
    number_note,
    separation_note,
)
from fitline.fitting.estimators.squared import RIDGE_MUST_GAIN, fold_least_squares, why_thin
from fitline.fitting.study import Estimate, Study
from fitline.notes import Note
from fitline.passes.split import Trial
from fitline.results.diagnostics import variance_inflation
from fitline.results.result import Method, defined

# In the standardized coefficients, where the curvature is last measured. It bounds the error of
# the standard errors, and a last Newton step squares it for the estimates.
_TOLERANCE, _SMALL_TABLE_TOLERANCE = 1e-6, 1e-9
_HEAD_ROWS = 300
_REMEDY = "Look for extreme values among the features, or use --penalty ridge."


def fit_classes(study: Study) -> Estimate:
    _check_combination(study)
    if study.options.model.is_penalized:
        return fit_penalized_classes(study, *_counted(study), study.options.model.alpha)
    return _Likelihood(study, *_counted(study)).estimate()


def ridge_for_separation(study: Study) -> tuple[float, Note] | None:
    """For descent: if the classes are separated, a strength to go on with, and the reason."""
    found = _Likelihood(study, *_counted(study)).maximized()
    if isinstance(found, Newton) or found.kind != "separation":
        return None
    alpha = one_row(study.train)
    return alpha, excuse_ridge(study, found, alpha)


def _counted(study: Study) -> tuple[Rows, Floats]:
    rows, blueprint = rows_of(study), study.blueprint
    classes = len(blueprint.target.classes)
    return rows, count_classes(rows, blueprint.layout, study.split.groups, classes)


def _check_combination(study: Study) -> None:
    options, target, layout = study.options, study.blueprint.target, study.blueprint.layout
    classes, model = len(target.classes), options.model
    if classes == 2:
        if model.l1_share:
            refuse_wide_category(study, f"--penalty {model.penalty}", "use --penalty ridge")
        return
    has = f"{quoted(target.column)} has {classes}"
    if model.l1_share:
        raise FitlineError(
            f"--penalty {model.penalty} applies to two classes, and {has}. Use --penalty ridge."
        )
    if options.columns.cluster or model.errors not in (None, "classical"):
        option = "--cluster" if options.columns.cluster else f"--errors {model.errors}"
        raise FitlineError(f"{option} applies to two classes, and {has}. Leave it out.")
    refuse_wide_category(study, "Softmax regression", "merge the classes into two")
    if layout.size > (most := math.isqrt(limits.SOFTMAX_CELLS // classes)):
        raise FitlineError(
            f"An exact fit of {classes} classes takes up to {most:,} terms, and there are "
            f"{layout.size:,}. Leave columns out, or add --optimizer adam."
        )


@dataclass(frozen=True)
class _Likelihood:
    """A fit for which no penalty was asked."""

    study: Study
    rows: Rows
    counts: Floats  # (groups, positions, classes)

    def maximized(self) -> Newton | Note:
        """The fit, or why there is none."""
        study = self.study
        if obstacle := self._obstacle():
            return obstacle
        whole = from_null_model(plain_problem(study), self._counts(study.split.train)[0])
        rehearse(study, whole)
        tolerance = _TOLERANCE if study.is_sampled else _SMALL_TABLE_TOLERANCE
        search = maximize(self.rows, whole, tolerance, with_curvature=True)
        (separation,) = run(self.rows, whole.problem.frame, [search], "Fitting")
        return separation_note(study, separation) if separation else whole

    def estimate(self) -> Estimate:
        study, whole = self.study, self.maximized()
        if isinstance(whole, Note):
            alpha = None if study.split.folds else one_row(study.train)
            note = excuse_ridge(study, whole, alpha)
            ridge = fit_penalized_classes(study, self.rows, self.counts, alpha)
            return replace(ridge, notes=[note, *ridge.notes])
        thin = why_thin(study)
        folds = self._fit_folds(whole, study.split.folds if thin else study.split.scored_folds)
        if thin and (better := self._ridge_if_better(thin, folds)):
            return better
        return self._report(whole, folds if study.split.scored_folds else [])

    def _counts(self, groups: tuple[int, ...]) -> Floats:
        return np.asarray(self.counts[list(groups)].sum(axis=0))

    def _obstacle(self) -> Note | None:
        """Why there is no single finite answer, if that shows before any step is taken."""
        study, counts = self.study, self._counts(self.study.split.train)
        layout, names = study.blueprint.layout, study.blueprint.target.classes
        if not counts[0].all():
            absent = listed(name for name, count in zip(names, counts[0], strict=True) if not count)
            message = f"No training row is of the class {absent}, so no finite estimate exists."
            return Note("separation", study.blueprint.target.column, message)
        if not can_couple(layout.size, len(names)):
            message = (
                f"{len(names)} classes and {layout.size:,} terms make over "
                f"{COUPLED_COEFFICIENTS:,} coefficients, the most that softmax takes unpenalized."
            )
            return Note("ridge", None, message)
        terms = study.free_terms
        if terms > study.train.rows and may_penalize(study):
            message = f"{study.train.rows:,} rows cannot determine {counted(terms, 'term')}."
            return Note("ridge", None, message)
        check_enough_rows(study)
        if len(levels := one_sided_levels(counts)):
            return level_note(study, levels.tolist(), counts)
        if layout.numbers and (layout.intercept or layout.levels):
            head = study.sample[0].take(slice(_HEAD_ROWS))
            numbers = dividing_numbers(self.rows, head, study.split.train, len(names))
            if len(numbers):
                return number_note(study, numbers.tolist())
        return None

    def _fit_folds(self, whole: Newton, folds: Sequence[Trial]) -> list[Newton]:
        """A fold whose own rows are separated takes a light ridge, so that it can be scored."""
        study, frame = self.study, whole.problem.frame
        fits: dict[Trial, Newton] = {}
        for fold in folds:
            counts = self._counts(fold.train)
            if counts[0].all() and not len(one_sided_levels(counts)):
                line = fold_least_squares(study, study.least_squares, fold)
                problem = replace(fold_problem(study, frame, fold, line), held=fold.held)
                fits[fold] = Newton(problem, whole.loss, whole.solution, whole.steps.curvature)
        searches = [maximize(self.rows, fit, FOLD_TOLERANCE, False) for fit in fits.values()]
        found = run(self.rows, frame, searches, "Cross-validating")
        fits = {fold: fits[fold] for fold, split in zip(fits, found, strict=True) if not split}
        frame = Frame.of(study.train)
        ridges = {
            fold: penalized_fit(study, frame, self.counts, fold, one_row(study.moments(fold.train)))
            for fold in folds
            if fold not in fits
        }
        searches = [finish(fit, FOLD_TOLERANCE) for fit in ridges.values()]
        run(self.rows, frame, searches, "Cross-validating")
        return [(fits | ridges)[fold] for fold in folds]

    def _ridge_if_better(self, reason: str, folds: list[Newton]) -> Estimate | None:
        study = self.study
        ridge = fit_penalized_classes(study, self.rows, self.counts, None)
        assert ridge.path is not None
        held = sum(study.moments([fold.held]).weight for fold in study.split.folds)
        gain = 1 - ridge.path.losses.min() * held / sum(fit.measurement.held_loss for fit in folds)
        if gain < RIDGE_MUST_GAIN:
            return None
        message = (
            f"The table is thin ({reason}), so this fit has a ridge penalty: its held-out log loss "
            f"is {min(gain, 0.99):.0%} lower. It has no p-values; --penalty none leaves it out."
        )
        return replace(ridge, notes=[Note("ridge", None, message), *ridge.notes])

    def _report(self, whole: Newton, folds: list[Newton]) -> Estimate:
        study, plain = self.study, self.study.least_squares
        assert isinstance(whole.steps, SmoothSteps)
        covariance = whole.steps.covariance(whole.problem) if whole.has_converged else None
        converged = [fit.has_converged for fit in folds]
        estimate = Estimate(
            whole.linear(),
            Method("cross-entropy", errors="classical" if covariance else None),
            [fit.linear() for fit in folds],
            shown=plain.free,
            estimated=plain.estimated,
            covariance=covariance,
            statistics=self._statistics(2 * whole.measurement.loss),
            variance_inflation=variance_inflation(study.blueprint, plain),
            notes=[
                *alias_notes(study),
                *fold_notes(folds),
                *convergence_notes(covariance is not None, converged, _REMEDY),
            ],
        )
        if covariance is None:
            return estimate
        return with_robust_errors(study, estimate, covariance, derivatives)

    def _statistics(self, deviance: float) -> dict[str, int | float | None]:
        """As R's `glm` gives them, with a likelihood-ratio test of all the terms together."""
        from scipy.special import chdtrc

        study, totals = self.study, self._counts(self.study.split.train)[0]
        intercept, lines, rank = (
            study.blueprint.intercept,
            len(totals) - 1,
            study.least_squares.rank,
        )
        shares = totals / totals.sum() if intercept else np.full(len(totals), 1 / len(totals))
        null, df_model = -2 * float(totals @ np.log(shares)), lines * (rank - intercept)
        p_value = chdtrc(df_model, max(null - deviance, 0)) if df_model else math.nan
        return {
            "df_residual": lines * (study.train.rows - rank),
            "df_model": df_model,
            "deviance": deviance,
            "null_deviance": null,
            "pseudo_r2": 1 - deviance / null,
            "deviance_p_value": defined(float(p_value)),
            "aic": deviance + 2 * lines * rank,
            "bic": deviance + math.log(study.train.rows) * lines * rank,
        }
