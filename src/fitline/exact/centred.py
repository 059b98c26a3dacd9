"""Linear functions of centred rows, so that a far-off column, such as a time, costs no digits."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from fitline.block import Block, Floats
from fitline.exact.moments import Moments
from fitline.linear import Linear

_TILE_CELLS = 60_000  # a tile and its outputs stay in the second-level cache


@dataclass(frozen=True)
class Centred:
    linear: Linear  # of the blocks that `tiles` yields
    centre: Floats

    @staticmethod
    def of(moments: Moments, weights: Floats) -> "Centred":
        """The same function as these columns of weights on the layout's own terms."""
        centre, moved = moments.basis.centre[:-1], weights.copy()
        moved[0] += centre @ weights[moments.basis.layout.number_span]
        return Centred(moments.linear(moved), centre)

    def tiles(self, block: Block, fewest_rows: int = 0) -> Iterator[Block]:
        width = max(len(self.centre), self.linear.weights.shape[1], 1)
        height = max(_TILE_CELLS // width, 4 * width, fewest_rows)
        for start in range(0, len(block), height):
            tile = block.take(slice(start, start + height))
            yield replace(tile, numbers=tile.numbers - self.centre)

    def combine(self, shares: Floats) -> Floats:
        """The weights, on the layout's own terms, of this combination of the outputs."""
        weights = self.linear.weights @ shares
        weights[0] -= self.centre @ weights[1 : 1 + len(self.centre)]
        return weights
