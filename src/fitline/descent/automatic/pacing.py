"""When to lower the rate, when to stop, and which epoch to keep: decided from losses alone."""

import math
from dataclasses import dataclass, field

# A line has settled when its objective moves by less than this share of itself.
SETTLED = 1e-5
# ... or by less than this share of where it began, which ends a perfect fit.
PERFECT = 1e-15
ANNEALED_SHARE = 0.3


@dataclass
class Pacer:
    """Told each epoch's loss: on the training rows for a line, on other rows for a network."""

    patience: int  # the least epochs without gain before the rate is lowered
    start: float = math.inf  # the loss before any step
    # One wild row can make up nearly all of a robust loss, so gains are measured against this.
    typical: float = math.inf
    best: float = math.inf
    best_epoch: int = 0
    epoch: int = 0
    factor: float = 1.0  # the share of the first rate to use now
    done: bool = False
    _mark: float = math.inf  # the loss at the last gain that counted
    _losses: list[float] = field(default_factory=list)
    _since_gain: int = 0
    _cuts_since_gain: int = 0
    _first_size: float = math.inf

    def begin(self, loss: float) -> None:
        self.start, self._first_size = loss, min(loss, self.typical)

    def observe(self, loss: float) -> bool:
        """Return whether this epoch is the best so far."""
        self.epoch += 1
        self._losses.append(loss)
        self.done = False
        if is_best := loss < self.best:
            self.best, self.best_epoch = loss, self.epoch
        if loss < self._mark - self._margin(loss):
            self._mark, self._since_gain, self._cuts_since_gain = loss, 0, 0
        else:
            self._since_gain += 1
            if self._since_gain >= self._patience_now():
                self._on_plateau()
                self._since_gain = 0
        self.done |= self.best <= PERFECT * self._first_size
        return is_best

    def rebase(self, best: float) -> None:
        """The loss has changed its meaning, and this is the best epoch's new one."""
        self.best = self._mark = best
        self._since_gain, self.done = 0, False

    def _margin(self, loss: float) -> float:
        raise NotImplementedError

    def _patience_now(self) -> int:
        return self.patience

    def _on_plateau(self) -> None:
        raise NotImplementedError


class LinePacer(Pacer):
    """A plateau is noise, which a lower rate removes, or else the bottom."""

    def _margin(self, loss: float) -> float:
        return SETTLED * min(loss, self.typical) + PERFECT * self._first_size

    def _patience_now(self) -> int:
        # A long run is creeping along a narrow valley, where gains take longer to show.
        return max(self.patience, self.epoch // 25)

    def _on_plateau(self) -> None:
        recent = self._losses[-max(self._since_gain // 2, 3) :]
        is_still = len(recent) > 2 and max(recent) - min(recent) <= self._margin(self.best)
        self.done = is_still or self.factor < 1e-12
        if not self.done:
            self.factor *= 0.3
            self._mark = recent[-1]  # an earlier stroke of luck must not hide the gains to come


class NetworkPacer(Pacer):
    """Stops when lowering the rate has failed three times in a row to bring a gain."""

    def _margin(self, loss: float) -> float:
        return 1e-3 * min(loss, self.typical) + 1e-6 * self._first_size

    def _on_plateau(self) -> None:
        self._cuts_since_gain += 1
        self.done = self._cuts_since_gain > 3
        if not self.done:
            self.factor *= 0.5


def annealing(epochs_done: int, epochs: int) -> float:
    """Brings the rate down over the last epochs, so that a run cut short does not end on noise."""
    return min(1.0, (epochs - epochs_done) / (ANNEALED_SHARE * epochs)) ** 2
