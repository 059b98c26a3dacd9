"""Least squares from moments."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fitline import twofold
from fitline.block import Floats, Integers, Mask
from fitline.exact.moments import Moments
from fitline.exact.whitening import whiten, whiten_precisely
from fitline.linear import Linear

# Past these, float64 moments have lost too many digits.
_MOST_INFLATION = 1e3
_MOST_CANCELLATION = 1e5
_PERFECT_FIT = 1e-15
_NO_EFFECT = 1e-17


@dataclass(frozen=True)
class Covariance:
    """`factor @ factor.T + diag(diagonal)`, over the positions of the layout."""

    factor: Floats
    diagonal: Floats  # what absorbed levels add

    def variances(self) -> Floats:
        return np.asarray(np.einsum("ij,ij->i", self.factor, self.factor) + self.diagonal)

    def times(self, variance: float) -> "Covariance":
        return Covariance(self.factor * np.sqrt(variance), self.diagonal * variance)


def contrasts(moments: Moments) -> Mask:
    """The positions that get a coefficient: not absent levels, nor each category's first."""
    layout, absorbed = moments.basis.layout, moments.basis.absorbed
    free = np.ones(layout.size, dtype=bool)
    free[0] = layout.intercept
    # Without an intercept, one category keeps all its levels, as in R.
    whole = None if layout.intercept else absorbed or 0
    for category, span in enumerate(layout.level_spans):
        free[span] = moments.frequencies[span] > 0
        if category != whole:
            free[span.start + np.argmax(free[span])] = False
    return free


def _inflation(factor: Floats) -> float:
    return float(np.einsum("ij,ij->i", factor, factor).max(initial=1))


