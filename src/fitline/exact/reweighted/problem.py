"""What one reweighted fit minimizes: the mean loss of some groups of rows, plus a penalty."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fitline.block import Floats, Mask
from fitline.exact.moments import Moments
from fitline.exact.reweighted.frame import Frame
from fitline.linear import Linear


@dataclass(frozen=True)
class Problem:
    frame: Frame
    train: tuple[int, ...]
    moments: Moments  # of the training rows
    free: Mask  # the positions that get a coefficient
    scales: Floats  # (positions, 1): what standardizes each coefficient
    alpha: float = 0.0
    l1_ratio: float = 0.0
    is_on_path: bool = False  # whether other strengths will follow
    held: int | None = None  # a group whose loss is measured on the way
    tilt: Floats | float = 0.0  # added to the gradient of the mean loss
    sample_weight: float | None = None  # if passes see only a sample of the rows

    @staticmethod
    def of(
        frame: Frame, train: tuple[int, ...], moments: Moments, free: Mask | None = None
    ) -> "Problem":
        """By default every term that varies is free, with all its levels, as penalties want."""
        layout, spreads = frame.layout, moments.spreads
        if free is None:
            free = moments.frequencies > 0
            free[moments.basis.dense] = spreads > 0
            free[0] = layout.intercept
        scales = np.ones((layout.size, 1))
        if frame.mixing is None:
            scales[layout.number_span, 0] = np.where(spreads > 0, spreads, 1)[layout.number_span]
        return Problem(frame, train, moments, free, scales)

    @property
    def weight(self) -> float:
        return self.sample_weight or self.moments.weight

    @cached_property
    def _penalized(self) -> Floats:
        return self.scales * (np.arange(len(self.scales)) > 0)[:, None]

    @cached_property
    def ridge(self) -> Floats:
        """The curvature that the penalty adds at each position."""
        return self.alpha * (1 - self.l1_ratio) * self._penalized**2

    def penalty_change(self, point: Floats, step: Floats) -> float:
        """Worked out term by term, so that a tiny step's change is not lost to rounding."""
        if not self.alpha:
            return 0.0
        change = np.vdot(self.ridge * step, point + step / 2)
        if self.l1_ratio:
            moved = point + step
            sizes = np.where(point * moved > 0, np.sign(point) * step, abs(moved) - abs(point))
            change += self.alpha * self.l1_ratio * np.vdot(self._penalized, sizes)
        return float(change)

    def rounding(self, point: Floats) -> float:
        """About the error with which float64 gives this point's outputs."""
        return float(1e-15 * (self._sizes @ np.abs(point)).max())

    @cached_property
    def _sizes(self) -> Floats:
        span, sizes = self.frame.layout.number_span, self.moments.frequencies / self.moments.weight
        sizes[span] = self.scales[span, 0] + np.abs(self.frame.basis.centre[:-1])
        return sizes

    def linear(self, point: Floats) -> Linear:
        return self.moments.linear(self.frame.weights(point))
