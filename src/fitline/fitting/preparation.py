"""From a table to a study: survey, blueprint, fills, split, and the first pass."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
from msgspec import structs

from fitline import limits
from fitline.block import Floats
from fitline.design.blueprint import Blueprint, Spread
from fitline.design.drafting import choose_features, draft, draft_target
from fitline.design.faults import RowFault
from fitline.design.plan import Plan, make_plan
from fitline.design.survey import RowRule, Survey
from fitline.design.terms import Column, NumberTerm, Target
from fitline.errors import FitlineError, counted, quoted
from fitline.exact.gathering import Gathered, gather
from fitline.exact.moments import Basis, total
from fitline.fitting.fills import crossed_means, learn_fills
from fitline.fitting.options import Options
from fitline.fitting.rules import check_rules
from fitline.fitting.splitting import check_groups, choose_split
from fitline.fitting.study import Study, Watcher
from fitline.notes import Note
from fitline.passes.blocks import Passes, Recipe
from fitline.passes.surveying import Surveyed, Surveyor
from fitline.tables import Kind, Readings

# Under this many rows times terms squared, the precise pass is too quick to be worth avoiding.
_SMALL_WORK = 200_000


class _HiddenBlanks(Exception):
    """Numbers that were trusted to be complete are not."""


def prepare(surveyor: Surveyor, target: str | None, options: Options, watcher: Watcher) -> Study:
    table, loss = surveyor.table, options.model.loss
    kind: Kind | None = (
        None if loss is None else "category" if loss == "cross-entropy" else "number"
    )
    plan = make_plan(table.columns, target, options.columns, kind)
    options = replace(options, columns=plan.options)
    if not plan.options.intercept:  # a formula can say so too
        options = replace(options, given=options.given | {"no_intercept"})
        check_rules(options)

    def attempt(readings: Readings) -> Study:
        preparation = _Preparation(surveyor, plan, readings, options, watcher)
        try:
            return preparation.study(trusting=True)
        except _HiddenBlanks:
            return preparation.study(trusting=False)

    study = table.settle(plan.kinds, attempt)
    study.notes[:0] = table.notes
    others = tuple(n for n in table.columns if n not in (plan.target.column, plan.options.weights))
    if others != study.blueprint.features and all(n == f"x{i}" for i, n in enumerate(others, 1)):
        study.blueprint = structs.replace(study.blueprint, array_columns=others)
    return study


@dataclass(frozen=True)
class _Preparation:
    surveyor: Surveyor
    plan: Plan
    readings: Readings
    options: Options
    watcher: Watcher

    def study(self, trusting: bool) -> Study:
        surveyed, rule, features, notes = self._survey(trusting)
        survey, loss = surveyed.survey, self.options.model.loss
        target = draft_target(self.plan, self.readings, survey, as_number=loss is not None)
        blueprint, repairs = draft(self.plan, features, self.readings, survey, target)
        loss = loss or ("cross-entropy" if target.classes else "mse")
        options = replace(self.options, model=replace(self.options.model, loss=loss))

        columns = options.columns
        needed = {*blueprint.readings, *rule.required}
        readings = {name: reading for name, reading in self.readings.items() if name in needed}
        recipe = Recipe(blueprint, readings, rule if survey.left_out else None)
        recipe = replace(recipe, cluster=columns.cluster, order_by=columns.order_by)
        passes = Passes(self.surveyor.runner, surveyed.parts, recipe, self.watcher.progress)
        if fills := learn_fills(blueprint, survey, passes):
            blueprint = structs.replace(blueprint, fills=fills)
        split = choose_split(options, survey, passes)
        passes = passes.following(blueprint=blueprint, split=split)
        notes = [*repairs, *notes, *_class_notes(target)]

        # A penalty acts on the raw powers, and without an intercept a shift changes the model.
        has_powers = any(term.power > 1 for term in blueprint.numbers)
        may_penalize = options.model.is_penalized or target.classes
        if has_powers and columns.intercept and not may_penalize:
            study = self._first_pass(_with_shifted_powers(passes), surveyed, options, notes)
            if not (gapped := _with_aliased_lower_powers(study)):
                return study
            passes = _with_shifted_powers(passes, but=gapped)
        return self._first_pass(passes, surveyed, options, notes)

    def _survey(self, trusting: bool) -> tuple[Surveyed, RowRule, list[str], list[Note]]:
        plan, columns = self.plan, self.plan.options
        required = tuple(name for name in (columns.cluster, columns.order_by) if name)
        rule = RowRule(plan.target.column, required, columns.weights)
        surveyed = self.surveyor.survey(self.readings, rule, trusting=trusting)
        if surveyed.trusted and surveyed.survey.blanks:
            raise _HiddenBlanks
        self._check_rows(surveyed.survey)
        features, notes = choose_features(plan, self.readings, surveyed.survey)
        if columns.missing == "drop" and any(surveyed.survey.blanks[name] for name in features):
            rule = replace(rule, required=(*required, *features))
            surveyed = self.surveyor.resurvey(surveyed, self.readings, rule)
            self._check_rows(surveyed.survey)
        return surveyed, rule, features, notes

    def _check_rows(self, survey: Survey) -> None:
        if survey.used >= 2:
            return
        name = self.surveyor.table.name
        if not survey.left_out:
            found = "is only 1 row" if survey.read else "are no rows"
            raise FitlineError(f"There {found} in {name}, and a fit needs at least 2. Add rows.")
        (cause, column), count = survey.left_out.most_common(1)[0]
        why = f"{quoted(column)} is blank"
        why = why if cause == "blank" else f"the weight {quoted(column)} is zero"
        raise FitlineError(
            f"Too few rows are left in {name}: {why} in {count:,} of {survey.read:,}. Fill it in"
            f"{', or use --missing fill' if column in self.plan.features else ''}."
        )

    def _first_pass(
        self, passes: Passes, surveyed: Surveyed, options: Options, notes: list[Note]
    ) -> Study:
        survey, blueprint, split = surveyed.survey, passes.recipe.blueprint, passes.recipe.split
        basis = Basis.near(blueprint.layout, passes.first())
        size = len(basis.shift)
        if split.groups * size * blueprint.layout.size * 8 > limits.MOMENT_BYTES:
            raise FitlineError(
                f"{counted(split.parts, 'fold')} of {blueprint.layout.size:,} terms would need "
                f"over {limits.MOMENT_BYTES / 1e9:g} GB. Lower --cv, or leave columns out."
            )
        plain = (
            options.model.loss == "mse" and not options.descent and not options.model.is_penalized
        )
        precise = plain and survey.used * size**2 <= _SMALL_WORK
        with np.errstate(all="ignore"):
            gathered = gather(passes, basis, survey.used, precise=precise)
        self._check_finite(gathered, passes, surveyed.trusted)
        _check_values(gathered, blueprint)
        rows = [group.rows for group in gathered.groups]
        check_groups(split, rows)
        split = replace(split, empty=frozenset(g for g, count in enumerate(rows) if not count))
        study = Study(
            options,
            blueprint,
            passes.following(split=split),
            gathered,
            survey.read,
            notes,
            self.watcher,
        )
        study.blueprint = structs.replace(blueprint, spread=_spread(study))
        if gathered.extent.low[-1] == gathered.extent.high[-1]:
            name = blueprint.target.column
            message = f"{quoted(name)} is the same in every row, so there is nothing to explain."
            study.notes = [*notes, Note("constant", name, message)]
        return study

    def _check_finite(self, gathered: Gathered, passes: Passes, trusted: bool) -> None:
        if np.isfinite(gathered.magnitudes).all():
            return
        if trusted:
            raise _HiddenBlanks
        try:
            list(passes.map(passes.recipe.blueprint.refuse_undefined))
        except RowFault as fault:
            raise fault.explain(self.surveyor.table) from None


def _check_values(gathered: Gathered, blueprint: Blueprint) -> None:
    names, sizes = (
        [*(t.name for t in blueprint.numbers), blueprint.target.name],
        gathered.magnitudes,
    )
    if blueprint.weights:  # they multiply squares, and so have half the room
        names.append(blueprint.weights)
        with np.errstate(all="ignore"):
            sizes = np.append(sizes, np.square(total(gathered.groups).weight) + 1e-300)
    extreme = ~(sizes <= limits.MAGNITUDE) | ((sizes > 0) & (sizes < 1 / limits.MAGNITUDE))
    if extreme.any():
        raise FitlineError(
            f"The values of {quoted(names[int(np.argmax(extreme))])} are too large or too small "
            f"to square: sizes must lie from {1 / limits.MAGNITUDE:g} to {limits.MAGNITUDE:g}. "
            "Change its units, or blank out any stand-in for a missing value."
        )
    if gathered.extent.low[-1] == gathered.extent.high[-1] and blueprint.target.classes:
        raise FitlineError(
            f"The target {quoted(blueprint.target.column)} has only one class, so there "
            "is nothing to predict. Add rows with other values, or choose another target."
        )


def _class_notes(target: Target) -> list[Note]:
    if len(target.classes) == 2:
        message = (
            f"{quoted(target.column)} has two classes, so the model gives the probability of "
            f"{quoted(target.classes[1])} against {quoted(target.classes[0])}."
        )
        if target.classes == ("0", "1"):
            message += " --loss mse fits a line instead."
    else:
        message = (
            f"{quoted(target.column)} has {len(target.classes)} classes, each given a probability."
        )
    return [Note("classes", target.column, message)] if target.classes else []


def _with_aliased_lower_powers(study: Study) -> set[str]:
    """The columns whose shifted powers would be another model than their raw ones."""
    aliased = study.least_squares.aliased[study.blueprint.layout.number_span]
    follows = zip(study.blueprint.numbers[1:], aliased, aliased[1:], strict=False)
    return {term.source for term, lower, own in follows if term.power > 1 and lower and not own}


def _with_shifted_powers(passes: Passes, but: Collection[str] = ()) -> Passes:
    blueprint = passes.recipe.blueprint
    centres = Basis.near(blueprint.layout, passes.first()).centre.tolist()
    pairs = zip(blueprint.numbers, centres, strict=False)
    shifts = {t.source: c for t, c in pairs if t.power == 1 and t.expression == Column(t.source)}
    terms = tuple(
        structs.replace(term, shift=shifts[term.source])
        if isinstance(term, NumberTerm) and term.power > 1 and term.source not in but
        else term
        for term in blueprint.terms
    )
    return passes.following(blueprint=structs.replace(blueprint, terms=terms))


def _spread(study: Study) -> Spread:
    moments, extent, span = study.train, study.gathered.extent, study.blueprint.layout.number_span
    low, high = (ends[:-1] + moments.basis.centre[:-1] for ends in (extent.low, extent.high))
    # Rounded outward, so that the model file holds no cell of any row.
    step: Floats = 10.0 ** (np.floor(np.log10(np.where(high > low, high - low, 1))) - 1)
    return Spread(
        moments.means[span],
        np.sqrt(moments.variances[span]),
        np.floor(low / step + 1e-9) * step,
        np.ceil(high / step - 1e-9) * step,
        crossed_means(study.blueprint, study.passes),
    )
