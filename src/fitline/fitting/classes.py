"""Exact logistic and softmax regression: maximum likelihood, or ridge where that cannot serve."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fitline.block import Floats
from fitline.errors import FitlineError, counted, listed, quoted
from fitline.exact.frame import Frame
from fitline.exact.gathering import WHOLE_ROWS
from fitline.exact.inverses import COUPLED_COEFFICIENTS, can_couple
from fitline.exact.least_squares import contrasts
from fitline.exact.logistic import (
    count_classes,
    derivatives,
    from_null_model,
    one_row,
)
from fitline.exact.newton import Newton
from fitline.exact.reweighted import Rows, run
from fitline.exact.separation import Separation, dividing_numbers, maximize, one_sided_levels
from fitline.exact.steps import SmoothSteps
from fitline.fitting.aliasing import alias_notes, check_enough_rows
from fitline.fitting.class_penalties import (
    FOLD_TOLERANCE,
    finish,
    fit_penalized_classes,
    penalized_fit,
    rehearse,
)
from fitline.fitting.engine import Estimate, Study
from fitline.fitting.penalties import refuse_wide_category
from fitline.fitting.reweighting import convergence_notes, fold_problem, plain_problem, rows_of
from fitline.fitting.robust_errors import with_robust_errors
from fitline.fitting.squared import RIDGE_MUST_GAIN, why_thin
from fitline.notes import Note
from fitline.passes.split import Trial
from fitline.results.diagnostics import sources_of, variance_inflation
from fitline.results.result import Method, defined

# In the standardized coefficients, where the curvature is last measured. It bounds the error of
# the standard errors, and a last Newton step squares it for the estimates.
_TOLERANCE, _SMALL_TABLE_TOLERANCE = 1e-6, 1e-9
_HEAD_ROWS = 300
_MOST_SOFTMAX_CELLS = 10_000_000  # the classes times the square of the terms


def fit_classes(study: Study) -> Estimate:
    _check_combination(study)
    rows, layout, model = rows_of(study), study.blueprint.layout, study.options.model
    counts = count_classes(rows, layout, study.split.groups, len(study.blueprint.target.classes))
    if model.is_penalized:
        return fit_penalized_classes(study, rows, counts, model.alpha)
    return _Likelihood(study, rows, counts).estimate()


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
    if classes * layout.size**2 > _MOST_SOFTMAX_CELLS:
        raise FitlineError(
            f"An exact fit of {classes} classes takes up to "
            f"{math.isqrt(_MOST_SOFTMAX_CELLS // classes):,} terms, and there are {layout.size:,}. "
            "Leave columns out, or add --optimizer adam."
        )


@dataclass(frozen=True)
class _Likelihood:
    """A fit for which no penalty was asked."""

    study: Study
    rows: Rows
    counts: Floats  # (groups, positions, classes)

    def estimate(self) -> Estimate:
        study = self.study
        if obstacle := self._obstacle():
            return self._ridge_instead(obstacle)
        whole = from_null_model(plain_problem(study), self._counts(study.split.train)[0])
        rehearse(study, whole)
        tolerance = _TOLERANCE if study.rows_used > WHOLE_ROWS else _SMALL_TABLE_TOLERANCE
        search = maximize(self.rows, whole, tolerance, with_curvature=True)
        if separation := run(self.rows, whole.problem.frame, [search], "Fitting")[0]:
            return self._ridge_instead(_separation_note(study, separation))
        thin = why_thin(study)
        folds = self._fit_folds(whole, study.split.folds if thin else study.split.scored_folds)
        if thin and (ridge := self._ridge_if_better(thin, folds)):
            return ridge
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
        terms = int((contrasts(study.train) & ~study.constant).sum())
        if terms > study.train.rows and self._may_penalize:
            message = f"{study.train.rows:,} rows cannot determine {counted(terms, 'term')}."
            return Note("ridge", None, message)
        check_enough_rows(study)
        if len(levels := one_sided_levels(counts)):
            return _level_note(study, levels.tolist(), counts)
        if layout.numbers and (layout.intercept or layout.levels):
            head = study.sample[0].take(slice(_HEAD_ROWS))
            numbers = dividing_numbers(self.rows, head, study.split.train, len(names))
            if len(numbers):
                return _separation_note(study, Separation(numbers), each_alone=True)
        return None

    @property
    def _may_penalize(self) -> bool:
        options = self.study.options
        return options.model.penalty == "auto" and not options.given & {"errors", "cluster"}

    def _ridge_instead(self, obstacle: Note) -> Estimate:
        study = self.study
        if not self._may_penalize:
            remedy = (
                "use --penalty ridge"
                if study.options.model.penalty == "none"
                else "use --penalty ridge, which has no standard errors"
            )
            raise FitlineError(f"{obstacle.message} Leave columns out with --drop, or {remedy}.")
        alpha = None if study.split.folds else one_row(study.train)
        ridge = fit_penalized_classes(study, self.rows, self.counts, alpha)
        message = f"{obstacle.message} So this fit has a ridge penalty, and no p-values."
        if alpha:
            message += f" With no folds to pick its strength, it is a light {alpha:.3g}."
        message += " --penalty none refuses instead."
        return replace(ridge, notes=[replace(obstacle, message=message), *ridge.notes])

    def _fit_folds(self, whole: Newton, folds: Sequence[Trial]) -> list[Newton]:
        """A fold whose own rows are separated takes a light ridge, so that it can be scored."""
        study, frame = self.study, whole.problem.frame
        fits: dict[Trial, Newton] = {}
        for fold in folds:
            counts = self._counts(fold.train)
            if counts[0].all() and not len(one_sided_levels(counts)):
                problem = replace(fold_problem(study, frame, fold), held=fold.held)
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
        gain = 1 - ridge.path.losses.min() * held / sum(fit.reading.held_loss for fit in folds)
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
            statistics=self._statistics(2 * whole.reading.loss),
            variance_inflation=variance_inflation(study.blueprint, plain),
            notes=[
                *alias_notes(study),
                *_fold_notes(folds),
                *convergence_notes(whole.has_converged, converged, "Try --penalty ridge."),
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
            "deviance_p_value": defined(p_value),
            "aic": deviance + 2 * lines * rank,
            "bic": deviance + math.log(study.train.rows) * lines * rank,
        }


def _column_of(study: Study, position: int) -> str:
    sources, owners = sources_of(study.blueprint)
    return sources[owners[position]]


def _separation_note(study: Study, separation: Separation, each_alone: bool = False) -> Note:
    positions = separation.positions.tolist()
    terms = listed((study.blueprint.names[position] for position in positions), 4)
    verb = (
        "separates" if len(positions) == 1 else f"{'each' if each_alone else 'together'} separate"
    )
    message = (
        f"{terms} {verb} the classes: {'all' if separation.is_complete else 'some'} rows can be "
        "classified with certainty, so no finite estimate exists."
    )
    if each_alone:
        message = (
            f"{terms} {verb} the classes: one class lies wholly to one side of some value, so no "
            "finite estimate exists."
        )
    return Note("separation", _column_of(study, positions[0]) if positions else None, message)


def _level_note(study: Study, levels: list[int], counts: Floats) -> Note:
    blueprint, first = study.blueprint, levels[0]
    lacking = blueprint.target.classes[int(np.argmin(counts[first]))]
    column = _column_of(study, first)
    message = (
        f"{quoted(column)} separates the classes: no row of {quoted(blueprint.names[first])} is "
        f"{quoted(lacking)}"
    )
    if others := len(levels) - 1:
        message += f" ({counted(others, 'more level lacks', 'more levels lack')} a class)"
    return Note("separation", column, f"{message}, so no finite estimate exists.")


def _fold_notes(folds: list[Newton]) -> Iterator[Note]:
    if count := sum(bool(fit.problem.alpha) for fit in folds):
        message = (
            f"In {count} of {counted(len(folds), 'fold')} the terms separate the classes, so there "
            "the held-out scores are of a fit with a light ridge penalty. Some estimates "
            "rest on very few rows: --penalty ridge steadies them."
        )
        yield Note("fold_separation", None, message)