class LeastSquares:
    """The fit of some moments, in their own precision. Later columns are the ones aliased."""

    def __init__(self, moments: Moments, skip: Mask | None = None) -> None:
        """`skip` marks positions that are known to be aliased."""
        self.moments, basis = moments, moments.basis
        self.free = contrasts(moments)
        solved = self.free.copy() if skip is None else self.free & ~skip
        solved[basis.absorbed_span] = False
        solved[0] &= basis.absorbed is None  # the levels' own means stand in for the constant
        order = np.array(basis.layout.order)
        self._positions = order[solved[order]]
        self._columns = np.searchsorted(basis.dense, self._positions)
        self._reduce()
        gram = self._gram[:, :-1, :-1]
        whitener, self._kept = whiten(gram[0])
        self._is_clear = bool(self._kept.all()) and _inflation(whitener) <= _MOST_INFLATION
        if moments.is_precise and not self._is_clear:
            whitener, self._kept = whiten_precisely(gram, self._norms[:-1], whitener)
        self._whitener = whitener
        self._factor = whitener if self._kept.all() else whitener[:, self._kept]
        self._slopes, self.squared_error = self._solve()

    def _reduce(self) -> None:
        """Take the wanted columns, eliminate absorbed levels, and scale by powers of two."""
        moments, columns = self.moments, np.append(self._columns, -1)
        gram = moments.cross.take(columns, axis=1).take(columns, axis=2)
        squares, shift = np.diagonal(gram[0]), moments.basis.shift[columns]
        self._scales = np.ldexp(1.0, -(np.frexp(squares)[1] // 2))
        uncentred = squares + shift * (2 * moments.cross[0, 0, columns] + shift * moments.weight)
        self._norms = np.sqrt(np.maximum(uncentred, 0)) * self._scales
        self._level_means = sums = moments.sums.take(columns, axis=2)
        if sums.size:
            counts = moments.sums[:, :, :1].copy()
            counts[0][counts[0] == 0] = 1
            self._level_means = twofold.divide(sums, counts)
            gram = twofold.add(gram, -twofold.matmul(sums.swapaxes(1, 2), self._level_means))
        self._gram = gram * np.outer(self._scales, self._scales)

    def _solve(self) -> tuple[Floats, float]:
        """Refine until the slopes are as precise as the moments."""
        gram, factor = self._gram, self._factor
        errors = np.zeros((len(gram), gram.shape[1], 1))
        errors[0, :-1, 0], errors[0, -1] = factor @ (factor.T @ gram[0, :-1, -1]), -1
        previous = np.inf
        while True:
            gradient = twofold.matmul(gram, errors)
            step = factor.T @ gradient[0, :-1]
            size = float(np.square(step).sum())
            errors[:, :-1] = twofold.add(errors[:, :-1], -(factor @ step)[None])
            if (
                len(gram) == 1
                or (self._is_clear and size < 1e-26)
                or not 1e-52 < size < previous / 4
            ):
                break
            previous = size
        # At the solution only the target's own entry of the gradient is left.
        remainder = -float(gradient[0, -1, 0]) + float((errors[0, :-1] * gradient[0, :-1]).sum())
        noise = _PERFECT_FIT * float(self._norms @ np.abs(errors[0, :, 0]))
        self._cancels = remainder * _MOST_CANCELLATION < 1
        squared_error = 0.0 if remainder <= noise**2 else remainder / self._scales[-1] ** 2
        return errors[:, :-1, 0] * (self._scales[:-1] / self._scales[-1]), squared_error

    @cached_property
    def inflation(self) -> float:
        """About the largest variance inflation among the terms that are estimated."""
        return _inflation(self._factor)

    @property
    def lost_digits(self) -> bool:
        """Whether the estimates need precise moments, even if the right terms are aliased."""
        moments = self.moments
        spread = moments.variances[-1] * moments.weight * self._scales[-1] ** 2
        cancels = self._cancels or spread * _MOST_CANCELLATION < 1
        return bool(cancels or self.inflation > _MOST_INFLATION) and not moments.is_precise

    def doubtful_aliases(self) -> Linear | None:
        """A mix of the identities that float64 moments found, which they cannot prove.

        Each is in units of its terms' norms. Their weights are random so that no two cancel.
        """
        if self.moments.is_precise or self._kept.all():
            return None
        combinations = self._whitener[:, ~self._kept]
        sizes = self._norms[:-1] @ np.abs(combinations)
        mix = np.random.default_rng(0).uniform(1, 2, len(sizes)) / np.where(sizes > 0, sizes, 1)
        return self.moments.linear(self._unscaled(combinations @ mix[:, None]))

    @cached_property
    def estimated(self) -> Mask:
        estimated = np.zeros_like(self.free)
        span = self.moments.basis.absorbed_span
        estimated[0], estimated[span] = self.free[0], self.free[span]
        estimated[self._positions[self._kept]] = True
        return estimated

    @property
    def aliased(self) -> Mask:
        return self.free & ~self.estimated

    @property
    def rank(self) -> int:
        return int(self.estimated.sum())

    @cached_property
    def coefficients(self) -> Floats:
        """A stack over the layout's positions, with 0 where nothing is estimated."""
        slopes = self._slopes
        errors = np.zeros((len(slopes), slopes.shape[1] + 1, 1))
        errors[:, :-1, 0], errors[0, -1] = slopes, -1
        coefficients = self._in_layout(errors)[:, :, 0]
        if not self.squared_error:  # in a perfect fit, rounding would pass for a sure effect
            sizes = np.ones(coefficients.shape[1])
            sizes[self._positions] = (self._norms / self._scales)[:-1] / self.moments.weight**0.5
            parts = np.abs(coefficients[0]) * sizes
            coefficients[:, parts < _NO_EFFECT * parts.sum()] = 0
        return coefficients

    def linear(self) -> Linear:
        return self.moments.linear(self.coefficients[0])

    def _in_layout(self, combinations: Floats) -> Floats:
        """Turn a stack of combinations of the shifted columns and the target into weights.

        Absorbed levels and the constant take the values that centre each combination.
        """
        basis, parts = self.moments.basis, len(combinations)
        weights = np.zeros((parts, basis.layout.size, combinations.shape[2]))
        weights[:, self._positions] = combinations[:, :-1]
        if basis.absorbed is not None:
            effects = -twofold.matmul(self._level_means[:parts], combinations)
            if basis.layout.intercept:
                weights[:, 0] = effects[:, self._reference]
                effects = twofold.add(effects, -weights[:, :1])
            weights[:, basis.absorbed_span] = effects * self.free[basis.absorbed_span, None]
        shift = basis.shift[np.append(self._columns, -1)][None, None]
        weights[:, :1] = twofold.add(weights[:, :1], -twofold.matmul(shift, combinations))
        return weights

    @property
    def _reference(self) -> int:
        return int(np.argmax(self.moments.sums[0, :, 0] > 0))

    def _unscaled(self, combinations: Floats) -> Floats:
        padded = np.zeros((1, len(self._scales), combinations.shape[1]))
        np.multiply(combinations, self._scales[:-1, None], out=padded[0, :-1])
        return np.asarray(self._in_layout(padded)[0])

    @cached_property
    def covariance(self) -> Covariance:
        """The inverse of the weighted cross-products: the covariance at unit variance."""
        basis, factor = self.moments.basis, self._unscaled(self._factor)
        diagonal = np.zeros(len(factor))
        if basis.absorbed is not None:
            span, counts = basis.absorbed_span, self.moments.sums[0, :, 0]
            np.divide(1, counts, out=diagonal[span], where=self.free[span])
            if basis.layout.intercept:  # every contrast shares the noise of the reference level
                shared = np.zeros(len(factor))
                shared[0], shared[span] = 1, -1.0 * self.free[span]
                factor = np.column_stack([factor, shared / np.sqrt(counts[self._reference])])
        return Covariance(factor, diagonal)

    def identities(self, most: int) -> dict[int, Floats]:
        """For the first aliased positions, the weights on the others that reproduce each."""
        dropped: Integers = np.flatnonzero(~self._kept)[:most]
        combinations = self._whitener[:, dropped].copy()
        shares = np.abs(combinations)
        combinations[shares < 1e-9 * shares.max(axis=0, initial=0)] = 0
        identities = {}
        for position, weights in zip(
            self._positions[dropped].tolist(), self._unscaled(combinations).T, strict=True
        ):
            identities[position] = -weights / weights[position]
            identities[position][position] = 0
        return identities
