"""From a survey to a blueprint: what each column is for, and the repairs that it needs."""

import math
from collections.abc import Iterator
from contextlib import suppress

from msgspec.structs import replace

from fitline import limits
from fitline.design.blueprint import Blueprint
from fitline.design.expansion import expand
from fitline.design.plan import Plan
from fitline.design.survey import Survey
from fitline.design.terms import BLANK_LEVEL, Blank, CategoryTerm, Column, NumberTerm, Target, Term
from fitline.errors import FitlineError, counted, quoted
from fitline.notes import Note
from fitline.tables import Readings

# In fewer rows than this, a column of distinct values proves nothing.
IDENTIFIER_ROWS = 20
# Daily rows over two calendar years span a day less, and monthly rows a month less.
_YEARS_FOR_MONTHS = 1.9
# Not Total by itself, which is also a company and a kind of loss.
_SUBTOTAL = (
    r"(?i)^((sub|grand)[ -]?total|zwischensumme|sous-total|[合总總]\s*[计計]"
    r"|.*( subtotal|小\s*[计計]| 汇总))[:：]?$"
)


def choose_features(plan: Plan, readings: Readings, survey: Survey) -> tuple[list[str], list[Note]]:
    """Leave out empty columns, row counters and identifiers."""
    _refuse_subtotals(plan, survey)
    blank = {name for name, count in survey.blanks.items() if count == survey.used}
    empty = [name for name in plan.features if name in blank]
    for name in empty:
        if name in plan.named or len(empty) == len(plan.features):
            raise FitlineError(f"Column {quoted(name)} has no values. Fill it, or leave it out.")
    notes = [
        Note("empty", name, f"{quoted(name)} has no values, so it is left out.") for name in empty
    ]
    filled = [name for name in plan.features if name not in blank]
    useless = {
        name: reason
        for name in filled
        if name not in plan.named and (reason := why_useless(name, readings, survey))
    }
    if len(useless) == len(filled):  # no feature would remain
        useless = {}
    for name, reason in useless.items():
        message = f"{quoted(name)} {reason}, so it is left out. Name it in --features to keep it."
        notes.append(Note("identifier", name, message))
    return [name for name in filled if name not in useless], notes


def _refuse_subtotals(plan: Plan, survey: Survey) -> None:
    for name in (name for name in survey.levels if name not in plan.options.categorical):
        levels = survey.levels[name].counts["level"]
        if len(found := levels.filter(levels.str.contains(_SUBTOTAL))):
            raise FitlineError(
                f"Column {quoted(name)} has rows marked {quoted(found.min())}, which look like "
                "sums. Remove them; if they are data, name the column in --categorical."
            )


def why_useless(name: str, readings: Readings, survey: Survey) -> str | None:
    if survey.read < IDENTIFIER_ROWS:
        return None
    if survey.runs.get(name) in (0, 1):
        return "counts the rows"
    if readings[name].kind == "category" and survey.used - survey.blanks[name] >= IDENTIFIER_ROWS:
        counts = survey.levels[name].counts
        if (counts.filter(counts["level"] != BLANK_LEVEL)["count"] == 1).all():
            return "differs in every row, like an identifier"
    return None


def draft(
    plan: Plan, features: list[str], readings: Readings, survey: Survey, target: Target
) -> tuple[Blueprint, list[Note]]:
    """A blueprint that lacks only what must be learned in passes: fills and spread."""
    notes = list(_row_notes(survey))
    by_column = {name: list(_terms_of(name, plan, readings, survey, notes)) for name in features}
    factors: tuple[CategoryTerm, ...] = ()
    if plan.formula:
        terms, factors = expand(plan.formula, by_column, plan.options.intercept)
    else:
        terms = tuple(term for column in by_column.values() for term in column)
    _check_terms(terms, plan)
    needed = {*features, target.column, plan.options.weights}
    blueprint = Blueprint(
        readings={name: reading for name, reading in readings.items() if name in needed},
        target=target,
        terms=tuple(_with_distinct_names(terms, plan.options.intercept)),
        intercept=plan.options.intercept,
        weights=plan.options.weights,
        drops_blanks=plan.options.missing == "drop",
        factors=factors,
    )
    return blueprint, notes


def _with_distinct_names(terms: tuple[Term, ...], intercept: bool) -> Iterator[Term]:
    """A column may be called "intercept", or bear the name of a term that is made from another."""
    taken = {"intercept"} if intercept else set()
    for term in terms:
        while term.name in taken:
            term = replace(term, name=f"{term.name} (2)")
        taken.add(term.name)
        yield term


