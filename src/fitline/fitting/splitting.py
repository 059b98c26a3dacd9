"""Decides how the rows are split for validation."""

from dataclasses import replace
from functools import partial

import numpy as np

from fitline.block import Block, Floats
from fitline.design.blueprint import Cells
from fitline.design.survey import Survey
from fitline.errors import FitlineError, counted, quoted
from fitline.exact.gathering import sample_of, sample_share
from fitline.fitting.options import Options
from fitline.passes.blocks import Passes, Recipe
from fitline.passes.split import Split

# A network tests on this share of the rows, and one of this many parts of the rest stops it.
_NETWORK_TEST_SHARE = 0.15
_NETWORK_PARTS = 8


def choose_split(options: Options, survey: Survey, passes: Passes) -> Split:
    checking, rows = options.checking, survey.used
    test_share = checking.test_size or 0.0
    stopping = bool(options.descent and options.descent.hidden)
    if stopping:
        parts, test_share = _NETWORK_PARTS, test_share or _NETWORK_TEST_SHARE
    else:
        parts = (
            1 if options.descent else checking.cv + bool(checking.cv and options.columns.order_by)
        )
    parts = max(1 + stopping, min(parts, int(rows * (1 - test_share))))
    split = Split(checking.seed, parts, test_share, survey.read, stopping)
    if passes.recipe.order_by is None:
        return split
    return replace(split, cuts=_cuts(split, survey, passes))


def _cuts(split: Split, survey: Survey, passes: Passes) -> tuple[float, ...]:
    """Where each later group starts, so that the groups are about as large as they would be."""
    name = passes.recipe.order_by
    assert name is not None
    if passes.recipe.readings[name].kind == "category":
        raise FitlineError(f"--order-by needs numbers or dates, but {quoted(name)} holds text.")
    draw = partial(_drawn, sample_share(survey.used), split.seed)
    values = np.concatenate(
        list(passes.following(view=partial(_order_view, passes.recipe)).map(draw))
    )
    values.sort()
    shares = np.arange(1, split.groups) * (1 - split.test_share) / split.parts
    cuts = values[np.minimum(np.ceil(shares * len(values) - 1e-9).astype(int), len(values) - 1)]
    # Equal values must stay together, so a cut inside a run moves on to the next value.
    distinct = np.unique(values)
    if len(distinct) < split.groups:
        raise FitlineError(
            f"--order-by {quoted(name)} has only {counted(len(distinct), 'value')}, too few for "
            f"{split.groups} parts. Lower --cv, or order by a finer column."
        )
    steps = np.arange(1, split.groups)
    places = np.maximum.accumulate(np.maximum(np.searchsorted(distinct, cuts) - steps, 0)) + steps
    return tuple(distinct[np.minimum(places, len(distinct) - split.groups + steps)].tolist())


def _order_view(recipe: Recipe, cells: Cells) -> Block:
    return replace(cells.plain_block([], cells.as_given), target=recipe.order(cells.batch))


def _drawn(share: float, seed: int, block: Block) -> Floats:
    return sample_of(block, share, seed).target


def check_groups(split: Split, rows: list[int]) -> None:
    """Refuse a hold-out that leaves either side too small."""
    train = sum(rows[group] for group in split.train)
    if split.stopping and (train < 2 or not all(rows[len(split.train) :])):
        raise FitlineError(
            f"{counted(sum(rows), 'row')} are too few for hidden layers, which set some aside to "
            "stop training and to score it. Add rows, or leave --hidden out."
        )
    if split.test is not None and (train < 2 or not rows[split.test]):
        raise FitlineError(
            f"--test-size {split.test_share:g} leaves {counted(train, 'row')} to fit and "
            f"{rows[split.test]} to test. Change it, or leave it out to cross-validate."
        )


def describe(split: Split, order_by: str | None, test_rows: int) -> str | None:
    """What the held-out scores rest on."""
    if split.test is not None:
        rows = counted(test_rows, "test row")
        return f"{rows}, the last by {order_by}" if order_by else rows
    if not split.folds:
        return None
    folds = len(split.folds)
    return f"{folds} later spans of {order_by}" if order_by else f"{folds}-fold cross-validation"
