"""What the user asked of descent, and the choices made where they asked nothing."""

import math
from dataclasses import dataclass

import numpy as np

from fitline.descent.automatic.scaling import Scaling
from fitline.descent.objectives import Penalty
from fitline.descent.optimizers import OPTIMIZERS, Adam, Optimizer
from fitline.descent.rows import Rows

# The largest second derivative of each loss by the prediction. MAE's is that of its average.
_CURVATURES = {"mse": 2.0, "mae": 2.0, "huber": 1.0, "cross-entropy": 0.5}
_LINE_RATES = {"adam": 0.05, "rmsprop": 0.02}
_NETWORK_RATES = {"adam": 0.01, "rmsprop": 0.003}
# Past this many rows, one epoch is more than a line needs, so gentler steps serve it better.
AMPLE_ROWS = 100_000
# The most epochs that are run unasked, and the work (parameters times rows) that may lower that.
MOST_EPOCHS, FEWEST_EPOCHS, WORK = 3000, 30, 1e11


@dataclass(frozen=True)
class Settings:
    """None leaves the choice to fitline."""

    loss: str = "mse"
    outputs: int = 1
    optimizer: str = "adam"
    rate: float | None = None
    momentum: float | None = None
    epochs: int | None = None
    batch_size: int | None = None
    hidden: tuple[int, ...] = ()
    activation: str = "relu"
    scale: bool = True
    alpha: float = 0.0
    l1_ratio: float = 0.0
    seed: int = 0

    def batch_size_for(self, rows: int) -> int:
        """About a hundred steps an epoch, within the sizes that are efficient."""
        chosen = self.batch_size or min(max(2 ** round(math.log2(rows / 100)), 32), 256)
        return min(chosen, rows)

    def epochs_for(self, rows: int, parameters: int) -> int:
        affordable = int(WORK / (rows * (parameters + 200)))
        return self.epochs or min(max(affordable, FEWEST_EPOCHS), MOST_EPOCHS)

    def patience_for(self, steps_per_epoch: int) -> int:
        steps, fewest, most = (1000, 2, 50) if self.hidden else (500, 1, 15)
        most = max(most, 60 // steps_per_epoch)  # momentum takes dozens of steps to swing back
        return min(max(math.ceil(steps / steps_per_epoch), fewest), most)

    def new_optimizer(self, rate: float) -> Optimizer:
        optimizer = OPTIMIZERS[self.optimizer](lr=rate)
        if self.momentum is not None and not isinstance(optimizer, Adam):
            optimizer.momentum = self.momentum
        return optimizer

    def penalty_for(self, scaling: Scaling) -> Penalty:
        """The shared convention halves squared error, and a line's is in the target's own units."""
        strength = self.alpha * (2 if self.loss == "mse" else 1)
        l1, l2 = strength * self.l1_ratio, strength * (1 - self.l1_ratio)
        if not self.hidden:
            # Scaling the target shrinks weights and MAE by this much, and squared losses twice.
            unit = scaling.target_scale
            l1, l2 = (l1, l2 * unit) if self.loss == "mae" else (l1 / unit, l2)
        return Penalty(l1, l2, scaling.penalty_scales, not scaling.layout.intercept)

    def first_rate(self, rows: int, sample: Rows, batch_size: int, penalty: Penalty) -> float:
        if self.rate is not None:
            return self.rate
        if self.optimizer == "sgd":
            rate = self.stable_rate(sample, batch_size, penalty)
            rate = min(2 * rate, 0.1) if self.hidden else rate
        elif self.hidden:
            # Wide layers add up many small steps.
            rate = _NETWORK_RATES[self.optimizer] * min(1, 64 / max(self.hidden))
        else:
            rate = _LINE_RATES[self.optimizer] * min(1, (10 / sample.x.shape[1]) ** 0.5)
        if not self.hidden:
            rate *= min(1, AMPLE_ROWS / rows)
        return rate if self.optimizer == "adam" else rate * (1 - (self.momentum or 0)) ** 0.5

    def stable_rate(self, sample: Rows, batch_size: int, penalty: Penalty) -> float:
        """A quarter of the rate at which plain descent on a line would start to diverge."""
        x = np.column_stack([np.ones(len(sample)), sample.x])
        if sample.weights is not None:
            x *= np.sqrt(sample.weights)[:, None]
        direction = np.random.default_rng(0).standard_normal(x.shape[1])
        for _ in range(12):  # power iteration, for the steepest curvature
            direction /= np.abs(direction).max()
            image = x.T @ (x @ direction) / len(x)
            steepest, direction = np.linalg.norm(image / np.linalg.norm(direction)), image
        # One long row bends its own batch's loss far more than the whole table's.
        longest = np.einsum("ij,ij->i", x, x).max() / (2 * batch_size)
        ridge = penalty.l2 * np.max(np.square(penalty.input_scales))
        return float(0.5 / (_CURVATURES[self.loss] * (steepest + longest) + ridge))
