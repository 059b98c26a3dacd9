"""Ways to solve with a Hessian: a curvature, times some factor, plus the ridge penalty's own."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fitline.block import Floats, Integers
from fitline.exact.reweighted.probing import Curvature
from fitline.exact.reweighted.problem import Problem
from fitline.exact.ridge import spectrum
from fitline.exact.whitening import whiten

# Past this many coefficients, softmax's whole Hessian is too large to factor again and again.
COUPLED_COEFFICIENTS = 2_000
# Aliased terms are already left out, so only a pivot that rounding made is skipped.
_LEAST_PIVOT = 1e-14


def can_couple(positions: int, classes: int) -> bool:
    return classes == 2 or (classes - 1) * positions <= COUPLED_COEFFICIENTS


def _free_columns(problem: Problem) -> tuple[Integers, Integers]:
    """The dense columns that are free, and their positions in the layout."""
    dense = problem.frame.basis.dense
    columns = np.flatnonzero(problem.free[dense])
    return columns, dense[columns]


@dataclass(frozen=True)
class Hessian:
    """Of the loss, over the free dense positions and then the `contrasts`, which vary fastest.

    Adding one line to every class of a softmax changes nothing, so steps keep to contrasts among
    the classes. A single output is its own contrast.
    """

    positions: Integers
    contrasts: Floats  # (outputs, contrasts), orthonormal
    matrix: Floats
    links: Floats  # (absorbed levels, free positions)
    counts: Floats  # the absorbed levels' diagonal

    @staticmethod
    def each(problem: Problem, curvature: Curvature) -> list["Hessian"]:
        """One for each matrix, as if the other outputs stood still."""
        columns, positions = _free_columns(problem)
        return [
            Hessian(positions, np.eye(1), cross[columns][:, columns], sums[:, columns], sums[:, 0])
            for cross, sums in zip(curvature.cross, curvature.sums, strict=True)
        ]

    @staticmethod
    def coupled(problem: Problem, curvature: Curvature, classes: int) -> "Hessian":
        """Softmax's, from a matrix for each pair of classes."""
        columns, positions = _free_columns(problem)
        contrasts = np.linalg.qr(np.eye(classes)[:, 1:] - 1 / classes)[0]
        first, second = np.triu_indices(classes, 1)
        gaps = contrasts[first] - contrasts[second]
        pairs = curvature.cross[:, columns[:, None], columns]
        blocks = np.tensordot(pairs, gaps[:, :, None] * gaps[:, None], axes=(0, 0))
        size = len(columns) * (classes - 1)
        matrix = blocks.swapaxes(1, 2).reshape(size, size)
        return Hessian(positions, contrasts, matrix, np.empty((0, size)), np.empty(0))

    def repeated(self, values: Floats) -> Floats:
        """A column over the layout, for each row of the matrix."""
        return np.repeat(values[self.positions, 0], self.contrasts.shape[1])

    def pack(self, vector: Floats) -> Floats:
        return (vector[self.positions] @ self.contrasts).ravel()

    def unpack(self, packed: Floats, like: Floats) -> Floats:
        vector = np.zeros_like(like)
        vector[self.positions] = packed.reshape(-1, self.contrasts.shape[1]) @ self.contrasts.T
        return vector


class Factored:
    """By Cholesky's method. The levels of an absorbed category are eliminated, never formed."""

    def __init__(self, hessian: Hessian) -> None:
        self._hessian, self._growth = hessian, 1.0
        self._alpha: float | None = None

    def _factor(self, problem: Problem, growth: float) -> None:
        hessian, ridge = self._hessian, problem.ridge / growth
        self._alpha, self._growth = problem.alpha, growth
        self._span = span = problem.frame.basis.absorbed_span
        matrix = hessian.matrix + np.diag(hessian.repeated(ridge))
        counts, diagonal = hessian.counts + ridge[span, 0], np.diagonal(matrix)
        self._levels = problem.free[span] / np.where(counts > 0, counts, np.inf)
        self._means = hessian.links * self._levels[:, None]
        if len(counts):
            matrix = matrix - hessian.links.T @ self._means
        scales = 1 / np.sqrt(np.where(diagonal > 0, diagonal, 1))
        whitener, kept = whiten(matrix * scales * scales[:, None], _LEAST_PIVOT)
        self.is_singular = not kept.all()
        self._root = whitener * kept * scales[:, None]

    def solve(self, problem: Problem, growth: float, vector: Floats) -> Floats:
        is_outgrown = problem.alpha and not 0.8 < growth / self._growth < 1.25
        if problem.alpha != self._alpha or is_outgrown:
            self._factor(problem, growth)
        absorbed = vector[self._span, 0]
        dense = self._root @ ((self._hessian.pack(vector) - absorbed @ self._means) @ self._root)
        solved = self._hessian.unpack(dense, vector)
        solved[self._span, 0] = self._levels * absorbed - self._means @ dense
        return solved / (self._growth if problem.alpha else growth)

    def parts(self, size: int) -> tuple[Floats, Floats]:
        """The inverse, as a factor of (outputs, positions, any), and a diagonal to add."""
        contrasts, positions, rank = (
            self._hessian.contrasts,
            self._hessian.positions,
            len(self._root),
        )
        factor, diagonal = np.zeros((len(contrasts), size, rank)), np.zeros((len(contrasts), size))
        by_contrast = self._root.reshape(len(positions), contrasts.shape[1], rank)
        factor[:, positions] = np.tensordot(contrasts, by_contrast, axes=(1, 1))
        factor[0, self._span], diagonal[0, self._span] = -self._means @ self._root, self._levels
        return factor, diagonal


class Spectral:
    """By eigenvalues, found once for a whole path of ridge strengths."""

    def __init__(self, hessian: Hessian, problem: Problem) -> None:
        self._hessian, self._scales = hessian, hessian.repeated(problem.scales)
        self._rank = problem.moments.rows * hessian.contrasts.shape[1]
        self._first = hessian.contrasts.shape[1] * int(problem.free[0])

    @cached_property
    def _parts(self) -> tuple[Floats, Floats, Floats, Floats]:
        """The intercepts have no penalty, so they are eliminated."""
        matrix, first = self._hessian.matrix / self._scales / self._scales[:, None], self._first
        corner = np.linalg.pinv(matrix[:first, :first], hermitian=True).astype(float)
        leaning = corner @ matrix[:first, first:]
        gram = matrix[first:, first:] - matrix[first:, :first] @ leaning
        values, vectors = spectrum(gram, self._rank)
        return corner, leaning, values, vectors

    def solve(self, problem: Problem, growth: float, vector: Floats) -> Floats:
        corner, leaning, values, vectors = self._parts
        head, rest = np.split(self._hessian.pack(vector) / self._scales, [self._first])
        rest = rest - head @ leaning
        along = rest @ vectors
        slopes = vectors @ (along / (growth * values + problem.alpha))
        if len(values) < len(rest):  # directions that only the penalty bends
            slopes += (rest - vectors @ along) / problem.alpha
        packed = np.append(corner @ head / growth - leaning @ slopes, slopes)
        return self._hessian.unpack(packed / self._scales, vector)
