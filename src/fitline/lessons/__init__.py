"""Four classic exercises. Each is a short script; running one yields data for a face to format."""

import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType

from fitline.descent.layers import Array
from fitline.descent.network import Sequential
from fitline.descent.progress import asks_to_stop
from fitline.errors import FitlineError, quoted, suggestion
from fitline.lessons import first_line, from_scratch, house_prices, one_at_a_time
from fitline.lessons.findings import Finding, Log


@dataclass(frozen=True)
class Point:
    """The line after an epoch, with the loss that the lesson logs. Epoch 0 is the start."""

    epoch: int
    loss: float | None
    w: tuple[float, ...]
    b: float

    @staticmethod
    def of(net: Sequential, epoch: int, loss: float | None) -> "Point":
        w, b = net.parameters
        return Point(epoch, loss, tuple(w[0].tolist()), b.item())


OnPoint = Callable[[Point], object]


@dataclass(frozen=True)
class Outcome:
    lesson: "Lesson"
    path: list[Point]  # the start, then every epoch
    findings: list[Finding]  # none if the run was stopped early

    @property
    def losses(self) -> list[float]:
        return [point.loss for point in self.path if point.loss is not None]

    @property
    def log(self) -> list[Point]:
        """The epochs worth printing."""
        every = self.lesson.log_every
        return [point for point in self.path[1:] if point.epoch == 1 or point.epoch % every == 0]


@dataclass(frozen=True)
class Lesson:
    name: str
    script: ModuleType
    training: str
    log_every: int
    features: tuple[str, ...] = ("x",)
    target: str = "y"
    halves_loss: bool = False

    @property
    def loss_name(self) -> str:
        return "half MSE" if self.halves_loss else "MSE"

    @property
    def title(self) -> str:
        return str(self.script.__doc__)

    @property
    def source(self) -> str:
        return inspect.getsource(self.script)

    @property
    def epochs(self) -> int:
        return int(self.script.EPOCHS)

    @property
    def rows(self) -> tuple[Array, Array]:
        """X as (rows, features), and y as (rows,)."""
        return self.script.X.copy(), self.script.y.copy()

    @property
    def steps_per_epoch(self) -> int:
        return math.ceil(len(self.script.y) / int(self.script.BATCH_SIZE))

    @property
    def start(self) -> Point:
        return Point.of(self.script.network(), 0, None)

    def run(self, on_epoch: OnPoint | None = None, on_step: OnPoint | None = None) -> Outcome:
        """Either callback may block, to pause the run, or raise. `on_epoch` stops it with True.

        `on_step` is shown the line after each batch, with its loss and the epoch under way.
        """
        net = self.script.network()
        outcome = Outcome(self, [self.start], [])

        def epoch(loss: float) -> bool:
            outcome.path.append(Point.of(net, len(outcome.path), loss))
            return on_epoch is not None and asks_to_stop(on_epoch(outcome.path[-1]))

        def step(loss: float) -> None:
            if on_step:
                on_step(Point.of(net, len(outcome.path), loss))

        self.script.train(net, Log(epoch, step))
        if len(outcome.losses) == self.epochs:
            outcome.findings.extend(self.script.findings(net, outcome.losses))
        return outcome


LESSONS = {
    lesson.name: lesson
    for lesson in [
        Lesson("first-line", first_line, "SGD at 0.1, batches of 4", log_every=20),
        Lesson("one-at-a-time", one_at_a_time, "SGD at 0.01/16, rows in order", log_every=50),
        Lesson(
            "from-scratch",
            from_scratch,
            "SGD at 0.015, shuffled batches of 10",
            log_every=1,
            features=("x1", "x2"),
            halves_loss=True,
        ),
        Lesson(
            "house-prices",
            house_prices,
            "SGD at 0.003, all rows at once",
            log_every=1,
            features=("area",),
            target="price",
        ),
    ]
}


def find(name: str) -> Lesson:
    if name not in LESSONS:
        raise FitlineError(f"There is no lesson {quoted(name)}. {suggestion(name, LESSONS)}")
    return LESSONS[name]
