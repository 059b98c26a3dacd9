"""Learns what to put in blanks: a regression on the features that have none, or else a mean.

It is the model's own variables that are filled, so a blank under `log(area)` gets a log.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from fitline.block import Block, Floats, Layout
from fitline.design.blueprint import Blueprint, Cells, Fills
from fitline.design.survey import Survey
from fitline.design.terms import NumberTerm, Term, Variable, columns_of, layout_of
from fitline.exact.least_squares import LeastSquares
from fitline.exact.moments import DENSE_LEVELS, Basis, Moments, moments_of
from fitline.exact.ridge import ridge_path
from fitline.linear import Linear
from fitline.passes.blocks import Passes, add_each

# One set of moments is kept for each blank variable, so this bounds their memory and their work.
_MOST_CELLS = 20_000_000
# An input that keeps less of its variance than this, where there is no blank, is mostly rounding.
_LEAST_SHARE = 1e-6


def learn_fills(blueprint: Blueprint, survey: Survey, passes: Passes) -> Fills | None:
    if not survey.blanks:
        return None
    gaps = {v: any(survey.blanks[name] for name in columns_of(v)) for v in blueprint.variables}
    gapped = tuple(variable for variable, has_gaps in gaps.items() if has_gaps)
    if not gapped:
        return None
    complete = [variable for variable, has_gaps in gaps.items() if not has_gaps]
    inputs = _inputs(blueprint, survey, complete, int(np.sqrt(_MOST_CELLS / len(gapped))))
    layout = layout_of(inputs, intercept=True)
    passes = passes.following(view=partial(_view, (*inputs, *map(_as_term, gapped))))
    basis = Basis.near(layout, _aimed(passes.first(), layout.numbers))
    *each, whole = passes.fold(partial(_moments, basis), add_each, "Filling blanks")
    return Fills(gapped, inputs, Linear.beside([_regression(some, whole) for some in each]))


def crossed_means(blueprint: Blueprint, passes: Passes) -> Floats:
    """The moments hold the mean of every other variable."""
    if not blueprint.only_crossed:
        return np.empty(0)
    view = partial(_view, tuple(map(_as_term, blueprint.only_crossed)))
    sums, counts = passes.following(view=view).fold(_sums_and_counts, add_each)
    return np.asarray(sums / np.maximum(counts, 1))


def _sums_and_counts(block: Block) -> list[Floats]:
    return [np.nansum(block.numbers, axis=0), np.isfinite(block.numbers).sum(axis=0, dtype=float)]


def _as_term(variable: Variable) -> NumberTerm:
    return NumberTerm("", "", variable)


def _inputs(
    blueprint: Blueprint, survey: Survey, complete: list[Variable], most: int
) -> tuple[Term, ...]:
    """The complete features: numbers, then categories from the narrowest, while they fit."""
    inputs: list[Term] = list(map(_as_term, complete[:most]))
    width = len(inputs)
    for term in sorted(blueprint.coded.values(), key=lambda term: len(term.levels)):
        width += len(term.levels)
        if not survey.blanks[term.source] and len(term.levels) <= DENSE_LEVELS and width <= most:
            inputs.append(term)
    return tuple(inputs)


def _view(terms: tuple[Term, ...], cells: Cells) -> Block:
    block = cells.plain_block(terms, cells.as_given)
    # What has no value, such as the log of 0, is refused later, with its row.
    block.numbers[np.isinf(block.numbers)] = np.nan
    return block


def _aimed(block: Block, inputs: int) -> Block:
    return replace(block, numbers=np.nan_to_num(block.numbers[:, :inputs]))


def _moments(basis: Basis, block: Block) -> list[Moments]:
    """For each gapped variable, the moments of the rows that have it; then those of all rows.

    The inputs' moments are formed once, and the few rows that lack a variable are taken out again.
    """
    inputs = basis.layout.numbers
    blank = np.isnan(block.numbers[:, inputs:])
    wide = Layout(inputs + blank.shape[1], basis.layout.levels, True, ())
    centre = np.insert(basis.centre, inputs, np.zeros(blank.shape[1]))
    whole = moments_of(_aimed(block, wide.numbers), Basis(wide, centre)).cross
    levels = np.arange(1 + wide.numbers, wide.size)
    each = []
    for column, lacking in enumerate(blank.T):
        own = np.concatenate([np.arange(1 + inputs), levels, [1 + inputs + column]])
        cross = whole.take(own, axis=1).take(own, axis=2)
        gone = moments_of(_aimed(block.take(np.flatnonzero(lacking)), inputs), basis)
        each.append(Moments(basis, cross - gone.cross, gone.sums, len(block) - gone.rows))
    return [*each, Moments(basis, cross, gone.sums, len(block))]


def _regression(moments: Moments, whole: Moments) -> Linear:
    layout = moments.basis.layout
    if not moments.rows:
        return whole.linear(np.zeros(layout.size))
    span, least = layout.number_span, _LEAST_SHARE * whole.squares[0]
    flat = 1 + np.flatnonzero((moments.variances * moments.weight <= least)[span])
    cross = moments.cross.copy()
    cross[:, flat], cross[:, :, flat] = 0, 0
    moments = replace(moments, cross=cross)
    # With few rows for its terms, least squares would fill in wild values.
    if moments.rows < 2 * layout.size:
        return ridge_path(moments, np.array([layout.size / moments.rows / 10]))
    return LeastSquares(moments).linear()
