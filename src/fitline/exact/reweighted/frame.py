"""The coordinates that reweighted fits work in, chosen so that float64 passes are enough.

A *point* is an array of (layout positions, outputs): weights on the frame's columns.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fitline.block import Block, Floats, Layout
from fitline.exact.least_squares import LeastSquares
from fitline.exact.moments import Basis, Moments, tile_buffer

# Columns whose mean is within this many standard deviations of 0 are centred only in the algebra.
_FAR_MEAN = 300.0
# Past this variance inflation, the numbers are made orthogonal as each pass reads them.
_MOST_INFLATION = 1e5
# Up to this many multiplications, OpenBLAS multiplies matrices without first copying them.
_SMALL_PRODUCT = 1_000_000
_STRIP_CELLS = 80_000  # a strip stays in the second-level cache


@dataclass(frozen=True)
class Frame:
    """Numbers are centred if they lie far from 0, and mixed if they are nearly collinear."""

    layout: Layout
    centre: Floats
    is_rewritten: bool  # whether passes make new numbers, rather than use the block's own
    mixing: Floats | None = None  # (positions, numbers): each new number, from the centred terms

    @staticmethod
    def of(moments: Moments, fit: LeastSquares | None = None) -> "Frame":
        """Give the least-squares fit only if there is no penalty, which mixing would change."""
        layout = moments.basis.layout
        span = layout.number_span
        centre, spreads = moments.means[span] * layout.intercept, np.sqrt(moments.variances[span])
        # A mean within the spread needs no removing, and may come of one wild value.
        centre = np.where(np.abs(centre) > spreads / 2, centre, 0.0)
        if fit is not None and fit.inflation > _MOST_INFLATION and fit.estimated[span].any():
            return Frame(layout, centre, True, _mixing(fit, centre))
        return Frame(layout, centre, bool((np.abs(centre) > _FAR_MEAN * spreads).any()))

    @cached_property
    def basis(self) -> Basis:
        """For the moments of what `read` returns."""
        return Basis(self.layout, np.append(self.centre * (not self.is_rewritten), 0.0))

    def read(self, block: Block) -> Block:
        if not self.is_rewritten:
            return block
        block = replace(block, numbers=block.numbers - self.centre)
        if self.mixing is None:
            return block
        return replace(block, numbers=np.ascontiguousarray(self._combine(self.mixing, block).T))

    def outputs(self, points: Floats, block: Block) -> Floats:
        """(outputs, rows), for a block that has been read. The long axis is last, for speed."""
        weights = points.copy()
        weights[0] -= self.basis.centre[:-1] @ points[self.layout.number_span]
        return self._combine(weights, block)

    def _combine(self, weights: Floats, block: Block) -> Floats:
        total, slopes = np.empty((weights.shape[1], len(block))), weights[self.layout.number_span].T
        for strip in _strips(block, len(total)):
            np.matmul(slopes, block.numbers[strip].T, out=total[:, strip])
        total += weights[0][:, None]
        for category, span in enumerate(self.layout.level_spans):
            total += weights[span].T.take(block.codes[:, category], axis=1)
        return total

    def sums(self, values: Floats, block: Block) -> Floats:
        """(positions, outputs): each column's product with `values`. It transposes `outputs`."""
        sums = np.empty((len(values), self.layout.size))
        sums[:, 0] = values.sum(axis=1)
        # Only `dot` lets other threads run while it works, but it would copy a strided matrix.
        product = np.dot if block.numbers.flags.forc else np.matmul
        sums[:, self.layout.number_span] = sum(
            product(values[:, strip], block.numbers[strip]) for strip in _strips(block, len(values))
        )
        sums[:, self.layout.number_span] -= sums[:, :1] * self.basis.centre[:-1]
        for category, span in enumerate(self.layout.level_spans):
            codes = np.ascontiguousarray(block.codes[:, category])
            for total, row in zip(sums, values, strict=True):
                total[span] = np.bincount(codes, row, span.stop - span.start)
        return sums.T

    def cross_products(self, weights: Floats, block: Block) -> Floats:
        """Of the constant and the numbers. Moments would take a sweep or two more to say it."""
        (rows, width), centre, roots = block.numbers.shape, self.basis.centre[:-1], np.sqrt(weights)
        height = min(max(_STRIP_CELLS // (width + 1), 8 * width), rows)
        buffer = tile_buffer(block, height, width).T
        cross, is_centred = np.zeros((1 + width, 1 + width)), not centre.any()
        for start in range(0, rows, height):
            numbers, root = block.numbers[start : start + height].T, roots[start : start + height]
            scaled = buffer[:, : len(root)]
            if not is_centred:
                numbers = np.subtract(numbers, centre[:, None], out=scaled)
            np.multiply(numbers, root, out=scaled)
            cross[1:, 1:] += np.dot(scaled, scaled.T)
            cross[0, 1:] += np.dot(scaled, root)
        cross[0, 0], cross[1:, 0] = weights.sum(), cross[0, 1:]
        return cross

    def weights(self, point: Floats) -> Floats:
        """A point as weights on the terms in their own units."""
        span, weights = self.layout.number_span, point.copy()
        if self.mixing is not None:
            weights[span] = 0
            weights += self.mixing @ point[span]
        weights[0] -= self.centre @ weights[span]
        return weights

    def point(self, weights: Floats) -> Floats:
        """The inverse of `weights`, for weights that are 0 where the fit has no estimate."""
        span, point = self.layout.number_span, weights.copy()
        point[0] += self.centre @ weights[span]
        if self.mixing is not None:
            kept = np.flatnonzero(self.mixing.any(axis=0))
            mixed = np.linalg.solve(self.mixing[np.ix_(1 + kept, kept)], weights[1 + kept])
            point -= self.mixing[:, kept] @ mixed
            point[1 + kept] = mixed
        return point


def _strips(block: Block, outputs: int) -> list[slice]:
    """Runs of rows whose product with a few outputs is small, where that is worth having."""
    height = _SMALL_PRODUCT // max(outputs * block.numbers.shape[1], 1)
    if outputs == 1 or height < 1000:
        return [slice(None)]
    return [slice(start, start + height) for start in range(0, max(len(block), 1), height)]


def _mixing(fit: LeastSquares, centre: Floats) -> Floats:
    """Combinations of unit variance, orthogonal to each other and to the constant and levels."""
    layout, factor = fit.moments.basis.layout, fit.covariance.factor
    kept = np.flatnonzero(fit.estimated[layout.number_span])
    rotation, _ = np.linalg.qr(factor[1 + kept].T)
    mixing = np.zeros((layout.size, layout.numbers))
    mixing[:, kept] = factor @ rotation * np.sqrt(fit.moments.weight)
    mixing[0] += centre @ mixing[layout.number_span]
    return mixing
