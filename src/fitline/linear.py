"""A linear function of a block's rows."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from fitline.block import Block, Floats, Layout


class Linear(Struct, frozen=True, tag="linear", tag_field="kind", eq=False):
    weights: Floats  # (Layout.size, outputs), in the data's own units
    unseen: Floats  # (categories, outputs): the effect of a level that training never saw
    levels: tuple[int, ...]

    def __post_init__(self) -> None:
        if self.weights.ndim != 2 or self.unseen.shape != (len(self.levels), self.weights.shape[1]):
            raise ValueError("the weights have the wrong shape")

    @staticmethod
    def of(layout: Layout, weights: Floats, frequencies: Floats) -> "Linear":
        """Give the levels that training never saw their category's frequency-weighted mean effect.

        `frequencies` holds each level's training weight at its position in the layout.
        """
        weights = np.array(weights).reshape(layout.size, -1)
        unseen = np.empty((len(layout.levels), weights.shape[1]))
        for category, span in enumerate(layout.level_spans):
            seen = frequencies[span]
            unseen[category] = seen @ weights[span] / seen.sum()
            weights[span][seen == 0] = unseen[category]
        return Linear(weights, unseen, layout.levels)

    def column(self, output: int) -> "Linear":
        return Linear(self.weights[:, [output]], self.unseen[:, [output]], self.levels)

    @staticmethod
    def beside(models: Sequence["Linear"]) -> "Linear":
        """One model with the outputs of all of these, so that rows are read once for them all."""
        weights, unseen = zip(*((model.weights, model.unseen) for model in models), strict=True)
        return Linear(np.hstack(weights), np.hstack(unseen), models[0].levels)

    def outputs(self, block: Block) -> Floats:
        """One row of outputs for each of the block's rows."""
        start = 1 + block.numbers.shape[1]
        total = block.numbers @ self.weights[1 : len(self.weights) - sum(self.levels)]
        total += self.weights[0]
        for category, count in enumerate(self.levels):
            codes = block.codes[:, category]
            effects = self.weights[start : start + count].take(codes, axis=0)
            effects[codes < 0] = self.unseen[category]
            total += effects
            start += count
        return total
