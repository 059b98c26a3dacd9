"""Newton steps from a curvature that may be some passes old, mended by the gradients since."""

from collections import deque

import numpy as np

from fitline.block import Floats, Integers
from fitline.exact.lasso import solve_lasso
from fitline.exact.least_squares import Covariance
from fitline.exact.reweighted.inverses import Factored, Hessian, Spectral, can_couple
from fitline.exact.reweighted.probing import Curvature
from fitline.exact.reweighted.problem import Problem

_REMEMBERED_STEPS = 20
# A term at 0 may enter a step if its gradient is over this share of the penalty's.
_NEAR_ENTRY = 0.7


class SmoothSteps:
    """Limited-memory BFGS that starts from the curvature, for no penalty or for ridge."""

    def __init__(self, problem: Problem, curvature: Curvature, outputs: int) -> None:
        self.curvature = curvature
        self.growth = 1.0  # of the curvature, since it was measured
        self._memory: deque[tuple[Floats, Floats]] = deque(maxlen=_REMEMBERED_STEPS)
        hessians = (
            [Hessian.coupled(problem, curvature, outputs)]
            if outputs > 1 and can_couple(problem.frame.layout.size, outputs)
            else Hessian.each(problem, curvature)
        )
        is_spectral = problem.is_on_path and problem.frame.basis.absorbed is None
        self._inverses = [Spectral(h, problem) if is_spectral else Factored(h) for h in hessians]

    def learn(self, step: Floats, change: Floats) -> None:
        """`change` is what the step did to the gradient of the loss."""
        self._memory.append((step, change))

    def step(self, problem: Problem, point: Floats, gradient: Floats) -> Floats:
        pairs = [(step, change + problem.ridge * step) for step, change in self._memory]
        bends = [np.vdot(step, change) for step, change in pairs]
        vector, shares = gradient + problem.ridge * point, []
        for (step, change), bend in zip(pairs[::-1], bends[::-1], strict=True):
            shares.append(np.vdot(step, vector) / bend)
            vector -= shares[-1] * change
        solved = self._solve(problem, vector)
        for (step, change), bend in zip(pairs, bends, strict=True):
            solved += (shares.pop() - np.vdot(change, solved) / bend) * step
        return -solved

    def _solve(self, problem: Problem, vector: Floats) -> Floats:
        if len(self._inverses) == 1:
            return self._inverses[0].solve(problem, self.growth, vector)
        columns = (vector - vector.mean(axis=1, keepdims=True)).T[:, :, None]
        pairs = zip(self._inverses, columns, strict=True)
        solved = np.hstack([each.solve(problem, self.growth, column) for each, column in pairs])
        return np.asarray(solved - solved.mean(axis=1, keepdims=True))

    def covariance(self, problem: Problem) -> Covariance | None:
        """The inverse of the summed Hessian, in the terms' own units, if float64 can tell it."""
        (inverse,) = self._inverses
        assert isinstance(inverse, Factored)
        if inverse.is_singular:
            return None
        factors, diagonal = inverse.parts(problem.frame.layout.size)
        factor = np.concatenate([problem.frame.weights(factor) for factor in factors])
        return Covariance(factor, diagonal.ravel()).times(1 / problem.weight)


class SparseSteps:
    """Proximal steps for lasso and elastic net, on the terms that are in the model or nearly so.

    BFGS's corrections are kept as vectors, so that no step handles the whole matrix.
    """

    def __init__(self, curvature: Curvature) -> None:
        self.curvature, self.growth = curvature, 1.0
        self._vectors, self._signs = np.empty((0, curvature.cross.shape[1])), np.empty(0)

    def _part(self, rows: Integers, columns: Integers | slice) -> Floats:
        corrections = (self._vectors[:, rows].T * self._signs) @ self._vectors[:, columns]
        return np.asarray(self.growth * (self.curvature.cross[0][rows][:, columns] + corrections))

    def learn(self, step: Floats, change: Floats) -> None:
        if len(self._signs) > 4 * _REMEMBERED_STEPS:
            self._vectors, self._signs = self._vectors[:0], self._signs[:0]
        moved, actual = np.flatnonzero(step), np.vdot(step, change)
        expected = step[moved, 0] @ self._part(moved, slice(None))
        if (bend := np.vdot(step, expected)) > 1e-3 * actual:
            pair = np.array([change[:, 0] / np.sqrt(actual), expected / np.sqrt(bend)])
            self._vectors = np.vstack([self._vectors, pair / np.sqrt(self.growth)])
            self._signs = np.append(self._signs, [1, -1])

    def step(self, problem: Problem, point: Floats, gradient: Floats) -> Floats:
        pull, slopes = (-gradient / problem.scales)[:, 0], (point * problem.scales)[:, 0]
        is_live = (slopes != 0) | (np.abs(pull) > _NEAR_ENTRY * problem.alpha * problem.l1_ratio)
        terms = 1 + np.flatnonzero((is_live & problem.free)[1:])
        live = np.append(0, terms)
        matrix = self._part(live, live) / problem.scales[live] / problem.scales[live].T
        # The intercept has no penalty, so it is eliminated.
        corner = 1 / matrix[0, 0] if problem.free[0] and matrix[0, 0] > 0 else 0.0
        leaning = corner * matrix[0, 1:]
        gram = matrix[1:, 1:] - np.outer(matrix[0, 1:], leaning)
        aim = gram @ slopes[terms] + pull[terms] - pull[0] * leaning
        solved, _ = solve_lasso(
            gram, aim, np.array([problem.alpha]), problem.l1_ratio, slopes[terms]
        )
        step = np.zeros_like(point)
        step[terms] = solved / problem.scales[terms] - point[terms]
        step[0] = corner * pull[0] - leaning @ (solved[:, 0] - slopes[terms])
        return step
