"""From a formula's effects to a model's terms, once the survey has shown each column's kind."""

from collections.abc import Iterator
from functools import reduce
from itertools import product
from math import prod

from fitline import limits
from fitline.design.formula import Effect, Factor, Formula
from fitline.design.terms import (
    Blank,
    Call,
    CategoryTerm,
    Column,
    Expression,
    Level,
    NumberTerm,
    Term,
    columns_of,
)
from fitline.errors import FitlineError, quoted


def expand(
    formula: Formula, by_column: dict[str, list[Term]], intercept: bool
) -> tuple[tuple[Term, ...], tuple[CategoryTerm, ...]]:
    """The terms, and the categories that only interactions use.

    `by_column` holds the terms that each column would have without a formula. One that it lacks,
    such as an identifier that the dot brought in, takes its effects with it.
    """
    categories = {n: own[0] for n, own in by_column.items() if isinstance(own[0], CategoryTerm)}
    effects = [e for e in formula.effects if all(name in by_column for name in _columns(e))]
    terms: list[Term] = []
    # With no intercept, the first category keeps all its levels, even in an interaction.
    whole = not intercept and not any(len(e) == 1 and e[0].column in categories for e in effects)
    for index, effect in enumerate(effects):
        _refuse_arithmetic_on(categories, effect)
        if len(effect) > 1:
            room = limits.TERMS - len(terms)
            terms += _interaction(effect, effects[:index], categories, whole, room)
            whole = whole and not any(factor.column in categories for factor in effect)
        elif effect[0].column is not None:
            terms += [term for term in by_column[effect[0].column] if not _marks_blanks(term)]
        else:
            terms.append(_computed(effect[0], terms[-1] if terms else None))
    terms += [term for own in by_column.values() for term in own if _marks_blanks(term)]
    mains = {term.source for term in terms if isinstance(term, CategoryTerm)}
    return tuple(terms), tuple(term for name, term in categories.items() if name not in mains)


def _columns(effect: Effect) -> list[str]:
    return list(dict.fromkeys(name for each in effect for name in columns_of(each.expression)))


def _marks_blanks(term: Term) -> bool:
    return isinstance(term, NumberTerm) and isinstance(term.expression, Blank)


def _refuse_arithmetic_on(categories: dict[str, CategoryTerm], effect: Effect) -> None:
    for factor in effect:
        for name in _columns((factor,)):
            if factor.column is None and name in categories:
                raise FitlineError(
                    f"{quoted(factor.name)} needs numbers, but {quoted(name)} holds categories. "
                    "Name it by itself, or cross it with : or *."
                )


def _computed(factor: Factor, previous: Term | None) -> NumberTerm:
    source = ":".join(_columns((factor,)))
    # A run of rising powers is marked as one, so that it is fitted as precisely as --degree is.
    if isinstance(previous, NumberTerm) and isinstance(previous.expression, Column):
        power = previous.power + 1
        if factor.expression == Call("^", (previous.expression, float(power))):
            return NumberTerm(factor.name, source, previous.expression, power)
    return NumberTerm(factor.name, source, factor.expression)


def _interaction(
    effect: Effect,
    earlier: list[Effect],
    categories: dict[str, CategoryTerm],
    whole: bool,
    room: int,
) -> Iterator[NumberTerm]:
    leading = next((factor for factor in effect if factor.column in categories), None)

    def choices(factor: Factor) -> list[tuple[str, Expression]]:
        if factor.column not in categories:
            return [(factor.name, factor.expression)]
        # As in R, the first level is left out where an earlier effect already spans it.
        rest, term = set(effect) - {factor}, categories[factor.column]
        is_spanned = any(rest <= set(other) for other in earlier)
        first = int(is_spanned and not (whole and factor == leading))
        levels = list(enumerate(term.levels))[first:]
        return [(f"{term.name}[{level}]", Level(term.source, code)) for code, level in levels]

    source, options = ":".join(_columns(effect)), [choices(factor) for factor in effect]
    if prod(map(len, options)) > room:
        raise FitlineError(
            f"With {quoted(source)}, the model has over {limits.TERMS:,} terms, which is the "
            "limit. Cross categories that have fewer levels."
        )
    for backward in product(*options[::-1]):  # the first factor changes fastest, as in R
        names, expressions = zip(*backward[::-1], strict=True)
        yield NumberTerm(
            ":".join(names), source, reduce(lambda a, b: Call("*", (a, b)), expressions)
        )
