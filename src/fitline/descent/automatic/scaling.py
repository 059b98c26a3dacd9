"""Standardizing: from blocks to the dense rows that descent sees, and from its weights back."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from fitline.block import Block, Floats, Layout
from fitline.descent.layers import Array
from fitline.descent.rows import Rows
from fitline.losses import NORMAL_MAD

SAMPLE_ROWS, SAMPLE_CELLS = 50_000, 4_000_000
# Scaled in full, a rarer level's few rows would be so long that they forced the rate down.
RAREST_SHARE = 0.01


@dataclass(frozen=True)
class Census:
    """Weighted facts of the training rows. The last entry of `mean` and `sd` is the target's."""

    rows: int
    weight: float
    mean: Floats
    sd: Floats
    frequencies: Floats  # each level's weight, at its position in the layout
    sample: Block

    @staticmethod
    def of(blocks: Iterable[Block], layout: Layout, generator: np.random.Generator) -> "Census":
        rows, weight = 0, 0.0
        origin = mean = squares = np.zeros(layout.numbers + 1)
        frequencies = np.zeros(layout.size)
        sampler = _Sampler(min(SAMPLE_ROWS, SAMPLE_CELLS // layout.size), generator)
        for block in filter(len, blocks):
            weights = np.ones(len(block)) if block.weights is None else block.weights
            values = np.column_stack([block.numbers, block.target])
            # Measured from a row of the table, a constant column has a spread of exactly 0.
            origin = origin if rows else values[0].copy()
            values -= origin
            own_weight = float(weights.sum())
            own_mean = weights @ values / own_weight
            values -= own_mean
            gap, share = own_mean - mean, own_weight / (weight + own_weight)
            if block.weights is not None:
                values *= np.sqrt(weights)[:, None]
            squares = squares + np.einsum("ij,ij->j", values, values) + gap**2 * weight * share
            rows, weight, mean = rows + len(block), weight + own_weight, mean + gap * share
            for codes, span in zip(block.codes.T, layout.level_spans, strict=True):
                frequencies[span] += np.bincount(codes + 1, weights, span.stop - span.start + 1)[1:]
            sampler.add(block)
        spread = np.sqrt(squares / weight)
        return Census(rows, weight, origin + mean, spread, frequencies, sampler.sample())


class _Sampler:
    """Keeps the rows with the smallest random keys."""

    def __init__(self, size: int, generator: np.random.Generator) -> None:
        self._size, self._generator = size, generator
        self._blocks: list[Block] = []
        self._keys, self._bound = np.empty(0), 1.0

    def add(self, block: Block) -> None:
        keys = self._generator.random(len(block))
        picked = np.flatnonzero(keys < self._bound)
        self._blocks.append(block.take(picked))
        self._keys = np.concatenate([self._keys, keys[picked]])
        if len(self._keys) > 2 * self._size:
            self._blocks = [self.sample()]
            self._keys = np.sort(self._keys)[: self._size]
            self._bound = self._keys[-1]

    def sample(self) -> Block:
        return Block.join(self._blocks).take(np.argsort(self._keys)[: self._size])


def robust_spread(deviations: Array) -> float:
    return float(np.median(np.abs(deviations))) / NORMAL_MAD


@dataclass(frozen=True)
class Scaling:
    """input = (term - centre) / scale, for each position of the layout after the constant."""

    layout: Layout
    census: Census
    centres: Floats  # 0 for levels, so that their indicators stay sparse
    scales: Floats  # infinite for a term that is left out
    target_centre: float = 0.0
    target_scale: float = 1.0
    # If the inputs are then mixed: each mixture's constant, and its share of each input.
    mixing: Floats | None = None
    mixed_units: Floats | None = None

    @staticmethod
    def none(layout: Layout, census: Census) -> "Scaling":
        return Scaling(layout, census, np.zeros(layout.size - 1), np.ones(layout.size - 1))

    @staticmethod
    def standard(layout: Layout, census: Census, loss: str, is_line: bool) -> "Scaling":
        """Without an intercept nothing can be centred, and the root mean square is the scale."""
        mean, sd = census.mean.copy(), census.sd.copy()
        if loss in ("mae", "huber"):  # the outliers that these ignore must not set the scale
            targets = census.sample.target
            mean[-1] = np.median(targets)
            sd[-1] = robust_spread(targets - mean[-1]) or sd[-1]
        if not layout.intercept:
            mean, sd = np.zeros_like(mean), np.hypot(mean, sd)
        sd[sd == 0] = 1
        if loss == "cross-entropy":
            mean[-1], sd[-1] = 0, 1
        shares = census.frequencies[1 + layout.numbers :] / census.weight
        level_scales = (
            np.sqrt(np.maximum(shares, RAREST_SHARE)) if is_line else np.ones_like(shares)
        )
        centres = np.concatenate([mean[:-1], np.zeros_like(shares)])
        scales = np.concatenate([sd[:-1], level_scales])
        return Scaling(layout, census, centres, scales, float(mean[-1]), float(sd[-1]))

    @property
    def inputs(self) -> int:
        count = len(self.scales) if self.mixing is None else self.mixing.shape[1]
        return max(count, 1)  # with no terms at all, one input of zeros

    @property
    def penalty_scales(self) -> Floats:
        """Turns weights into those that are penalized: of standardized numbers and 0/1 levels."""
        if self.mixed_units is not None:
            return self.mixed_units
        units = np.ones(self.inputs)
        units[: self.layout.numbers] = self.census.sd[:-1]
        units[: len(self.scales)] /= self.scales
        return units

    def rows(self, block: Block) -> Rows:
        return self.dense(self.compact(block))

    def compact(self, block: Block) -> Floats:
        """Scaled numbers, codes, scaled target and relative weight, side by side."""
        count, census = self.layout.numbers, self.census
        table = np.empty((len(block), count + len(self.layout.levels) + 2))
        np.divide(block.numbers - self.centres[:count], self.scales[:count], out=table[:, :count])
        table[:, count:-2] = block.codes
        table[:, -2] = (block.target - self.target_centre) / self.target_scale
        table[:, -1] = 1 if block.weights is None else block.weights * (census.rows / census.weight)
        return table

    def dense(self, table: Floats) -> Rows:
        x = self._indicators(table) if self.mixing is None else self._mixtures(table, self.mixing)
        weights = None if self.census.sample.weights is None else table[:, -1].copy()
        return Rows(x, table[:, -2].copy(), weights)

    def _mixtures(self, table: Floats, mixing: Floats) -> Floats:
        count = self.layout.numbers
        x = table[:, :count] @ mixing[1 : 1 + count]
        x += mixing[0]
        for codes, span in zip(table[:, count:-2].T, self.layout.level_spans, strict=True):
            effects = mixing[span] / self.scales[span.start - 1 : span.stop - 1, None]
            x += effects.take(codes.astype(np.intp), axis=0)
        return x

    def _indicators(self, table: Floats) -> Floats:
        count, census = self.layout.numbers, self.census
        x = np.zeros((len(table), self.inputs))
        x[:, :count] = table[:, :count]
        row_starts = np.arange(len(x)) * self.inputs
        for codes, span in zip(table[:, count:-2].T, self.layout.level_spans, strict=True):
            columns, seen = codes.astype(np.intp) + (span.start - 1), census.frequencies[span]
            x.reshape(-1)[row_starts + columns] = 1 / self.scales[columns]
            if not seen.all():  # a level that training never saw acts as the average of the rest
                unseen = np.flatnonzero(seen[columns - (span.start - 1)] == 0)
                own = slice(span.start - 1, span.stop - 1)
                x[unseen, own] = seen / seen.sum() / self.scales[own]
        return x

    def in_target_units(self, weights: Array, biases: Array) -> tuple[Floats, Floats]:
        return weights * self.target_scale, biases * self.target_scale + self.target_centre

    def on_raw_terms(self, weights: Array, biases: Array) -> Floats:
        """A first layer's coefficients for the terms as they are, as (Layout.size, outputs)."""
        if self.mixing is not None:
            weights, biases = weights @ self.mixing[1:].T, biases + weights @ self.mixing[0]
        slopes = weights[:, : len(self.scales)] / self.scales
        return np.vstack([biases - slopes @ self.centres, slopes.T])
