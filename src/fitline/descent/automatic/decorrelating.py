"""Terms that nearly repeat each other, like x and x², are traded for their principal components.

Descent needs about as many steps as the largest variance of its inputs is times the smallest.
Mixing the inputs of a line changes nothing that it can express.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from fitline.block import Block, Floats
from fitline.descent.automatic.scaling import Scaling
from fitline.descent.rows import Rows

WORST_CONDITION = 1000
MOST_INPUTS = 600
# A direction with less than this share of the largest variance holds only rounding.
NOTHING = 1e-13
ROWS_AT_ONCE = 4096


def decorrelated(scaling: Scaling, blocks: Iterable[Block], ridge: float) -> Scaling:
    """The same scaling if descent can cope with it. The blocks are read only if it cannot."""
    if not 1 < scaling.inputs <= MOST_INPUTS:
        return scaling
    # Components of the terms in these units leave a ridge penalty a plain sum of squares.
    units = scaling.penalty_scales if ridge else np.ones(scaling.inputs)
    covariance = _moments(scaling, [scaling.census.sample])[1]
    variances = np.linalg.eigvalsh(covariance)
    variances = variances[variances > NOTHING * variances[-1]] + ridge
    if len(variances) < 2 or variances[-1] < WORST_CONDITION * variances[0]:
        return scaling

    mean, covariance = _moments(scaling, blocks)
    stretch = np.divide(1, units, out=np.isfinite(scaling.scales) * 1.0, where=units > 0)
    variances, components = np.linalg.eigh(covariance * np.outer(stretch, stretch))
    kept = variances > NOTHING * variances[-1]
    lengths = np.sqrt(variances[kept] + ridge)
    mixing = stretch[:, None] * components[:, kept] / lengths
    return replace(scaling, mixing=np.vstack([-mean @ mixing, mixing]), mixed_units=1 / lengths)


def _moments(scaling: Scaling, blocks: Iterable[Block]) -> tuple[Floats, Floats]:
    """The inputs' mean and covariance or, with no intercept, zeros and their mean products."""
    weight, sums, products = 0.0, np.zeros(scaling.inputs), np.zeros((scaling.inputs,) * 2)
    for rows in _in_slices(scaling, blocks):
        weights = np.ones(len(rows)) if rows.weights is None else rows.weights
        weighted = rows.x if rows.weights is None else rows.x * weights[:, None]
        weight += weights.sum()
        sums += weights @ rows.x
        products += rows.x.T @ weighted
    mean = sums / weight * scaling.layout.intercept
    return mean, products / weight - np.outer(mean, mean)


def _in_slices(scaling: Scaling, blocks: Iterable[Block]) -> Iterable[Rows]:
    for block in blocks:
        for start in range(0, len(block), ROWS_AT_ONCE):
            yield scaling.rows(block.take(slice(start, start + ROWS_AT_ONCE)))
