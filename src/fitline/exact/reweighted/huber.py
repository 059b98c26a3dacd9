"""Huber regression, with the threshold re-estimated from the residuals as in R's `rlm`."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from fitline import losses
from fitline.block import Block, Floats, Mask
from fitline.exact.reweighted.histogram import Histogram
from fitline.exact.reweighted.newton import Newton
from fitline.exact.reweighted.probing import Curvature, Search
from fitline.exact.reweighted.problem import Problem
from fitline.linear import Linear

THRESHOLD_PER_MEDIAN = losses.HUBER_SCALES / losses.NORMAL_MAD
NORMAL_INLIERS = 0.82
# The threshold moves only when the line is known this much better than the move is large.
_LINE_FIRST = 0.03


@dataclass(frozen=True)
class _Sizes:
    histogram: Histogram
    outliers: int

    def __add__(self, other: "_Sizes") -> "_Sizes":
        return _Sizes(self.histogram + other.histogram, self.outliers + other.outliers)


@dataclass(frozen=True)
class _Huber:
    """A row's residual counts in units of its precision: times the root of its weight."""

    threshold: float
    median: float  # a guess at the residuals' median size
    damping: float = 0.25  # outliers have no curvature at 0, and that of plain reweighting at 1

    def _thresholds(self, tile: Block) -> losses.Numbers:
        return self.threshold if tile.weights is None else self.threshold / np.sqrt(tile.weights)

    def rows(self, outputs: Floats, tile: Block) -> tuple[Floats, Floats, None]:
        """The second slopes are the outliers' alone: those that grow with the threshold."""
        residuals, thresholds = outputs[0] - tile.target, self._thresholds(tile)
        slopes = np.empty((2, len(tile)))
        slopes[0] = losses.huber_slope(residuals, thresholds)
        np.multiply(slopes[0], slopes[0] != residuals, out=slopes[1])
        return losses.huber(residuals, thresholds), slopes, None

    def curvatures(self, outputs: Floats, tile: Block) -> Iterator[Floats]:
        weights = losses.huber_weight(outputs[0] - tile.target, self._thresholds(tile))
        yield np.where(weights < 1, self.damping * weights, 1.0)

    def tally(self, outputs: Floats, tile: Block, members: Mask | None) -> _Sizes:
        sizes = residual_sizes(outputs[0], tile)
        sizes = sizes if members is None else sizes[members]
        outliers = int(np.count_nonzero(sizes > self.threshold))
        return _Sizes(Histogram.of(sizes, self.median), outliers)


def residual_sizes(outputs: Floats, block: Block) -> Floats:
    sizes = np.abs(outputs - block.target)
    return sizes if block.weights is None else sizes * np.sqrt(block.weights)


class HuberFit:
    """Finds the threshold that is 1.345 robust scales of the residuals of its own best line."""

    def __init__(
        self,
        problem: Problem,
        point: Floats,
        curvature: Curvature | None,
        threshold: float,
        least: float,
    ) -> None:
        """A threshold under `least` means that over half the rows are fitted exactly."""
        self._root_weight = math.sqrt(problem.moments.weight / problem.moments.rows)
        self._least, threshold = least, max(threshold, least)
        self._loss = _Huber(threshold, threshold / THRESHOLD_PER_MEDIAN)
        self._last: tuple[float, float] | None = None  # the threshold before this, and its gap
        self.newton = Newton(problem, self._loss, point, curvature)
        self.threshold, self.has_converged, self.has_collapsed = threshold, False, False

    def search(self, tolerance: float) -> Search[None]:
        newton = self.newton
        yield from newton.begin()
        while newton.can_go_on:
            median = newton.measurement.tally.histogram.median()
            gap = THRESHOLD_PER_MEDIAN * median - self.threshold
            noise = 4 * newton.problem.rounding(newton.point) * self._root_weight
            if THRESHOLD_PER_MEDIAN * median <= self._least + 4 * noise:
                self.has_converged = self.has_collapsed = True
                return
            self._set(median=median)
            newton.unit = self.threshold / self._root_weight
            is_settled = abs(gap) <= tolerance * self.threshold + noise
            is_ahead = newton.decrement * self._root_weight <= _LINE_FIRST * abs(gap)
            if is_settled and newton.is_within(tolerance):
                self.has_converged = newton.has_converged = True
                return
            if not is_settled and (is_ahead or newton.is_within(tolerance / 100)):
                yield from self._move_threshold(gap)
            else:
                yield from newton.advance(newton.wants_curvature(tolerance))
                damping = self._loss.damping * (0.25 if newton.length == 1 else 16)
                self._set(damping=min(max(damping, 1e-3), 1.0))

    def _set(self, **changes: float) -> None:
        self.newton.loss = self._loss = replace(self._loss, **changes)

    def _move_threshold(self, gap: float) -> Search[None]:
        """By the secant method, taking the line along to where it should then be."""
        newton, old, move = self.newton, self.threshold, gap
        if self._last and (last_move := old - self._last[0]):
            slope = (gap - self._last[1]) / last_move
            # The gap is only piecewise straight, so long moves are worked up to.
            most = max(4 * abs(gap), 2 * abs(last_move))
            move = math.copysign(min(abs(gap / slope), most) if slope < 0 else most / 2, gap)
        self._last, self.threshold = (old, gap), max(old + move, min(old / 10, old + gap))
        self._set(threshold=self.threshold)
        outliers = newton.measurement.gradient[:, 1:] / newton.problem.moments.weight
        gradient = newton.gradient + (self.threshold / old - 1) * outliers
        step = newton.steps.step(newton.problem, newton.point, gradient)
        yield from newton.begin(newton.point + step)

    @property
    def outliers(self) -> int:
        return int(self.newton.measurement.tally.outliers)

    def linear(self) -> Linear:
        return self.newton.linear()
