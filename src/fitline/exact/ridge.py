"""Ridge regression from moments, for a whole path of strengths at once."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fitline.block import Floats, Integers
from fitline.exact.moments import Moments
from fitline.exact.short import ShortMoments
from fitline.linear import Linear

# Terms are standardized, so one grid serves every table.
RIDGE_ALPHAS: Floats = np.logspace(3, -7, 41)


@dataclass(frozen=True)
class Standardized:
    """Least squares as `w @ gram @ w / 2 - w @ pull`, in the units that penalties act on.

    Numbers have a unit standard deviation, each level is 0 or 1, and the intercept is eliminated.
    """

    moments: Moments
    columns: Integers  # the dense columns that vary
    scales: Floats

    @staticmethod
    def of(moments: Moments) -> "Standardized":
        columns = 1 + np.flatnonzero(moments.spreads[1:])
        is_number = columns <= moments.basis.layout.numbers
        return Standardized(moments, columns, np.where(is_number, moments.spreads[columns], 1.0))

    @cached_property
    def factor(self) -> Floats | None:
        """For short moments, rows whose cross-products are `gram`, with the target's last."""
        moments = self.moments
        if not isinstance(moments, ShortMoments):
            return None
        intercept = moments.basis.layout.intercept
        rows = moments.centred() if intercept else moments.factor / moments.weight**0.5
        wanted = rows.take(np.append(self.columns, -1), axis=1)
        wanted /= np.append(self.scales, 1)
        return np.asarray(wanted)

    @cached_property
    def gram(self) -> Floats:
        if self.factor is not None:
            return np.asarray(self.factor[:, :-1].T @ self.factor[:, :-1])
        products, columns = self._products, self.columns
        every = len(columns) == len(products) - 2
        gram = (products[1:-1, 1:-1] if every else products[np.ix_(columns, columns)]) / self.scales
        gram /= self.scales[:, None]
        return gram

    @cached_property
    def pull(self) -> Floats:
        if self.factor is not None:
            return np.asarray(self.factor[:, -1] @ self.factor[:, :-1])
        return np.asarray(self._products[self.columns, -1] / self.scales)

    @cached_property
    def _products(self) -> Floats:
        moments, intercept = self.moments, self.moments.basis.layout.intercept
        return moments.covariance() if intercept else moments.cross[0] / moments.weight

    def linear(self, slopes: Floats, absorbed: Floats | None = None) -> Linear:
        """The models, one an output, that have these columns of standardized slopes."""
        moments, basis = self.moments, self.moments.basis
        dense = np.zeros((len(basis.dense), slopes.shape[1]))
        dense[self.columns] = slopes / self.scales[:, None]
        effects = np.zeros((0, slopes.shape[1])) if absorbed is None else absorbed
        if basis.layout.intercept:
            totals = moments.totals[0]
            explained = totals[:-1] @ dense + moments.sums[0, :, 0] @ effects
            dense[0] = (totals[-1] - explained) / moments.weight
        return moments.linear(basis.unshift(dense, effects))


def ridge_path(moments: Moments, alphas: Floats) -> Linear:
    """One output for each strength."""
    problem = Standardized.of(moments)
    if moments.basis.absorbed is not None:
        return _absorbing_path(problem, alphas)
    if problem.factor is not None:  # the same fit, from the products of rows instead of columns
        rows, target = problem.factor[:, :-1], problem.factor[:, -1]
        return problem.linear(rows.T @ _solutions(rows @ rows.T, target, alphas, moments.rows))
    return problem.linear(_solutions(problem.gram, problem.pull, alphas, moments.rows))


def _solutions(gram: Floats, pull: Floats, alphas: Floats, rows: int) -> Floats:
    """A column for each strength that is added to the diagonal."""
    if len(alphas) == 1 and alphas[0] >= RIDGE_ALPHAS[-1]:  # strong enough to hide rounding
        return np.asarray(np.linalg.solve(gram + alphas[0] * np.eye(len(gram)), pull[:, None]))
    values, vectors = spectrum(gram, rows)
    return np.asarray(vectors @ ((pull @ vectors)[:, None] / (values[:, None] + alphas)))


def spectrum(gram: Floats, rows: int) -> tuple[Floats, Floats]:
    """The eigenvalues that rounding did not make, and their vectors."""
    if len(gram) > max(500, 2 * rows):
        # The rank is at most the rows, so a pivoted Cholesky factor is far smaller than the matrix.
        from scipy.linalg.lapack import dpstrf

        upper, pivots, rank, _ = dpstrf(gram)
        factor = np.triu(upper[:rank])[:, np.argsort(pivots)]
        _, singular, vectors = np.linalg.svd(factor, full_matrices=False)
        return np.asarray(singular**2), vectors.T
    values, vectors = np.linalg.eigh(gram)
    real = values > 1e-15 * values.max(initial=0)
    return values[real], vectors[:, real]


def _absorbing_path(problem: Standardized, alphas: Floats) -> Linear:
    """Eliminate the diagonal block anew for each strength."""
    moments, width = problem.moments, len(problem.columns)
    intercept = moments.basis.layout.intercept
    ends = np.append(problem.columns, -1)
    sums, totals = moments.sums[0] / moments.weight, moments.cross[0, 0] / moments.weight
    shares = sums[:, 0].copy()
    links = sums[:, ends] - intercept * np.outer(shares, totals[ends])
    links = np.ascontiguousarray((links / np.append(problem.scales, 1)).T)
    inverses = 1 / (shares + alphas[:, None])
    # Centring the levels takes a rank-one matrix from their diagonal, and adds one to its inverse.
    leanings, boosts = (inverses * shares) @ links.T, intercept / (alphas * (inverses @ shares))
    whole, scaled = np.column_stack([problem.gram, problem.pull]), np.empty_like(links)
    errors = np.ones((len(alphas), width + 1))  # the target less each strength's slopes
    for step, alpha in enumerate(alphas):
        np.multiply(links, np.sqrt(inverses[step]), out=scaled)
        taken = scaled @ scaled.T + boosts[step] * np.outer(leanings[step], leanings[step])
        reduced = whole - taken[:-1]
        errors[step, :-1] = -np.linalg.solve(
            reduced[:, :-1] + alpha * np.eye(width), reduced[:, -1]
        )
    effects = errors @ links + np.outer(boosts * np.sum(leanings * errors, axis=1), shares)
    return problem.linear(-errors[:, :-1].T, (effects * inverses).T)
