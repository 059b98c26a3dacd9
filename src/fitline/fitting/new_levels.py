"""Sets the weights that training leaves open, so that a level it never saw is predicted well.

No prediction for a training row changes, and neither does the table of terms.
"""

from collections import defaultdict
from dataclasses import replace
from functools import partial

import numpy as np
from msgspec import structs

from fitline.block import Floats, Layout
from fitline.design.blueprint import Blueprint
from fitline.design.terms import CategoryTerm, Expression, Level, factors_of
from fitline.fitting.study import Estimate, Study
from fitline.linear import Linear
from fitline.results.result import Predictor

_MOST_CELLS = 20_000_000  # of the identities


def ready_for_new_levels(study: Study, estimate: Estimate) -> Estimate:
    if not study.blueprint.categories or not isinstance(estimate.predictor, Linear):
        return estimate
    adjusted = partial(_adjusted, study, _free_directions(study, estimate))
    folds = (fold.train for fold in study.split.scored_folds)
    return replace(
        estimate,
        predictor=adjusted(estimate.predictor, study.split.train),
        fold_predictors=list(map(adjusted, estimate.fold_predictors, folds)),
    )


def with_training_counts(study: Study) -> Blueprint:
    """A level that only held-out rows have gets a count of 0, so that predicting it is noted."""
    blueprint = study.blueprint
    seen = study.train.frequencies > 0
    if seen[blueprint.layout.number_span.stop :].all():
        return blueprint
    spans = iter(blueprint.layout.level_spans)
    terms = tuple(
        structs.replace(term, counts=tuple((seen[next(spans)] * term.counts).tolist()))
        if isinstance(term, CategoryTerm)
        else term
        for term in blueprint.terms
    )
    return structs.replace(blueprint, terms=terms)


def _adjusted(
    study: Study, directions: Floats | None, line: Predictor, groups: tuple[int, ...]
) -> Predictor:
    assert isinstance(line, Linear)
    frequencies = np.sum([study.gathered.groups[group].frequencies for group in groups], axis=0)
    weights = line.weights.copy()
    if directions is not None:
        _leave_least_to_the_widest(study.blueprint.layout, frequencies, directions, weights)
    _average_interactions(study.blueprint, frequencies, weights)
    return Linear.of(study.blueprint.layout, weights, frequencies)


def _widest(layout: Layout) -> slice:
    return layout.level_spans[int(np.argmax(layout.levels))]


def _free_directions(study: Study, estimate: Estimate) -> Floats | None:
    """The ways to trade the widest category's effects for other terms', at no change of fit."""
    if estimate.estimated is None or not study.least_squares.aliased.any():
        return None
    layout, directions = study.blueprint.layout, []
    for position, identity in study.least_squares.identities(_MOST_CELLS // layout.size).items():
        identity[position] = -1
        if identity[_widest(layout)].any():
            directions.append(identity)
    return np.column_stack(directions) if directions else None


def _leave_least_to_the_widest(
    layout: Layout, frequencies: Floats, directions: Floats, weights: Floats
) -> None:
    """Estates alias their districts, but a new estate still has its district's effect."""
    span = _widest(layout)
    shares = frequencies[span] / frequencies[span].sum()

    def spread(values: Floats) -> Floats:
        return np.asarray((values[span] - shares @ values[span]) * np.sqrt(shares)[:, None])

    # In units of each direction's own size, so that one that is flat on the seen levels is ignored.
    directions = directions / np.abs(directions[span]).max(axis=0)
    moves = spread(directions)
    values, vectors = np.linalg.eigh(moves.T @ moves)
    real = values > 1e-12
    along = vectors[:, real].T @ (moves.T @ spread(weights)) / values[real, None]
    weights -= directions @ (vectors[:, real] @ along)


def _average_interactions(blueprint: Blueprint, frequencies: Floats, weights: Floats) -> None:
    """A level that gets the mean effect must get the mean slopes too."""
    spans = list(zip(blueprint.categories, blueprint.layout.level_spans, strict=True))
    lacking = {t.source: frequencies[s] for t, s in spans if not frequencies[s].all()}
    if not lacking or blueprint.plain_columns is not None:
        return
    positions: dict[frozenset[Expression], int] = {}
    families: dict[tuple[str, frozenset[Expression]], dict[int, int]] = defaultdict(dict)
    for position, term in enumerate(blueprint.numbers, start=1):
        factors = frozenset(factors_of(term.expression))
        positions.setdefault(factors, position)
        for factor in factors:
            if isinstance(factor, Level) and factor.name in lacking:
                families[factor.name, factors - {factor}][factor.level] = position
    for category, span in spans if families else ():
        for code, position in enumerate(range(span.start, span.stop)):
            positions[frozenset([Level(category.source, code)])] = position
    for (name, rest), members in families.items():
        shares, own = lacking[name] / lacking[name].sum(), np.array(list(members.values()))
        mean = shares[list(members)] @ weights[own]
        weights[own[shares[list(members)] == 0]] = mean
        if 0 not in members and not shares[0] and rest in positions:  # the reference has no term
            weights[positions[rest]] += mean
            weights[own] -= mean
