"""What is remembered of a run's training: enough to draw it, however long it goes on.

One thread adds to a record while others read it.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

from fitline.block import Floats
from fitline.results.result import Predictor

_ids = count()


def _next_after(step: int, growth: float) -> int:
    """Points thin out as they go, so that a billion steps leave under a thousand."""
    return step + max(1, int(step * growth))


class Moment(NamedTuple):
    """Training between two batches."""

    steps: int
    epoch: int  # under way, or just ended
    ends_epoch: bool
    loss: float | None
    predictor: Callable[[], Predictor]  # worked out only for the moments that are drawn


class Point(NamedTuple):
    step: int
    loss: float
    validation: float | None = None


@dataclass
class Curve:
    latest: Point | None = None
    next_step: int = 1
    _points: list[Point] = field(default_factory=list)

    def add(self, point: Point) -> None:
        self.latest = point
        if point.step >= self.next_step:
            self._points.append(point)
            self.next_step = _next_after(point.step, 1 / 40)

    def points(self) -> list[Point]:
        points, latest = self._points[:], self.latest
        return [*points, latest] if points and latest and latest.step > points[-1].step else points


@dataclass
class Record:
    has_path: bool
    id: int = field(default_factory=lambda: next(_ids))
    epochs: Curve = field(default_factory=Curve)
    batches: Curve = field(default_factory=Curve)  # each the mean since the point before
    path: list[Predictor] = field(default_factory=list)
    _next_line: int = 0
    _unplotted: float = 0.0  # the summed loss of the batches since the last point

    def add(self, moment: Moment, batch_losses: Floats) -> None:
        """`batch_losses` are those since the last moment."""
        curve, start = self.batches, moment.steps - len(batch_losses)
        while curve.next_step <= moment.steps:
            taken = curve.next_step - start
            size = curve.next_step - (curve.latest.step if curve.latest else 0)
            mean = (self._unplotted + float(batch_losses[:taken].sum())) / size
            start, batch_losses, self._unplotted = curve.next_step, batch_losses[taken:], 0.0
            curve.add(Point(start, mean))
        self._unplotted += float(batch_losses.sum())
        if self.has_path and moment.steps >= self._next_line:
            self.path.append(moment.predictor())
            self._next_line = _next_after(moment.steps, 1 / 12)
