"""With far fewer rows than terms, the rows themselves are the smaller form of their moments."""

from functools import cached_property

import numpy as np

from fitline.block import Block, Floats, Integers
from fitline.exact.moments import Basis, Extent, Moments

_FEWEST_TERMS = 200


def is_short(rows: int, basis: Basis) -> bool:
    return basis.absorbed is None and len(basis.shift) > max(_FEWEST_TERMS, 2 * rows)


class ShortMoments(Moments):
    """`cross` is `factor.T @ factor`, and is formed only if something asks for it."""

    def __init__(self, basis: Basis, factor: Floats, log_weights: float) -> None:
        self.basis, self.factor, self.log_weights = basis, factor, log_weights
        self.rows, self.sums = len(factor), np.zeros((1, 0, factor.shape[1]))

    @staticmethod
    def of(
        block: Block, basis: Basis, extent: Extent, only: Integers | None = None
    ) -> "ShortMoments":
        block = block if only is None else block.take(only)
        factor, numbers = np.zeros((len(block), len(basis.shift))), basis.layout.number_span
        with np.errstate(all="ignore"):  # NaN and infinity are looked for in the extent
            np.subtract(block.numbers, basis.centre[:-1], out=factor[:, numbers])
            factor[:, 0], factor[:, -1] = 1, block.target - basis.centre[-1]
        low, high = factor.min(axis=0, initial=np.inf), factor.max(axis=0, initial=-np.inf)
        extent.include(np.append(low[numbers], low[-1]), np.append(high[numbers], high[-1]))
        for codes, span in zip(block.codes.T, basis.layout.level_spans, strict=True):
            factor[np.arange(len(block)), span.start + codes] = 1
        if block.weights is None:
            return ShortMoments(basis, factor, 0.0)
        factor *= np.sqrt(block.weights)[:, None]
        return ShortMoments(basis, factor, float(np.log(block.weights).sum()))

    def __add__(self, other: Moments) -> Moments:
        if not isinstance(other, ShortMoments):
            return super().__add__(other)
        factor = np.concatenate([self.factor, other.factor])
        return ShortMoments(self.basis, factor, self.log_weights + other.log_weights)

    @cached_property
    def cross(self) -> Floats:  # type: ignore[override]
        return np.asarray(self.factor.T @ self.factor)[None]

    @cached_property
    def totals(self) -> Floats:
        return np.asarray(self.factor[:, 0] @ self.factor)[None]

    @cached_property
    def squares(self) -> Floats:
        return np.asarray(np.einsum("ij,ij->j", self.factor, self.factor))[None]

    def quadratic(self, combinations: Floats) -> Floats:
        return np.asarray(np.square(self.factor @ combinations).sum(axis=0))

    def covariance_of(self, columns: Integers) -> Floats:
        centred = self.centred()[:, columns]
        return np.asarray(centred.T @ centred)

    def centred(self) -> Floats:
        """Rows whose cross-products are the covariance."""
        rows = np.outer(self.factor[:, 0], self.totals[0] / -self.weight)
        rows += self.factor
        rows /= self.weight**0.5
        return rows

    def has_independent_rows(self) -> bool:
        """Whether that is beyond doubt, so that least squares would fit every row exactly."""
        first = int(not self.basis.layout.intercept)
        squares = self.squares[0, first:-1]
        terms = self.factor[:, first:-1] / np.sqrt(np.where(squares > 0, squares, 1))
        values = np.linalg.eigvalsh(terms @ terms.T)
        return bool(values[0] > 1e-8 * values[-1])
