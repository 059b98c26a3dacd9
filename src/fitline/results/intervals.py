"""Prediction intervals: the classical kind, and the kind calibrated on held-out residuals."""

import numpy as np
from msgspec import Struct

from fitline.block import Block, Floats
from fitline.linear import Linear

# Widths are kept at these levels only, so that the model file holds no row's residual.
LEVELS: Floats = np.array(
    [0, 0.25, 0.5, 0.6, 0.7, 0.75, 0.8, 0.85, 0.9, 0.925, 0.95, 0.975, 0.98, 0.99, 0.995, 0.999]
)
_MOST_BINS = 5
_BIN_ROWS = 100


class Classical(Struct, frozen=True, eq=False):
    """Right if the errors are normal and of one variance."""

    whitener: Linear  # the squared length of its outputs is a row's leverage
    residual_sd: float
    df: int
    mean_weight: float = 1.0  # harmonic, so that a new row has the average variance

    def leverage(self, block: Block) -> Floats:
        whitened = self.whitener.outputs(block)
        return np.asarray(np.einsum("ij,ij->i", whitened, whitened))

    def margins(self, block: Block, level: float, *, of_mean: bool) -> Floats:
        from scipy.special import stdtrit

        variance = self.leverage(block)
        if not of_mean:
            variance += 1 / self.mean_weight
        return np.asarray(stdtrit(self.df, (1 + level) / 2) * self.residual_sd * np.sqrt(variance))


class Conformal(Struct, frozen=True, eq=False):
    """Quantiles of the absolute residual, in bins of the prediction."""

    edges: Floats
    widths: Floats  # (bins, LEVELS); NaN where a bin had too few rows for the level

    @staticmethod
    def calibrate(predicted: Floats, residuals: Floats) -> "Conformal":
        order = np.argsort(predicted)
        predicted, sizes = predicted[order], np.abs(residuals)[order]
        rows = len(predicted)
        bins = max(1, min(_MOST_BINS, rows // _BIN_ROWS))
        starts = [0]
        for share in range(1, bins):  # equal predictions must share a bin
            start = int(np.searchsorted(predicted, predicted[share * rows // bins]))
            if min(start - starts[-1], rows - start) >= _BIN_ROWS:
                starts.append(start)
        cuts = np.array(starts[1:], dtype=int)
        widths = [_quantiles(part) for part in np.split(sizes, cuts)]
        return Conformal((predicted[cuts - 1] + predicted[cuts]) / 2, np.array(widths))

    def margins(self, predicted: Floats, level: float) -> Floats:
        by_bin = np.array([np.interp(level, LEVELS, row, right=np.nan) for row in self.widths])
        return by_bin[np.searchsorted(self.edges, predicted, side="right")]


def _quantiles(sizes: Floats) -> Floats:
    """The ranks that give a new row at least each level's chance of being covered."""
    ranks = np.ceil((len(sizes) + 1) * LEVELS - 1e-9).astype(int)
    ordered = np.concatenate([[0], np.sort(sizes), [np.nan]])
    return np.array([float(f"{width:.6g}") for width in ordered[ranks]])
