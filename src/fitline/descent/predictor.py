"""A trained network as a function of a block's rows, in the data's own units."""

import numpy as np
from msgspec import Struct

from fitline.block import Block, Floats
from fitline.descent.layers import ACTIVATIONS, activated, forward
from fitline.linear import Linear

_VALUES_AT_ONCE = 1 << 19


class Network(Struct, frozen=True, tag="network", tag_field="kind", eq=False):
    first: Linear  # so categories need no indicator columns, and unseen levels act as on a line
    rest: tuple[Floats, ...]  # W2, b2, W3, b3, ...
    activation: str  # of every layer but the last

    def __post_init__(self) -> None:
        widths = [self.first.weights.shape[1], *(biases.size for biases in self.rest[1::2])]
        pairs = zip(widths[1:], widths, strict=False)
        shapes = [shape for rows, columns in pairs for shape in [(rows, columns), (rows,)]]
        if not shapes or shapes != [array.shape for array in self.rest]:
            raise ValueError("the layers have the wrong shapes")
        arrays = (self.first.weights, self.first.unseen, *self.rest)
        if self.activation not in ACTIVATIONS or not all(np.isfinite(a).all() for a in arrays):
            raise ValueError("the layers hold a blank or an unknown activation")

    @property
    def levels(self) -> tuple[int, ...]:
        return self.first.levels

    def outputs(self, block: Block) -> Floats:
        """One row of outputs for each of the block's rows."""
        activations = [*[self.activation] * (len(self.rest) // 2 - 1), "none"]
        result = np.empty((len(block), len(self.rest[-1])))
        step = max(_VALUES_AT_ONCE // self.first.weights.shape[1], 1)
        for start in range(0, len(block), step):
            rows = slice(start, start + step)
            values = activated(self.activation, self.first.outputs(block.take(rows)))
            result[rows] = forward(self.rest, activations, values)
        return result
