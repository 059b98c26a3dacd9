"""The pass that every fit starts with: moments for each fold, the extent, and a seeded sample."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fitline.block import Block, Floats
from fitline.exact.least_squares import LeastSquares
from fitline.exact.moments import Basis, Extent, Moments, moments_of
from fitline.exact.short import ShortMoments, is_short
from fitline.exact.whitening import ALIASED
from fitline.linear import Linear
from fitline.passes.blocks import Passes
from fitline.passes.split import draw_rows

SAMPLE_ROWS = 20_000
# Up to this size the sample is the whole table, which also spares a copy.
WHOLE_ROWS = 3 * SAMPLE_ROWS
_MOST_SAMPLE_BLOCKS = 16


@dataclass
class Gathered:
    groups: list[Moments]
    extent: Extent
    sample: list[Block]

    def merge(self, later: "Gathered") -> "Gathered":
        self.groups = [a + b for a, b in zip(self.groups, later.groups, strict=True)]
        self.extent.include(later.extent.low, later.extent.high)
        self.sample += later.sample
        return self

    @property
    def magnitudes(self) -> Floats:
        """About the largest size of each number, then of the target."""
        ends = [self.extent.low, self.extent.high, self.groups[0].basis.centre]
        return np.asarray(np.abs(ends).max(axis=0))


def sample_share(rows: int) -> float:
    # A little over, since rows that are left out make the count vary.
    return 1.0 if rows <= WHOLE_ROWS else 1.025 * SAMPLE_ROWS / rows


def sample_of(block: Block, share: float, seed: int) -> Block:
    if share >= 1:
        return block
    first, stop = int(block.rows[0]), int(block.rows[-1]) + 1
    drawn = draw_rows(share, first, stop, seed)
    if stop - first == len(block):
        return block.take(drawn - first)
    places = np.searchsorted(block.rows, drawn)
    return block.take(places[block.rows[places] == drawn])


def gather(passes: Passes, basis: Basis, rows: int, *, precise: bool) -> Gathered:
    split = passes.recipe.split
    short = not precise and is_short(rows, basis)
    measure = ShortMoments.of if short else partial(moments_of, precise=precise)
    work = partial(_gather_block, measure, basis, split.groups, sample_share(rows), split.seed)
    gathered = passes.following(precise=precise).fold(work, Gathered.merge)
    if len(gathered.sample) > _MOST_SAMPLE_BLOCKS:
        gathered.sample = [Block.join(gathered.sample)]
    return gathered


def needs_precision(passes: Passes, fit: LeastSquares) -> bool:
    """Whether a fit of the training rows must be made again from precise moments.

    A redundant column is common, and one more plain pass proves it: the rows show what is left of
    its identity directly, where the moments only held the square of that among far larger sums.
    """
    identity = fit.doubtful_aliases()
    if identity is None or fit.lost_digits:
        return fit.lost_digits
    basis = Basis(passes.layout, np.append(fit.moments.basis.centre[:-1], 0))
    work = partial(_moments_of_output, identity, basis, passes.recipe.split.train)
    left = LeastSquares(passes.fold(work, Moments.__add__), skip=fit.aliased)
    return left.squared_error > ALIASED**2


def _moments_of_output(
    line: Linear, basis: Basis, groups: tuple[int, ...], block: Block
) -> Moments:
    block = block.within(groups)
    return moments_of(replace(block, target=line.outputs(block)[:, 0]), basis)


def _gather_block(
    measure: Callable[..., Moments],
    basis: Basis,
    groups: int,
    share: float,
    seed: int,
    block: Block,
) -> Gathered:
    extent = Extent.empty(basis)
    of = partial(measure, block, basis, extent=extent)
    if block.groups is None:
        moments = [of()]
    else:
        moments = [of(only=np.flatnonzero(block.groups == group)) for group in range(groups)]
    return Gathered(moments, extent, [sample_of(block, share, seed)])
