"""Newton steps from a curvature that may be some passes old, mended by the gradients since."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fitline.block import Floats, Integers
from fitline.exact.lasso import solve_lasso
from fitline.exact.least_squares import Covariance
from fitline.exact.problem import Problem
from fitline.exact.reweighted import Curvature
from fitline.exact.whitening import whiten

_REMEMBERED_STEPS = 20
# Aliased terms are already left out, so only a pivot that rounding made is skipped.
_LEAST_PIVOT = 1e-14


def _factor(matrix: Floats, diagonal: Floats) -> Floats:
    """F, with `F @ F.T` the inverse. Pivots are judged beside `diagonal`."""
    if not len(matrix):
        return matrix
    scales = 1 / np.sqrt(np.where(diagonal > 0, diagonal, 1))
    whitener, kept = whiten(matrix * scales * scales[:, None], _LEAST_PIVOT)
    return whitener * kept * scales[:, None]


def _free_columns(problem: Problem) -> tuple[Integers, Integers]:
    """The dense columns that are free, and their positions in the layout."""
    dense = problem.frame.basis.dense
    columns = np.flatnonzero(problem.free[dense])
    return columns, dense[columns]


class _Inverse:
    """Of one output's Hessian. The levels of an absorbed category are eliminated, never formed."""

    def __init__(self, problem: Problem, cross: Floats, sums: Floats) -> None:
        columns, self._positions = _free_columns(problem)
        self._span, ridge = problem.frame.basis.absorbed_span, problem.ridge[:, 0]
        matrix = cross[np.ix_(columns, columns)] + np.diag(ridge[self._positions])
        counts = sums[:, 0] + ridge[self._span]
        self._levels = problem.free[self._span] / np.where(counts > 0, counts, np.inf)
        self._means = sums[:, columns] * self._levels[:, None]
        reduced = matrix - sums[:, columns].T @ self._means if len(sums) else matrix
        self._factor, self._size = _factor(reduced, np.diagonal(matrix)), len(ridge)

    def __call__(self, vector: Floats) -> Floats:
        solved, absorbed = np.zeros_like(vector), vector[self._span]
        reduced = vector[self._positions] - self._means.T @ absorbed
        solved[self._positions] = dense = self._factor @ (self._factor.T @ reduced)
        solved[self._span] = self._levels[:, None] * absorbed - self._means @ dense
        return solved

    def parts(self) -> tuple[Floats, Floats]:
        """(outputs, positions, any) and (positions,), as a `Covariance` holds them."""
        factor, diagonal = np.zeros((self._size, len(self._factor))), np.zeros(self._size)
        factor[self._positions], factor[self._span] = self._factor, -self._means @ self._factor
        diagonal[self._span] = self._levels
        return factor[None], diagonal


class _CoupledInverse:
    """Of softmax's whole Hessian, from a matrix for each pair of classes.

    Adding one line to every class changes nothing, so steps keep to contrasts among the classes.
    """

    def __init__(self, problem: Problem, cross: Floats, classes: int) -> None:
        columns, self._positions = _free_columns(problem)
        self._contrasts = np.linalg.qr(np.eye(classes)[:, 1:] - 1 / classes)[0]
        first, second = np.triu_indices(classes, 1)
        gaps = self._contrasts[first] - self._contrasts[second]
        pairs = cross[:, columns[:, None], columns]
        blocks = np.tensordot(gaps[:, :, None] * gaps[:, None], pairs, axes=(0, 0))
        ridge = np.tile(problem.ridge[self._positions, 0], classes - 1)
        matrix = blocks.swapaxes(1, 2).reshape(len(ridge), len(ridge)) + np.diag(ridge)
        self._factor, self._size = _factor(matrix, np.diagonal(matrix)), len(problem.free)

    def __call__(self, vector: Floats) -> Floats:
        solved, along = np.zeros_like(vector), (vector[self._positions] @ self._contrasts).T
        along = (self._factor @ (self._factor.T @ along.ravel())).reshape(along.shape)
        solved[self._positions] = (self._contrasts @ along).T
        return solved

    def parts(self) -> tuple[Floats, Floats]:
        classes, rank = len(self._contrasts), len(self._factor)
        factor = np.zeros((classes, self._size, rank))
        by_contrast = self._factor.reshape(classes - 1, len(self._positions), rank)
        factor[:, self._positions] = np.tensordot(self._contrasts, by_contrast, axes=1)
        return factor, np.zeros(classes * self._size)


