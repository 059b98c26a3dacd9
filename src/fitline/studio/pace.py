"""Play, pause, step and speed: the gate that a training thread passes between pieces of work."""

import math
import threading
import time
from collections.abc import Callable

# Each speed's name, and its batches a second after so many batches.
SPEEDS: dict[str, tuple[str, Callable[[int], float]]] = {
    # Most of the movement is in the first steps. This shows them, and ends any run in seconds.
    "ease": ("Slow start", lambda steps: 4 + 0.6 * steps),
    "2": ("2 batches/s", lambda _: 2),
    "10": ("10 batches/s", lambda _: 10),
    "60": ("60 batches/s", lambda _: 60),
    "500": ("500 batches/s", lambda _: 500),
    "full": ("Full speed", lambda _: math.inf),
}
_PIECES_A_SECOND = 60
_LONGEST_GAP = 0.5  # seconds between batches at the lowest speed
_MOST_ARREARS = 0.05  # seconds that a slowed run may catch up on


class Abandoned(Exception):
    """Raised in a run that nobody wants any more."""


class Pace:
    def __init__(self, speed: str, paused: bool = False) -> None:
        self.speed, self.paused = speed, paused
        self.is_held = False  # the training thread has come to rest at the gate
        self.stopping = self.abandoned = False
        self._changed = threading.Condition()
        self._single_steps = 0
        self._until_epoch_ends = False
        self._steps, self._due = 0, 0.0

    def press(self, button: str) -> None:
        with self._changed:
            self.paused = button != "play"
            self._single_steps = self._single_steps + 1 if button == "step" else 0
            self._until_epoch_ends = button == "epoch"
            self.stopping |= button == "stop"
            self._changed.notify()

    def set_speed(self, speed: str) -> None:
        with self._changed:
            self.speed, self._due = speed, 0.0
            self._changed.notify()

    def abandon(self) -> None:
        with self._changed:
            self.abandoned = True
            self._changed.notify()

    def check(self) -> None:
        if self.abandoned:
            raise Abandoned

    def wait(self, steps: int, ends_epoch: bool) -> float:
        """Block until training may go on from `steps` batches, and return how many it may take."""
        self._until_epoch_ends &= not ends_epoch
        taken, self._steps = max(steps - self._steps, 0), steps
        if self.speed == "full" and not (self.paused or self.abandoned):
            return math.inf
        with self._changed:
            # Batches taken by hand, or at a higher speed, are no debt to be waited off.
            gap = 0 if self.paused else min(taken / self._rate(), _LONGEST_GAP)
            self._due = max(self._due, time.monotonic() - _MOST_ARREARS) + gap
            while not (self.stopping or self.abandoned) and not (allowed := self._allowance()):
                self.is_held = self.paused
                self._changed.wait(None if self.paused else self._due - time.monotonic())
                self.is_held = False
            self.check()
            return 1 if self.stopping else allowed

    def _rate(self) -> float:
        return SPEEDS[self.speed][1](self._steps)

    def _allowance(self) -> float:
        if self._until_epoch_ends:
            return math.inf
        if self._single_steps:
            self._single_steps -= 1
            return 1
        if self.paused or time.monotonic() < self._due:
            return 0
        return max(1, self._rate() / _PIECES_A_SECOND)
