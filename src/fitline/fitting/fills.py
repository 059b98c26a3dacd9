"""Learns to fill blank numbers, by regression on the features that have no blanks."""

from dataclasses import replace
from functools import partial

import numpy as np

from fitline.block import Block, Floats, Layout
from fitline.design.blueprint import Blueprint, Cells, Fills
from fitline.design.survey import Survey
from fitline.design.terms import Column, NumberTerm, Term, layout_of
from fitline.exact.least_squares import LeastSquares
from fitline.exact.moments import DENSE_LEVELS, Basis, Moments, moments_of
from fitline.exact.ridge import ridge_path
from fitline.linear import Linear
from fitline.passes.blocks import Passes, add_each

# One set of moments is kept for each blank column, so this bounds their memory and their work.
_MOST_CELLS = 20_000_000


def learn_fills(blueprint: Blueprint, survey: Survey, passes: Passes) -> Fills | None:
    numeric = [name for name in blueprint.features if blueprint.readings[name].kind != "category"]
    columns = tuple(name for name in numeric if survey.blanks[name])
    if not columns:
        return None
    inputs = _inputs(blueprint, survey, numeric, int(np.sqrt(_MOST_CELLS / len(columns))))
    layout = layout_of(inputs, intercept=True)
    passes = passes.following(view=partial(_view, inputs, columns))
    first = passes.first()
    centre = Basis.near(layout, _aimed(first, layout.numbers, np.zeros(len(first)))).centre
    basis = Basis(layout, centre)
    moments = passes.fold(partial(_moments, basis), add_each, "Filling blanks")
    regressions = [_regression(each) for each in moments]
    weights = np.hstack([regression.weights for regression in regressions])
    unseen = np.hstack([regression.unseen for regression in regressions])
    means = moments[0].means[layout.number_span]
    averages = np.array([each.means[-1] for each in moments])
    return Fills(columns, inputs, means, Linear(weights, unseen, layout.levels), averages)


def _inputs(
    blueprint: Blueprint, survey: Survey, numeric: list[str], most: int
) -> tuple[Term, ...]:
    """The complete features: numbers, then categories from the narrowest, while they fit."""
    inputs: list[Term] = [NumberTerm(n, n, Column(n)) for n in numeric if not survey.blanks[n]]
    del inputs[most:]
    width = len(inputs)
    for term in sorted(blueprint.coded.values(), key=lambda term: len(term.levels)):
        width += len(term.levels)
        if not survey.blanks[term.source] and len(term.levels) <= DENSE_LEVELS and width <= most:
            inputs.append(term)
    return tuple(inputs)


def _view(inputs: tuple[Term, ...], columns: tuple[str, ...], cells: Cells) -> Block:
    """The inputs, followed among the numbers by the columns to fill."""
    return cells.plain_block([*inputs, *(NumberTerm(n, n, Column(n)) for n in columns)])


def _aimed(block: Block, inputs: int, target: Floats) -> Block:
    return replace(block, numbers=block.numbers[:, :inputs], target=target)


def _moments(basis: Basis, block: Block) -> list[Moments]:
    """For each column, the moments of the rows that have it.

    The inputs' moments are formed once, and the few rows that lack a column are taken out again.
    """
    inputs = basis.layout.numbers
    blank = np.isnan(block.numbers[:, inputs:])
    filled = replace(block, numbers=np.nan_to_num(block.numbers))
    wide = _layout_with(basis.layout, blank.shape[1])
    centre = np.insert(basis.centre, inputs, np.zeros(blank.shape[1]))
    whole = moments_of(filled, Basis(wide, centre)).cross
    levels = np.arange(1 + wide.numbers, wide.size)
    each = []
    for column, lacking in enumerate(blank.T):
        own = np.concatenate([np.arange(1 + inputs), levels, [1 + inputs + column]])
        rows = filled.take(np.flatnonzero(lacking))
        gone = moments_of(_aimed(rows, inputs, rows.target), basis)
        cross = whole.take(own, axis=1).take(own, axis=2) - gone.cross
        each.append(Moments(basis, cross, gone.sums, len(block) - len(rows)))
    return each


def _layout_with(layout: Layout, more_numbers: int) -> Layout:
    return Layout(layout.numbers + more_numbers, layout.levels, True, ())


def _regression(moments: Moments) -> Linear:
    # With few rows for its terms, least squares would fill in wild values.
    if moments.rows < 2 * moments.basis.layout.size:
        return ridge_path(moments, np.array([moments.basis.layout.size / moments.rows / 10]))
    return LeastSquares(moments).linear()