class _SplitInverse:
    """For a softmax too large to couple: each class's own block, as if the others stood still."""

    def __init__(self, problem: Problem, curvature: Curvature) -> None:
        blocks = zip(curvature.cross, curvature.sums, strict=True)
        self._inverses = [_Inverse(problem, *block) for block in blocks]

    def __call__(self, vector: Floats) -> Floats:
        centred = vector - vector.mean(axis=1, keepdims=True)
        solved = np.hstack([solve(centred[:, [k]]) for k, solve in enumerate(self._inverses)])
        return np.asarray(solved - solved.mean(axis=1, keepdims=True))


@dataclass
class SmoothSteps:
    """Limited-memory BFGS that starts from the curvature, for no penalty or for ridge."""

    problem: Problem
    curvature: Curvature
    outputs: int
    is_exact: bool  # whether the curvature is the whole Hessian

    def __post_init__(self) -> None:
        self._memory: deque[tuple[Floats, Floats]] = deque(maxlen=_REMEMBERED_STEPS)

    def learn(self, step: Floats, change: Floats) -> None:
        """`change` is what the step did to the gradient of the loss."""
        self._memory.append((step, change))

    def follow(self, problem: Problem) -> None:
        """Go on with another strength of penalty."""
        self.problem = problem
        vars(self).pop("_inverse", None)

    @cached_property
    def _inverse(self) -> _Inverse | _CoupledInverse | _SplitInverse:
        cross, sums = self.curvature.cross, self.curvature.sums
        if self.outputs == 1:
            return _Inverse(self.problem, cross[0], sums[0])
        if self.is_exact:
            return _CoupledInverse(self.problem, cross, self.outputs)
        return _SplitInverse(self.problem, self.curvature)

    def step(self, point: Floats, gradient: Floats) -> Floats:
        ridge = self.problem.ridge
        pairs = [(step, change + ridge * step) for step, change in self._memory]
        return -_corrected(self._inverse, pairs, gradient + ridge * point)

    def covariance(self) -> Covariance:
        """The inverse of the summed Hessian, in the terms' own units."""
        assert not isinstance(self._inverse, _SplitInverse)
        factors, diagonal = self._inverse.parts()
        factor = np.concatenate([self.problem.frame.weights(factor) for factor in factors])
        return Covariance(factor, diagonal).times(1 / self.problem.moments.weight)


def _corrected(
    solve: Callable[[Floats], Floats], pairs: list[tuple[Floats, Floats]], vector: Floats
) -> Floats:
    """The two loops of limited-memory BFGS."""
    bends, shares = [np.vdot(step, change) for step, change in pairs], []
    for (step, change), bend in zip(pairs[::-1], bends[::-1], strict=True):
        shares.append(np.vdot(step, vector) / bend)
        vector = vector - shares[-1] * change
    solved = solve(vector)
    for (step, change), bend in zip(pairs, bends, strict=True):
        solved += (shares.pop() - np.vdot(change, solved) / bend) * step
    return solved


class SparseSteps:
    """Proximal steps for lasso and elastic net, on a dense matrix that BFGS keeps up to date."""

    def __init__(self, problem: Problem, curvature: Curvature) -> None:
        self.problem, self.curvature = problem, curvature
        columns, self._positions = _free_columns(problem)
        self._scales = problem.scales[self._positions, 0]
        self._matrix = curvature.cross[0][np.ix_(columns, columns)]
        self._matrix /= np.outer(self._scales, self._scales)

    def learn(self, step: Floats, change: Floats) -> None:
        step, change = (
            step[self._positions, 0] * self._scales,
            change[self._positions, 0] / self._scales,
        )
        expected = self._matrix @ step
        if (bend := step @ expected) > 1e-3 * (step @ change):
            self._matrix += np.outer(change, change / (step @ change))
            self._matrix -= np.outer(expected, expected / bend)

    def follow(self, problem: Problem) -> None:
        self.problem = problem

    def step(self, point: Floats, gradient: Floats) -> Floats:
        problem, matrix, first = self.problem, self._matrix, int(self.problem.free[0])
        slopes = (point[self._positions, 0] * self._scales)[first:]
        pull = -gradient[self._positions, 0] / self._scales
        # The intercept has no penalty, so it is eliminated.
        leaning = matrix[:first, first:] / np.maximum(matrix[:first, :first], 1e-300)
        gram = matrix[first:, first:] - matrix[first:, :first] @ leaning
        aim = gram @ slopes + pull[first:] - pull[:first] @ leaning
        solved = solve_lasso(gram, aim, np.array([problem.alpha]), problem.l1_ratio, slopes)[0][
            :, 0
        ]
        step, others = np.zeros_like(point), self._positions[first:]
        step[others, 0] = solved / self._scales[first:] - point[others, 0]
        if first:
            step[0] = pull[0] / matrix[0, 0] - leaning[0] @ (solved - slopes)
        return step
