"""Minimizes a convex problem in few passes, measuring its curvature only when that saves some."""

import math
from dataclasses import replace

import numpy as np

from fitline.block import Block, Floats
from fitline.exact.reweighted.probing import (
    Curvature,
    HeldRows,
    Loss,
    Measurement,
    Probe,
    Search,
    run,
)
from fitline.exact.reweighted.problem import Problem
from fitline.exact.reweighted.steps import SmoothSteps, SparseSteps
from fitline.linear import Linear
from fitline.passes.runner import no_progress

MOST_PASSES = 500
_MOST_SHORTENINGS = 40
_REHEARSED_STEPS = 8
_ENOUGH_DESCENT = 1e-4
# Under this share of the loss, the gradients tell its change better than its values do.
_FAINT_CHANGE = 1e-6


class Newton:
    """A point, its last measurement, and the step that is planned from there."""

    def __init__(
        self,
        problem: Problem,
        loss: Loss,
        point: Floats,
        curvature: Curvature | None,
    ) -> None:
        """`curvature` is a guess at the mean Hessian. Without one, the first pass measures it."""
        self.problem, self.loss = problem, loss
        self.point: Floats = point * problem.free[:, None]
        self.unit = 1.0  # a large change in an output
        self.passes = self.age = 0  # the age is the steps since the curvature was measured
        self.rate, self.length = 1.0, 1.0  # how the last step shrank the next, and its own share
        self.is_fresh = self.is_stuck = self.has_converged = False
        self._is_blind = curvature is None
        self._bend: float = 0.0  # the size of the curvature when it was measured, once known
        if curvature is not None:
            self._adopt(curvature)

    def begin(self, point: Floats | None = None, is_curved: bool = False) -> Search[None]:
        """Measure the loss afresh, here or at another point."""
        point = self.point if point is None else point
        measurement = yield from self._measure(point, is_curved or self._is_blind)
        self._arrive(point, measurement)

    def borrow(self, other: "Newton") -> None:
        """Start from where a fit of much the same rows ended."""
        self.point = other.solution * self.problem.free[:, None]
        self._adopt(other.steps.curvature)
        self._bend = other._bend

    def rehearse(self, sample: Block) -> None:
        """Take the first steps on a sample of the training rows, which costs no pass."""
        problem, rows = self.problem, HeldRows([sample], no_progress)
        weight = len(sample) if sample.weights is None else float(sample.weights.sum())
        self.problem = replace(problem, sample_weight=weight)
        run(rows, problem.frame, [self._rehearsal(math.sqrt(self.point.size / len(sample)))], "")
        self.problem, self.point, self.age = problem, self.point + self.length * self.step, 0

    def _rehearsal(self, noise: float) -> Search[None]:
        yield from self.begin()
        while self.decrement > noise and self.passes < _REHEARSED_STEPS:
            yield from self.advance(is_curved=False)

    def follow(self, alpha: float) -> None:
        """Go on to another strength of penalty, which needs no new measurement."""
        self.problem = replace(self.problem, alpha=alpha)
        self.passes, self.rate, self.is_stuck = 0, 0.0, False
        self._plan()

    def converge(self, tolerance: float) -> Search[None]:
        """Step until no standardized coefficient would move by more than the tolerance."""
        while not self.is_within(tolerance) and self.can_go_on:
            yield from self.advance(self.wants_curvature(tolerance))
        self.has_converged = self.is_within(tolerance)

    def is_within(self, tolerance: float) -> bool:
        noise = 1e-13 * self.unit + self.problem.rounding(self.point)
        return self.size <= tolerance * self.unit or self.decrement <= noise

    @property
    def can_go_on(self) -> bool:
        return self.passes < MOST_PASSES and not self.is_stuck

    def wants_curvature(self, tolerance: float) -> bool:
        """Whether the passes still to come, at this rate, would cost more than a new curvature."""
        matrices, terms, _ = self.steps.curvature.cross.shape
        layout, outputs = self.problem.frame.layout, self.point.shape[1]
        columns = layout.numbers + len(layout.levels) ** 2 / 4
        cost = matrices * (2 + columns / 15) / (1 + outputs // 3)
        cost += terms**2 * outputs**2 / (100 * self.problem.moments.rows + 1e5)
        if self.length < 1 or self.age < min(cost / 3, 10):
            return self.length < 1 and self.age >= min(cost / 10, 3)
        return bool(self.size * min(self.rate, 1) ** (cost + 2) > tolerance * self.unit)

    def advance(self, is_curved: bool) -> Search[None]:
        """Take the planned step, or as much of it as lowers the objective."""
        self.length, before = 1.0, self.decrement
        for _ in range(_MOST_SHORTENINGS):
            step = self.length * self.step
            measurement = yield from self._measure(self.point + step, is_curved)
            promised, change = -self.length * before**2, self._change(step, measurement)
            if change <= _ENOUGH_DESCENT * promised:
                break
            # To the least of the parabola that agrees with what is known.
            least = promised / (2 * (promised - change))
            self.length *= min(least, 0.5) if least > 0.1 else 0.1
        else:
            self.is_stuck = True
            return
        change_of_gradient = self._gradient(measurement) - self.gradient
        if not is_curved and np.vdot(step, change_of_gradient) > -1e-3 * promised * self.length:
            self.steps.learn(step, change_of_gradient)
        self._arrive(self.point + step, measurement)
        self.rate = self.decrement / before if before else 0.0

    @property
    def solution(self) -> Floats:
        """Near the end, the planned step needs no pass to check it."""
        return self.point + self.step if self.has_converged else self.point

    def linear(self) -> Linear:
        return self.problem.linear(self.solution)

    def _measure(self, point: Floats, is_curved: bool) -> Search[Measurement]:
        self.passes += 1
        return (yield Probe(self.loss, point, self.problem.train, self.problem.held, is_curved))

    def _gradient(self, measurement: Measurement) -> Floats:
        sums = measurement.gradient[:, : self.point.shape[1]]
        return (sums / self.problem.weight + self.problem.tilt) * self.problem.free[:, None]

    def _change(self, step: Floats, measurement: Measurement) -> float:
        """What a step did to the objective."""
        change = (measurement.loss - self.measurement.loss) / self.problem.weight
        change += float(np.sum(self.problem.tilt * step))
        if abs(measurement.loss - self.measurement.loss) <= _FAINT_CHANGE * self.measurement.loss:
            change = float(np.vdot(self.gradient + self._gradient(measurement), step)) / 2
        return change + self.problem.penalty_change(self.point, step)

    def _arrive(self, point: Floats, measurement: Measurement) -> None:
        self.point, self.measurement, self.gradient = (
            point,
            measurement,
            self._gradient(measurement),
        )
        self.is_fresh, self.age = measurement.curvature is not None, self.age + 1
        if measurement.curvature is not None:
            self._adopt(measurement.curvature.times(1 / self.problem.weight))
        bend = measurement.bend / self.problem.weight
        self._bend = self._bend or bend
        if bend > 0 and not self.is_fresh:
            self.steps.growth = max(bend / self._bend, 0.05)
        self._plan()

    def _adopt(self, curvature: Curvature) -> None:
        self.steps: SmoothSteps | SparseSteps = (
            SparseSteps(curvature)
            if self.problem.l1_ratio
            else SmoothSteps(self.problem, curvature, self.point.shape[1])
        )
        self.age, self._is_blind = 0, False
        self._bend = 0.0

    def _plan(self) -> None:
        problem, step = self.problem, self.steps.step(self.problem, self.point, self.gradient)
        self.step, self.size = step, float(np.abs(step * problem.scales).max())
        slope = np.vdot(self.gradient, step) + problem.penalty_change(self.point, step)
        slope -= np.vdot(problem.ridge * step, step) / 2
        # About the root mean square change in the outputs, as the curvature weighs the rows.
        self.decrement = math.sqrt(max(-slope, 0))
