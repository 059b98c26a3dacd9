"""The step-wise trainer: literal gradient descent, a bounded piece at a time."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import NoReturn

import numpy as np

from fitline.descent import checks
from fitline.descent.kernel.workspace import Workspace, shuffled_order
from fitline.descent.layers import Array
from fitline.descent.objectives import Objective, Penalty
from fitline.descent.optimizers import Optimizer
from fitline.descent.progress import DivergedError, History, Snapshot, Stepwise
from fitline.descent.rows import ENDLESS, Rows, Source, require_finite
from fitline.errors import FitlineError

# Slow divergence: the loss has risen for this many epochs in a row, to this many times the first.
RISING_EPOCHS, RISEN_TOO_FAR = 5, 1e4


@dataclass(frozen=True)
class Course:
    """How the rows are gone through."""

    epochs: int
    batch_size: int
    shuffler: np.random.Generator | None  # None keeps the rows in order
    record_batches: bool = False
    loss_unit: float = 1.0  # if the target was scaled, this puts a message's loss in its own units


class Scorer:
    """The mean loss of fixed rows, for whatever parameters it is shown."""

    def __init__(self, parameters: list[Array], objective: Objective, rows: Rows | Source) -> None:
        self._objective = objective
        self._workspace = Workspace(parameters, objective, ENDLESS)
        self._chunks = Chunks(rows, objective, parameters[0])

    def use_threshold(self, threshold: float) -> None:
        self._workspace.job["threshold"] = threshold

    def __call__(self, parameters: list[Array]) -> float:
        self._workspace.load(parameters)
        total = weight = 0.0
        for chunk, _ in self._chunks.epoch(None):
            total += self._workspace.total_loss(chunk)
            weight += len(chunk) if chunk.weights is None else float(chunk.weights.sum(dtype=float))
        return total / (weight * self._objective.terms_per_row)


class Chunks:
    """Rows in memory or from a source, checked for the kernel: the former only once."""

    def __init__(self, rows: Rows | Source, objective: Objective, first_weights: Array) -> None:
        self._check = partial(objective.checked, first_weights=first_weights)
        self.rows = self._check(rows) if isinstance(rows, Rows) else rows

    def epoch(self, shuffler: np.random.Generator | None) -> Iterator[tuple[Rows, bool]]:
        """Each chunk, and whether it is the last."""
        if isinstance(self.rows, Rows):
            yield self.rows, True
            return
        chunks = (self._check(chunk) for chunk in self.rows(shuffler) if len(chunk))
        current = next(chunks, None)
        if current is None:
            raise FitlineError(
                "The source gave no rows. It must start afresh each time it is called."
            )
        while current is not None:
            following = next(chunks, None)
            yield current, following is None
            current = following


class Trainer(Stepwise):
    """Trains `parameters` in place. They and the optimizer's rate may be changed between calls."""

    def __init__(
        self,
        parameters: list[Array],
        objective: Objective,
        optimizer: Optimizer,
        rows: Rows | Source,
        course: Course,
        validation: Rows | Source | None = None,
        penalty: Penalty | None = None,
    ) -> None:
        self.parameters, self.optimizer, self.course = parameters, optimizer, course
        self.history = History()
        self.finished = False
        self._chunks = Chunks(rows, objective, parameters[0])
        batch_size = course.batch_size
        if isinstance(self._chunks.rows, Rows):
            batch_size = min(batch_size, len(self._chunks.rows))
        self._validate = None if validation is None else Scorer(parameters, objective, validation)
        self._workspace = Workspace(parameters, objective, batch_size)
        if penalty is not None:
            self._workspace.penalize(penalty)
        self._initial = [array.copy() for array in parameters]
        self._epoch: Iterator[tuple[Rows, bool]] | None = None
        self._steps = self._rows_seen = 0
        self._loss, self._batch_losses = math.nan, np.empty(0)

    def advance(self, steps: int | None = None) -> Snapshot:
        if self.finished:
            raise FitlineError("This training has finished. Start another to go on.")
        most_steps = ENDLESS if steps is None else checks.whole("steps", steps)
        workspace, job = self._workspace, self._workspace.job
        if not workspace.rows_left:
            self._feed_next_chunk()
        workspace.load(self.parameters)
        rows_left = workspace.rows_left
        self._batch_losses = workspace.train(self.optimizer, most_steps)
        if job["diverged"] or not workspace.is_finite():
            self._fail(job["batch_loss"] / (job["filled"] * job["terms_per_row"] or math.nan))
        for array, trained in zip(self.parameters, workspace.parameters, strict=True):
            array[...] = trained
        self._steps += int(job["steps"])
        self._rows_seen += rows_left - workspace.rows_left
        if self.course.record_batches:
            self.history.batch_loss += self._batch_losses.tolist()
        self._loss = float(job["total_loss"]) / (self._rows_seen * int(job["terms_per_row"]))
        if job["ends_epoch"] and not workspace.rows_left:
            self._end_epoch(self._loss)
        return self.snapshot()

    def snapshot(self) -> Snapshot:
        """Training as it stands. Before the first step, the loss is NaN."""
        ends_epoch, checked = self._epoch is None and self._steps > 0, self.history.validation_loss
        return Snapshot(
            epoch=len(self.history.loss) + (not ends_epoch),
            ends_epoch=ends_epoch,
            steps=self._steps,
            rows=self._rows_seen,
            loss=self._loss,
            validation_loss=checked[-1] if ends_epoch and checked else None,
            rate=self.optimizer.lr,
            parameters=[array.copy() for array in self.parameters],
            batch_losses=self._batch_losses,
        )

    def use_threshold(self, threshold: float) -> None:
        """Change Huber's threshold."""
        self._workspace.job["threshold"] = threshold

    def _feed_next_chunk(self) -> None:
        job, shuffler = self._workspace.job, self.course.shuffler
        if self._epoch is None:
            self._epoch = self._chunks.epoch(shuffler)
            self._rows_seen = job["total_loss"] = 0
        self._chunk, is_last = next(self._epoch)
        if not job["baseline"]:  # a first batch may happen to have no loss at all
            job["baseline"] = 1 + float(np.abs(self._chunk.y).max()) ** 2
        order = None if shuffler is None else shuffled_order(len(self._chunk), shuffler)
        self._workspace.feed(self._chunk, order, is_last)

    def _end_epoch(self, loss: float) -> None:
        self._epoch = None
        losses = self.history.loss
        if losses and loss > RISEN_TOO_FAR * (losses[0] + self._workspace.job["baseline"]):
            recent = [*losses[-RISING_EPOCHS:], loss]
            if len(recent) > RISING_EPOCHS and all(a < b for a, b in pairwise(recent)):
                self._fail(loss)
        losses.append(loss)
        self.finished = len(losses) >= self.course.epochs
        if self._validate:
            self.history.validation_loss.append(self._validate(self.parameters))

    def _fail(self, loss: float) -> NoReturn:
        """Undo the whole run. NaN in X ends here too, which spares sound data a pass of its own."""
        self.finished = True
        self.optimizer.reset()
        for array, initial in zip(self.parameters, self._initial, strict=True):
            array[...] = initial
        require_finite("X", self._chunk.x)
        loss = float(loss) * self.course.loss_unit
        symptom = (
            f"the loss grew to {loss:.3g}" if math.isfinite(loss) else "the numbers overflowed"
        )
        raise DivergedError(
            f"Training diverged in epoch {len(self.history.loss) + 1}: {symptom}.",
            f"Lower the learning rate from {self.optimizer.lr:g}, or standardize X and y.",
        )
