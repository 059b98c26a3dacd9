"""Moments: the cross-products of shifted columns. They add up over blocks and over folds."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from itertools import combinations

import numpy as np

from fitline import twofold
from fitline.block import Block, Floats, Integers, Layout
from fitline.linear import Linear

# A category with more levels than this is kept as a diagonal, and eliminated when solving.
DENSE_LEVELS = 500
_TILE_CELLS = 300_000  # a tile stays in the cache, yet repays the fixed cost of its calls
_LOOP_CELLS = 2_000
_LONG_ROW = 20  # shorter ones make NumPy's inner loops too short


@dataclass(frozen=True)
class Basis:
    """What moments are taken of: the dense positions of a layout, then the target."""

    layout: Layout
    centre: Floats  # subtracted from the numbers, then the target

    @staticmethod
    def near(layout: Layout, block: Block) -> "Basis":
        """A basis centred roughly on this block."""
        if not layout.intercept:
            return Basis(layout, np.zeros(layout.numbers + 1))
        few = block.take(slice(None, None, max(1, len(block) // 64)))
        with np.errstate(all="ignore"):
            return Basis(layout, np.append(few.numbers.mean(axis=0), few.target.mean()))

    @cached_property
    def absorbed(self) -> int | None:
        """The category that is kept as a diagonal."""
        levels = self.layout.levels
        return int(np.argmax(levels)) if max(levels, default=0) > DENSE_LEVELS else None

    @cached_property
    def absorbed_span(self) -> slice:
        return slice(0, 0) if self.absorbed is None else self.layout.level_spans[self.absorbed]

    @cached_property
    def dense(self) -> Integers:
        """The layout's position for each dense column."""
        return np.delete(np.arange(self.layout.size), self.absorbed_span)

    @cached_property
    def shift(self) -> Floats:
        """What is subtracted from each dense column, and from the target."""
        shift = np.zeros(len(self.dense) + 1)
        shift[self.layout.number_span], shift[-1] = self.centre[:-1], self.centre[-1]
        return shift

    @cached_property
    def dense_spans(self) -> dict[int, slice]:
        """The dense columns of each category but the absorbed one."""
        spans, start = {}, 1 + self.layout.numbers
        for category, count in enumerate(self.layout.levels):
            if category != self.absorbed:
                spans[category] = slice(start, start + count)
                start += count
        return spans

    def unshift(self, dense: Floats, absorbed: Floats) -> Floats:
        """Columns of weights on the shifted terms, as weights on the layout's own terms."""
        weights = np.zeros((self.layout.size, dense.shape[1]))
        weights[self.dense], weights[self.absorbed_span] = dense, absorbed
        weights[0] += self.centre[-1] - self.shift[:-1] @ dense
        return weights


