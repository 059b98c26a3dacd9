"""The contract of an estimator: it is given a Study, and returns an Estimate.

`fitting.pipeline` picks the estimator. `fitting.assembly` then scores what it returns, calibrates
the intervals and builds the coefficient table, in the same way for every one.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from fitline.block import Block, Floats, Mask
from fitline.design.blueprint import Blueprint
from fitline.exact.gathering import Gathered, gather, needs_precision
from fitline.exact.least_squares import Covariance, LeastSquares, contrasts
from fitline.exact.moments import Moments, total
from fitline.exact.short import ShortMoments
from fitline.fitting.options import Options
from fitline.notes import Note
from fitline.passes.blocks import Passes
from fitline.passes.runner import Progress, no_progress
from fitline.passes.split import Split
from fitline.results.intervals import Classical
from fitline.results.result import Method, PenaltyPath, Predictor
from fitline.results.trace import Trace


@dataclass(frozen=True)
class Watcher:
    """How a face follows a fit. Either callback may block, to pause it, or raise, to end it."""

    progress: Progress = no_progress
    # Called with the Study and the estimator's `Live` as descent runs. True stops it there.
    on_snapshot: Callable[["Study", Any], bool | None] | None = None
    # Asked before each piece of descent: the most batches to take until the next snapshot.
    steps: Callable[[], int | None] = lambda: None


@dataclass
class Study:
    """A table that is ready to fit. Blocks hold every group of rows: see `split` for which to use.

    Their numbers are finite, and their weights are positive.
    """

    options: Options  # with the loss decided
    blueprint: Blueprint
    passes: Passes
    gathered: Gathered  # for classes, the moments take each class's position as the target
    rows_read: int
    notes: list[Note]
    watcher: Watcher

    @property
    def split(self) -> Split:
        return self.passes.recipe.split

    @property
    def rows_used(self) -> int:
        return sum(group.rows for group in self.gathered.groups)

    @property
    def sample(self) -> list[Block]:
        """A seeded sample of at least 20,000 rows, or all of them. Its blocks may be empty."""
        return self.gathered.sample

    @property
    def is_sampled(self) -> bool:
        return sum(map(len, self.sample)) < self.rows_used

    def moments(self, groups: Iterable[int]) -> Moments:
        return total(self.gathered.groups[group] for group in groups)

    @cached_property
    def train(self) -> Moments:
        """The moments of the rows that the final model learns from."""
        return self.moments(self.split.train)

    @cached_property
    def constant(self) -> Mask:
        """The positions of numeric terms that never vary, and so add nothing to an intercept."""
        extent, layout = self.gathered.extent, self.blueprint.layout
        constant = np.zeros(layout.size, dtype=bool)
        flat = (extent.low == extent.high) & (layout.intercept | (extent.low == 0))
        constant[layout.number_span] = flat[:-1]
        return constant

    @property
    def free_terms(self) -> int:
        """How many coefficients a fit with no penalty must determine."""
        return int((contrasts(self.train) & ~self.constant).sum())

    @cached_property
    def rough_least_squares(self) -> LeastSquares:
        """In the precision of the moments at hand, whether or not that is enough."""
        return LeastSquares(self.train, skip=self.constant)

    @cached_property
    def is_saturated(self) -> bool:
        """Whether least squares would fit every training row exactly."""
        if isinstance(self.train, ShortMoments) and self.train.has_independent_rows():
            return True
        return self.rough_least_squares.rank >= self.train.rows

    @cached_property
    def least_squares(self) -> LeastSquares:
        """Of the training rows, after a precise pass if need be. It decides what is aliased."""
        if not needs_precision(self.passes, self.rough_least_squares):
            return self.rough_least_squares
        self.gathered = gather(self.passes, self.train.basis, self.rows_used, precise=True)
        del self.train
        return LeastSquares(self.train, skip=self.constant)


@dataclass(frozen=True)
class Estimate:
    predictor: Predictor  # on the fitted scale of the target, in the features' own units
    method: Method
    # One for each of `split.scored_folds`, trained on that fold's groups.
    fold_predictors: list[Predictor] = field(default_factory=list)
    # Over the layout: the rows of the coefficient table, and those with a figure. By default,
    # every term with all its levels; `exact.least_squares.contrasts` leaves out reference levels.
    shown: Mask | None = None
    estimated: Mask | None = None
    coefficients: Floats | None = None  # a stack, if more precise than the predictor's weights
    covariance: Covariance | None = None  # NaN on its diagonal leaves a standard error undefined
    df: float = math.inf
    squared_error: float | None = None  # if known better than the moments would give it
    classical: Classical | None = None
    statistics: dict[str, int | float | None] = field(default_factory=dict)
    history: list[dict[str, int | float | None]] = field(default_factory=list)
    variance_inflation: dict[str, float] = field(default_factory=dict)
    path: PenaltyPath | None = None
    trace: Trace | None = None
    notes: list[Note] = field(default_factory=list)
