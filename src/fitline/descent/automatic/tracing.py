"""A record of a run of any length, in bounded memory."""

import numpy as np

from fitline.block import Floats
from fitline.descent.layers import Array
from fitline.descent.progress import Snapshot
from fitline.descent.rows import ENDLESS

MOST_RUNS = 2000
MOST_WEIGHTS = 200
# Descent covers most of its way at the start, so the gaps between kept lines grow by this share.
GAP = 0.15


class Tracer:
    """Keeps the mean losses of runs of batches and, for one small unit, some of its positions."""

    def __init__(self, opening: Snapshot) -> None:
        weights, _, *later_layers = opening.parameters
        keeps_path = not later_layers and len(weights) == 1 and weights.size <= MOST_WEIGHTS
        self.path: list[list[Array]] = [opening.parameters] if keeps_path else []
        self._next_stop = 1 if keeps_path else ENDLESS
        self._sums = np.zeros(MOST_RUNS)
        self._steps, self._run_length = 0, 1

    @property
    def steps_to_next_stop(self) -> int:
        return self._next_stop - self._steps

    def add(self, shot: Snapshot) -> None:
        while shot.steps > MOST_RUNS * self._run_length:
            self._sums = np.pad(self._sums[::2] + self._sums[1::2], (0, MOST_RUNS // 2))
            self._run_length *= 2
        runs = np.arange(self._steps, shot.steps) // self._run_length
        self._sums += np.bincount(runs, shot.batch_losses, MOST_RUNS)
        self._steps = shot.steps
        if shot.steps == self._next_stop:
            self.path.append(shot.parameters)
            self._next_stop += 1 + int(GAP * shot.steps)

    def runs(self) -> tuple[Floats, Floats]:
        """Each run's last step, and its mean loss."""
        starts = np.arange(0, self._steps, self._run_length, dtype=float)
        ends = np.minimum(starts + self._run_length, self._steps)
        return ends, self._sums[: len(ends)] / (ends - starts)