@dataclass
class Moments:
    """Both arrays are stacks (see `twofold`), so they may be plain or precise."""

    basis: Basis
    cross: Floats  # (parts, dense + 1, dense + 1); the constant comes first and the target last
    sums: Floats  # (parts, absorbed levels, dense + 1)
    rows: int
    log_weights: float = 0.0

    def __add__(self, other: "Moments") -> "Moments":
        return Moments(
            self.basis,
            twofold.add(self.cross, other.cross),
            twofold.add(self.sums, other.sums) if self.sums.size else self.sums,
            self.rows + other.rows,
            self.log_weights + other.log_weights,
        )

    @property
    def is_precise(self) -> bool:
        return len(self.totals) == 2

    def rounded(self) -> "Moments":
        return Moments(self.basis, self.cross[:1], self.sums[:1], self.rows, self.log_weights)

    @cached_property
    def totals(self) -> Floats:
        """A stack of the weighted sum of each dense column, then of the target."""
        return self.cross[:, 0]

    @cached_property
    def squares(self) -> Floats:
        """Likewise, of their squares."""
        return np.diagonal(self.cross, axis1=1, axis2=2)

    @property
    def weight(self) -> float:
        return float(self.totals[0, 0])

    @cached_property
    def frequencies(self) -> Floats:
        """The weight of each level, at its position in the layout."""
        frequencies = np.zeros(self.basis.layout.size)
        frequencies[self.basis.dense] = self.totals[0, :-1]
        frequencies[self.basis.absorbed_span] = self.sums[0, :, 0]
        return frequencies

    @cached_property
    def means(self) -> Floats:
        """Of each dense column, then the target."""
        return np.asarray(self.totals[0] / self.weight + self.basis.shift)

    @cached_property
    def variances(self) -> Floats:
        """Of each dense column, then the target, as for a population."""
        totals, squares = self.totals, self.squares
        explained = twofold.multiply(totals, twofold.divide(totals, totals[:, :1]))
        return np.asarray(np.maximum(twofold.add(squares, -explained)[0], 0) / self.weight)

    @cached_property
    def spreads(self) -> Floats:
        """What a penalty divides each dense column by, or 0 if the column can add nothing."""
        variances, squares = self.variances[:-1], self.squares[0, :-1] / self.weight
        if_constant = 0 if self.basis.layout.intercept else squares
        return np.sqrt(np.where(variances > 1e-13 * squares, variances, if_constant))

    def covariance(self) -> Floats:
        """Of the dense columns, then the target, as for a population."""
        offsets = self.totals[0] / self.weight
        return np.asarray(self.cross[0] / self.weight - np.outer(offsets, offsets))

    def covariance_of(self, columns: Integers) -> Floats:
        offsets, cross = self.totals[0, columns] / self.weight, self.cross[0][columns][:, columns]
        return np.asarray(cross / self.weight - np.outer(offsets, offsets))

    def quadratic(self, combinations: Floats) -> Floats:
        """The weighted sum of squares of each combination of the dense columns and the target."""
        products = twofold.matmul(self.cross, combinations[None])[0]
        return np.asarray(np.einsum("ij,ij->j", combinations, products))

    def linear(self, weights: Floats) -> Linear:
        """The model with these weights, as trained on these rows."""
        return Linear.of(self.basis.layout, weights, self.frequencies)

    def squared_errors(self, model: Linear) -> Floats:
        """The weighted sum of squared errors on these rows, for each of the model's outputs."""
        basis, weights = self.basis, model.weights
        errors = np.vstack([weights[basis.dense], np.full(weights.shape[1], -1.0)])
        errors[0] += basis.shift @ errors
        total = self.quadratic(errors)
        effects, sums = weights[basis.absorbed_span], self.sums[0]
        total += np.einsum("ij,ij->j", effects, 2 * sums @ errors + sums[:, :1] * effects)
        return np.asarray(np.maximum(total, 0))


def total(moments: Iterable[Moments]) -> Moments:
    return reduce(lambda a, b: a + b, moments)


@dataclass
class Extent:
    """The least and greatest of each shifted number, then of the target."""

    low: Floats
    high: Floats

    @staticmethod
    def empty(basis: Basis) -> "Extent":
        return Extent(np.full(len(basis.centre), np.inf), np.full(len(basis.centre), -np.inf))

    def include(self, low: Floats, high: Floats) -> None:
        np.minimum(self.low, low, out=self.low)
        np.maximum(self.high, high, out=self.high)