def draft_target(plan: Plan, readings: Readings, survey: Survey, as_number: bool) -> Target:
    """The target, with its classes if it has any."""
    target, name = plan.target, plan.target.column
    if readings[name].kind == "date":
        raise FitlineError(f"The target {quoted(name)} holds dates. Predict a number or a class.")
    if readings[name].kind == "number":
        binary = survey.binary_target and not as_number and not target.transform
        return replace(target, classes=("0", "1")) if binary else target
    count = len(survey.levels[name].counts)
    if count > limits.CLASSES or (count == survey.used and count > 2):
        raise FitlineError(
            f"The target {quoted(name)} has {count:,} different values, too many for classes (at "
            f"most {limits.CLASSES}, and some must repeat). If they are numbers, add --loss mse; "
            "if not, group them or choose another target."
        )
    return replace(target, classes=_category(name, name, survey).levels)


def _row_notes(survey: Survey) -> Iterator[Note]:
    for (cause, name), count in survey.left_out.items():
        why = f"{quoted(name)} is blank" if cause == "blank" else f"the weight {quoted(name)} is 0"
        yield Note("rows_left_out", name, f"Left out {counted(count, 'row')} where {why}.")


def _terms_of(
    name: str, plan: Plan, readings: Readings, survey: Survey, notes: list[Note]
) -> Iterator[Term]:
    kind, blanks = readings[name].kind, survey.blanks[name]
    if kind == "category":
        yield (term := _category(name, name, survey))
        if len(term.levels) == 1:
            message = (
                f"{quoted(name)} is {quoted(term.levels[0])} in every row, so it has no effect."
            )
            notes.append(Note("constant", name, message))
        if len(term.levels) > max(IDENTIFIER_ROWS, 0.8 * survey.used) and name not in plan.named:
            message = (
                f"{quoted(name)} has {len(term.levels):,} levels in {survey.used:,} rows, so it "
                "tells little about new ones. If it identifies the rows, leave it out with --drop."
            )
            notes.append(Note("many_levels", name, message))
        if blanks:
            message = (
                f"{quoted(name)} has {counted(blanks, 'blank')}, kept as the level {BLANK_LEVEL}. "
                "--missing drop leaves those rows out."
            )
            notes.append(Note("blank_level", name, message))
        return
    has_months = False
    if kind == "date":
        first, last = survey.spans[name]
        has_months = last - first >= _YEARS_FOR_MONTHS
        yield NumberTerm(f"{name} (year)", name, Column(name))
        if has_months:
            yield _category(f"{name} (month)", name, survey)
        message = (
            f"{quoted(name)} holds dates, used as a trend per year"
            f"{' and a term for each month' if has_months else ''}. --drop leaves it out."
        )
        notes.append(Note("date", name, message))
    else:
        yield NumberTerm(name, name, Column(name))
        for power in range(2, plan.options.degree + 1):
            yield NumberTerm(f"{name}^{power}", name, Column(name), power)
    if blanks:
        if not has_months:  # or the blank month would say the same
            yield NumberTerm(f"{name} {BLANK_LEVEL}", name, Blank(name))
        message = (
            f"{quoted(name)} has {counted(blanks, 'blank')}, filled from the other features and "
            f"marked by a {BLANK_LEVEL} term. --missing drop leaves those rows out."
        )
        notes.append(Note("filled", name, message))


def _category(name: str, column: str, survey: Survey) -> CategoryTerm:
    tally = survey.levels[column].counts
    if len(tally) > limits.LEVELS:
        raise FitlineError(
            f"Column {quoted(column)} has more than {limits.LEVELS:,} levels, which is the limit. "
            "Group them, or leave it out with --drop."
        )
    counts = dict(zip(tally["level"].to_list(), tally["count"].to_list(), strict=True))
    levels = sorted(counts.keys() - {BLANK_LEVEL})
    with suppress(ValueError):  # codes sort as numbers: 2 before 10
        if all(math.isfinite(float(level)) for level in levels):
            levels.sort(key=float)
    levels += [BLANK_LEVEL] * (BLANK_LEVEL in counts)
    return CategoryTerm(name, column, tuple(levels), tuple(counts[level] for level in levels))


def _check_terms(terms: tuple[Term, ...], plan: Plan) -> None:
    if plan.options.degree > 1 and not any(
        isinstance(t, NumberTerm) and t.power > 1 for t in terms
    ):
        raise FitlineError("--degree needs a numeric feature, and there is none. Leave it out.")
    categories = sorted(
        (term for term in terms if isinstance(term, CategoryTerm)), key=lambda t: len(t.levels)
    )
    widest = len(categories[-1].levels) if categories else 0
    others = len(terms) - len(categories) + sum(len(term.levels) for term in categories[:-1])
    if others > limits.TERMS or others * widest > limits.LEVELS_BY_TERMS:
        wide = " and ".join(
            f"{quoted(t.name)} has {len(t.levels):,} levels" for t in categories[-2:]
        )
        raise FitlineError(
            f"The model would have {others + widest:,} terms{f' ({wide})' if wide else ''}. The "
            f"limit is {limits.TERMS:,} beside the widest category, and "
            f"{limits.LEVELS_BY_TERMS:,} for their product. Leave columns out with --drop."
        )
