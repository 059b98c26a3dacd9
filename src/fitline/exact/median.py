"""Least absolute deviations, exactly, on whitened rows in memory.

Most rows count only by the sign of their residual. So, after Portnoy and Koenker (1997), a pilot
fit picks the band of rows whose sign is in doubt, those above and below it are merged into one row
each, and that small problem is solved. If no merged row has changed sides, its answer is exact.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fitline.block import Floats, Integers
from fitline.exact.interior import Solution, interior_point

_DIRECT_ROWS = 4_000
_SAMPLE_ROWS_PER_TERM = 50
_MOST_PILOT_STEPS = 8
_MOST_REPAIRS = 4
_TILE_CELLS = 160_000  # the rows and their working columns stay in the cache
_TIGHT = 1e-8  # a residual under this share of the typical target counts as zero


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

    def __getitem__(self, index: slice | Integers) -> "MedianProblem":
        return MedianProblem(*(part[index] for part in vars(self).values()))

    def residuals(self, coefficients: Floats) -> Floats:
        return np.asarray(self.target - self.rows @ coefficients)

    def tiles(self) -> Iterator[tuple[slice, "MedianProblem"]]:
        terms = self.rows.shape[1]
        height = max(_TILE_CELLS // (terms + 8), 20 * terms)
        for start in range(0, len(self.rows), height):
            span = slice(start, start + height)
            yield span, self[span]

    def distance_holding(self, count: int, coefficients: Floats) -> float:
        """About this many rows lie within this distance of the fit, in their own lengths."""
        few = self[:: min(count // 400, len(self.rows) // 4_000) | 1]
        distances = np.abs(few.residuals(coefficients)) / few.lengths
        place = count * len(distances) // len(self.rows)
        return float(np.partition(distances, place)[place])


def solve_median(problem: MedianProblem) -> MedianFit:
    count, terms = problem.rows.shape
    sizes = np.abs(problem.target[:: count // 4_000 | 1])
    if not sizes.any():
        sizes = np.abs(problem.target)
    if not terms or not sizes.any():
        return MedianFit(np.zeros(terms), True, True)
    scale = float(np.median(sizes[sizes > 0]))  # the target's typical size, whatever its outliers
    sample = _SAMPLE_ROWS_PER_TERM * terms
    if count > max(_DIRECT_ROWS, 3 * sample):
        near = max(count // 20, sample)
        pilot = _improved(problem, _sample_fit(problem, max(1_000, sample), scale), near, scale)
        size = int(4 * np.sqrt(terms * near))
        while size < count / 2:
            if found := _through_band(problem, pilot, size, scale):
                return found
            size *= 3
    solution = interior_point(problem.rows, problem.target, problem.weights, scale)
    return _finish(problem, solution, scale)


def _sample_fit(problem: MedianProblem, size: int, scale: float) -> Floats:
    """Rows are drawn by weight and by leverage, so that rare levels are not missed."""
    rng, weight = np.random.default_rng(0), problem.weights.sum()

    def chances(part: MedianProblem) -> Floats:
        shares = part.lengths**2 / part.rows.shape[1] + 1 / weight
        return np.asarray(size / 2 * part.weights * shares)

    drawn = (
        span.start + np.flatnonzero(rng.random(len(tile.rows)) < chances(tile))
        for span, tile in problem.tiles()
    )
    few = problem[np.concatenate(list(drawn))]
    weights = few.weights / np.minimum(chances(few), 1)
    return interior_point(few.rows, few.target, weights, scale, rough=True).coefficients


def _improved(problem: MedianProblem, pilot: Floats, near: int, scale: float) -> Floats:
    """Newton's method on the loss with its corner rounded over the `near` nearest rows.

    It gets far closer than a sample does, and the closer the pilot, the narrower the band.
    """
    for _ in range(_MOST_PILOT_STEPS):
        width = problem.distance_holding(near, pilot)
        if width * problem.lengths.max() < _TIGHT * scale:
            break
        step = _newton_step(problem, pilot, width)
        if np.linalg.norm(step) < 0.25 * width * np.sqrt(len(step)):
            return pilot + step
        shorter = (share * step for share in (1, 0.5, 0.2, 0.05))
        safe = next((each for each in shorter if _lowers_loss(problem, pilot, each)), None)
        if safe is None:
            break
        pilot = pilot + safe
    return pilot


def _newton_step(problem: MedianProblem, pilot: Floats, width: float) -> Floats:
    pull, curvature = np.zeros(len(pilot)), np.zeros((len(pilot), len(pilot)))
    for _, tile in problem.tiles():
        scaled = tile.residuals(pilot) / (width * tile.lengths)
        pull += (tile.weights * np.clip(scaled, -1, 1)) @ tile.rows
        inside = tile[np.flatnonzero(np.abs(scaled) <= 1)]
        rows = inside.rows * np.sqrt(inside.weights / (width * inside.lengths))[:, None]
        curvature += rows.T @ rows
    # A direction with no row inside must not take a boundless step.
    curvature.flat[:: len(pilot) + 1] += 0.02 * np.median(np.diagonal(curvature)) or 1
    return np.asarray(np.linalg.solve(curvature, pull))


def _lowers_loss(problem: MedianProblem, pilot: Floats, step: Floats) -> bool:
    change = 0.0
    for _, tile in problem.tiles():
        before = tile.residuals(pilot)
        change += tile.weights @ (np.abs(before - tile.rows @ step) - np.abs(before))
    return change < 0


def _through_band(
    problem: MedianProblem, pilot: Floats, size: int, scale: float
) -> MedianFit | None:
    """The exact fit, or None if a band of about this size is too narrow."""
    distance = problem.distance_holding(size, pilot)
    sides = np.empty(len(problem.rows), dtype=np.int8)  # 1 above the band, 0 in it, and -1 below
    for span, tile in problem.tiles():
        residuals = tile.residuals(pilot)
        edge = np.maximum(distance * tile.lengths, _TIGHT * scale)
        np.subtract(residuals > edge, residuals < -edge, out=sides[span], dtype=np.int8)
    for _ in range(_MOST_REPAIRS):
        band = problem[np.flatnonzero(sides == 0)]
        rows, target, weights = _merged(problem, band, sides)
        moved = interior_point(rows, target - rows @ pilot, weights, scale)
        found, crossings = Solution(pilot + moved.coefficients, moved.converged), 0
        for span, tile in problem.tiles():
            crossed = sides[span] * tile.residuals(found.coefficients) < -1e-12 * scale
            sides[span][crossed] = 0
            crossings += int(np.count_nonzero(crossed))
        if not crossings:
            return _finish(band, found, scale)
        if crossings > len(band.rows):
            break
    return None


def _merged(
    problem: MedianProblem, band: MedianProblem, sides: Integers
) -> tuple[Floats, Floats, Floats]:
    """The band's rows, targets and weights, with the mean row of each side after them."""
    rows, (target, weights) = np.zeros((2, band.rows.shape[1])), np.zeros((2, 2))
    for span, tile in problem.tiles():
        shares = tile.weights * np.stack([sides[span] > 0, sides[span] < 0])
        rows += shares @ tile.rows
        target += shares @ tile.target
        weights += shares.sum(axis=1)
    used = weights > 0
    return (
        np.vstack([band.rows, rows[used] / weights[used, None]]),
        np.append(band.target, target[used] / weights[used]),
        np.append(band.weights, weights[used]),
    )


def _finish(problem: MedianProblem, found: Solution, scale: float) -> MedianFit:
    """An interior point stops just short of the rows that the answer passes through."""
    coefficients = found.coefficients
    tight = problem[np.flatnonzero(np.abs(problem.residuals(coefficients)) <= _TIGHT * scale)]
    values, vectors = np.linalg.eigh(tight.rows.T @ tight.rows)
    firm = values > 1e-13 * values[-1]
    along = tight.residuals(coefficients) @ tight.rows @ vectors[:, firm]
    through = coefficients + vectors[:, firm] @ (along / values[firm])
    is_exact = np.abs(tight.residuals(through)).max(initial=0) <= 1e-13 * scale
    return MedianFit(through if is_exact else coefficients, found.converged, bool(firm.all()))