def moments_of(
    block: Block,
    basis: Basis,
    *,
    only: Integers | None = None,
    precise: bool = False,
    extent: Extent | None = None,
) -> Moments:
    """Of a block, or `only` these rows. An extent is widened while the rows are in the cache."""
    rows = len(block if only is None else only)
    numbers, size, parts = basis.layout.numbers, len(basis.shift), 1 + precise
    absorbed = basis.absorbed_span.stop - basis.absorbed_span.start
    if not rows:
        return Moments(basis, np.zeros((parts, size, size)), np.zeros((parts, absorbed, size)), 0)
    # Each tile pays for a whole result, so tiles grow with the terms and the levels.
    most = max(_TILE_CELLS // (numbers + 2), 4 * max(size, absorbed))
    height = twofold.EXACT_ROWS if precise and not absorbed else -(-rows // -(-rows // most))
    buffer = tile_buffer(block, min(height, rows), numbers + 2)

    def tile_moments(start: int) -> Moments:
        span = slice(start, start + height)
        tile = block.take(span if only is None else only[span])
        shifted = _shifted(tile, basis.centre, buffer[: len(tile)], precise)
        if extent:
            extent.include(
                _reduced(np.minimum, shifted[0])[1:], _reduced(np.maximum, shifted[0])[1:]
            )
        return _tile_moments(tile, shifted, basis)

    with np.errstate(all="ignore"):  # NaN and infinity are looked for in the result
        return total(map(tile_moments, range(0, rows, height)))


def tile_buffer(block: Block, height: int, width: int) -> Floats:
    """Empty, in the memory order that is quickest to fill from the block's numbers."""
    by_rows = block.numbers.shape[1] >= _LONG_ROW and block.numbers.strides[1] == 8
    return np.empty((height, width), order="C" if by_rows else "F")


def _reduced(extreme: np.ufunc, tile: Floats) -> Floats:
    """The least or greatest of each column."""
    rows, width = tile.shape
    run = _LOOP_CELLS // width
    if tile.flags.c_contiguous and rows > run > 1:  # runs of rows make the inner loop long
        whole = rows - rows % run
        by_run = extreme.reduce(tile[:whole].reshape(-1, run * width)).reshape(run, width)
        tile = np.concatenate([by_run, tile[whole:]])
    return np.asarray(extreme.reduce(tile))


def _shifted(tile: Block, centre: Floats, buffer: Floats, precise: bool) -> Floats:
    """A stack of the constant, the shifted numbers and the shifted target."""
    buffer[:, 0] = 1
    if not precise:
        if buffer.strides[0] == 8:  # let the long axis drive the loop
            np.subtract(tile.numbers.T, centre[:-1, None], out=buffer.T[1:-1])
        else:
            np.subtract(tile.numbers, centre[:-1], out=buffer[:, 1:-1])
        np.subtract(tile.target, centre[-1], out=buffer[:, -1])
        return buffer[None]
    buffer[:, 1:-1], buffer[:, -1] = tile.numbers, tile.target
    shifted = twofold.exact_sum(buffer, -np.append(0.0, centre))
    if tile.remainders is not None:
        shifted[1, :, 1:-1] += tile.remainders
    return shifted


def _tile_moments(tile: Block, shifted: Floats, basis: Basis) -> Moments:
    log_weights, weighted = 0.0, shifted
    if tile.weights is not None:
        roots = np.sqrt(tile.weights)[None, :, None]
        log_weights = float(np.log(tile.weights).sum())
        shifted = twofold.multiply(shifted, roots)
        weighted = twofold.multiply(shifted, roots) if basis.layout.levels else shifted
    step = twofold.EXACT_ROWS if len(shifted) == 2 else len(tile)
    grams = (twofold.gram(shifted[:, i : i + step]) for i in range(0, len(tile), step))
    cross = reduce(twofold.add, grams)
    sums = np.zeros((len(cross), 0, len(basis.shift)))
    if basis.layout.levels:
        cross, sums = _with_categories(cross, tile, weighted, basis)
    return Moments(basis, cross, sums, len(tile), log_weights)


def _with_categories(
    numeric: Floats, tile: Block, weighted: Floats, basis: Basis
) -> tuple[Floats, Floats]:
    """Add the categories' moments, as group sums: no indicator column is ever formed."""
    parts, size, levels = len(numeric), len(basis.shift), basis.layout.levels
    ends = np.append(np.arange(1 + basis.layout.numbers), size - 1)
    cross = np.zeros((parts, size, size))
    cross[:, ends[:, None], ends] = numeric
    sums = np.zeros((parts, 0 if basis.absorbed is None else levels[basis.absorbed], size))
    codes = [np.ascontiguousarray(tile.codes[:, category]) for category in range(len(levels))]

    def place(category: int, columns: Integers | slice, values: Floats) -> None:
        if category == basis.absorbed:
            sums[:, :, columns] = values
        else:
            cross[:, basis.dense_spans[category], columns] = values
            cross[:, columns, basis.dense_spans[category]] = values.swapaxes(1, 2)

    by_level = twofold.sum_by(partial(group_sums, codes, levels), weighted)
    for category, values in enumerate(np.split(by_level, np.cumsum(levels)[:-1], axis=1)):
        place(category, ends, values)
    diagonal = np.arange(1 + basis.layout.numbers, size - 1)
    cross[:, diagonal, diagonal] = cross[:, 0, diagonal]
    for pair in combinations(range(len(levels)), 2):
        a, b = reversed(pair) if pair[1] == basis.absorbed else pair
        cells, count = codes[a] * levels[b] + codes[b], levels[a] * levels[b]
        if tile.weights is None:
            counts = np.zeros((parts, count))
            counts[0] = np.bincount(cells, minlength=count)
        else:
            counts = twofold.sum_by(partial(group_sums, [cells], (count,)), weighted[:, :, :1])
        place(a, basis.dense_spans[b], counts.reshape(parts, levels[a], levels[b]))
    return cross, sums


def group_sums(codes: list[Integers], levels: tuple[int, ...], matrix: Floats) -> Floats:
    """The sums of the matrix's columns within each level of each category."""
    sums = np.empty((matrix.shape[1], sum(levels)))
    for row, column in zip(sums, np.ascontiguousarray(matrix.T), strict=True):
        by_category = zip(codes, levels, strict=True)
        np.concatenate([np.bincount(c, column, count) for c, count in by_category], out=row)
    return sums.T
