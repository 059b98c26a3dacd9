"""Least absolute deviations, exactly, on whitened rows in memory.

Most rows count only by the sign of their residual. So, after Portnoy and Koenker (1997), a pilot
fit picks the band of rows whose sign is in doubt, those above and below it are merged into one row
each, and that small problem is solved. If no merged row has changed sides, its answer is exact.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fitline.block import Floats, Integers, Mask
from fitline.exact.interior import Solution, interior_point

_DIRECT_ROWS = 4_000
_SAMPLE_ROWS_PER_TERM = 50
_MOST_PILOT_STEPS = 8
_TIGHT = 1e-8  # a residual under this share of the typical one counts as zero


@dataclass(frozen=True)
class MedianFit:
    coefficients: Floats
    converged: bool
    is_unique: bool


@dataclass(frozen=True)
class MedianProblem:
    """Minimize `weights @ |target - rows @ coefficients|`. Columns are orthonormal by weight."""

    rows: Floats
    target: Floats
    weights: Floats
    lengths: Floats  # of the rows: how loosely each one's prediction is known

    def solve(self) -> MedianFit:
        count, terms = self.rows.shape
        if not terms or not self.target.any():
            return MedianFit(np.zeros(terms), True, True)
        if count <= max(_DIRECT_ROWS, 3 * _SAMPLE_ROWS_PER_TERM * terms):
            return self._finish(interior_point(self.rows, self.target, self.weights, self.scale))
        pilot, residuals, near = self._pilot()
        size = int(4 * np.sqrt(terms * near))
        while size < count / 2:
            if found := self._through_band(pilot, residuals, size):
                return found
            size *= 3
        return self._finish(interior_point(self.rows, self.target, self.weights, self.scale))

    @cached_property
    def scale(self) -> float:
        """The target's typical size, whatever its outliers."""
        sizes = np.abs(self.target)
        return _quantile(sizes if sizes.all() else sizes[sizes > 0], 0.5)

    def _residuals(self, coefficients: Floats) -> Floats:
        return np.asarray(self.target - self.rows @ coefficients)

    def _pilot(self) -> tuple[Floats, Floats, int]:
        """A fit close to the answer, its residuals, and the number of rows it was smoothed over.

        Newton's method on the loss with its corner rounded gets far closer than a sample does,
        and the closer the pilot, the narrower the band.
        """
        count, terms = self.rows.shape
        near = max(count // 20, _SAMPLE_ROWS_PER_TERM * terms)
        pilot = self._sample_fit(max(1_000, _SAMPLE_ROWS_PER_TERM * terms))
        residuals = self._residuals(pilot)
        for _ in range(_MOST_PILOT_STEPS):
            width = _quantile(np.abs(residuals) / self.lengths, near / count)
            if width * self.lengths.max() < _TIGHT * self.scale:
                break
            step = self._newton_step(residuals, width * self.lengths)
            moves = self.rows @ step
            share = self._safe_share(residuals, moves)
            pilot, residuals = pilot + share * step, residuals - share * moves
            if share * np.linalg.norm(step) < 0.25 * width * np.sqrt(terms):
                break
        return pilot, residuals, near

    def _sample_fit(self, size: int) -> Floats:
        """Rows are drawn by weight and by leverage, so that rare levels are not missed."""
        leverage = self.weights * self.lengths**2
        chances = size / 2 * (leverage / leverage.sum() + self.weights / self.weights.sum())
        drawn = np.flatnonzero(np.random.default_rng(0).random(len(chances)) < chances)
        weights = self.weights[drawn] / np.minimum(chances[drawn], 1)
        rows, target = self.rows[drawn], self.target[drawn]
        return interior_point(rows, target, weights, self.scale, rough=True).coefficients

    def _newton_step(self, residuals: Floats, widths: Floats) -> Floats:
        scaled = residuals / widths
        inside = np.flatnonzero(np.abs(scaled) <= 1)
        rows = self.rows.take(inside, axis=0)
        rows *= np.sqrt(self.weights[inside] / widths[inside])[:, None]
        curvature = rows.T @ rows
        # A direction with no row inside must not take a boundless step.
        curvature.flat[:: len(curvature) + 1] += 0.02 * np.median(np.diagonal(curvature)) or 1
        pull = (self.weights * np.clip(scaled, -1, 1)) @ self.rows
        return np.asarray(np.linalg.solve(curvature, pull))

    def _safe_share(self, residuals: Floats, moves: Floats) -> float:
        """The share of a step that lowers the loss, or 0."""
        before = np.abs(residuals)
        for share in (1, 0.5, 0.2, 0.05):
            if self.weights @ (np.abs(residuals - share * moves) - before) < 0:
                return share
        return 0

    def _through_band(self, pilot: Floats, residuals: Floats, size: int) -> MedianFit | None:
        """The exact fit, or None if a band of about this size is too narrow."""
        distances = np.abs(residuals) / self.lengths
        doubtful = distances <= _quantile(distances, size / len(distances))
        doubtful |= np.abs(residuals) <= _TIGHT * self.scale
        sides = np.sign(residuals)
        for _ in range(4):
            band = np.flatnonzero(doubtful)
            sides[band] = 0
            found = interior_point(*self._merged(band, sides, residuals), self.scale)
            found = Solution(pilot + found.coefficients, found.converged)
            after = self._residuals(found.coefficients)
            crossed = sides * after < -1e-12 * self.scale
            if not crossed.any():
                return self._finish(found, after)
            if crossed.sum() > len(band):
                break
            doubtful |= crossed
        return None

    def _merged(
        self, band: Integers, sides: Floats, residuals: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """The band's rows, residuals and weights, with the mean row of each side after them."""
        shares = np.stack([self.weights * (sides > 0), self.weights * (sides < 0)])
        totals = shares.sum(axis=1)
        used = totals > 0
        return (
            np.vstack([self.rows[band], (shares @ self.rows)[used] / totals[used, None]]),
            np.append(residuals[band], (shares @ residuals)[used] / totals[used]),
            np.append(self.weights[band], totals[used]),
        )

    def _finish(self, found: Solution, residuals: Floats | None = None) -> MedianFit:
        """An interior point stops just short of the rows that the answer passes through."""
        coefficients = found.coefficients
        residuals = self._residuals(coefficients) if residuals is None else residuals
        tight: Mask = np.abs(residuals) <= _TIGHT * self.scale
        rows = self.rows[tight]
        values, vectors = np.linalg.eigh(rows.T @ rows)
        firm = vectors[:, values > 1e-13 * values[-1]]
        step = firm @ (residuals[tight] @ rows @ firm / values[values > 1e-13 * values[-1]])
        if np.abs(residuals[tight] - rows @ step).max(initial=0) <= 1e-13 * self.scale:
            coefficients = coefficients + step
        return MedianFit(coefficients, found.converged, firm.shape[1] == len(coefficients))


def _quantile(values: Floats, share: float) -> float:
    """Near enough: of evenly spaced values, if there are many."""
    stride = int(len(values) * min(share, 0.1) / 400) | 1
    few = values[::stride]
    place = min(int(share * len(few)), len(few) - 1)
    return float(np.partition(few, place)[place])
