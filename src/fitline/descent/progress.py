"""What training reports: its history, its snapshots, and how it fails."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from fitline.descent.layers import Array
from fitline.errors import FitlineError


@dataclass
class History:
    """An epoch's loss is the mean loss of its rows, each before its step, without the penalty."""

    loss: list[float] = field(default_factory=list)
    validation_loss: list[float] = field(default_factory=list)  # after each epoch, if asked for
    batch_loss: list[float] = field(default_factory=list)  # before each step, if asked for


@dataclass(frozen=True)
class Snapshot:
    """Training at one moment. It holds copies, so another thread may read it at leisure."""

    epoch: int  # from 1: the one under way, or just ended
    ends_epoch: bool
    steps: int  # since the start
    rows: int  # seen in this epoch
    loss: float  # the mean over those rows
    validation_loss: float | None  # only when an epoch ends
    rate: float
    parameters: list[Array] = field(repr=False)
    batch_losses: Array = field(repr=False)  # of the steps since the last snapshot

    def __str__(self) -> str:
        checked = self.validation_loss
        ending = "" if checked is None else f", validation loss {checked:.6g}"
        return f"epoch {self.epoch}: loss {self.loss:.6g}{ending}"


# Returning True stops the run.
OnEpoch = Callable[[Snapshot], object]


def asks_to_stop(answer: object) -> bool:
    """Only True does: a callback that ends in `file.write(...)` returns a number."""
    return isinstance(answer, bool | np.bool_) and bool(answer)


class Stepwise:
    """Training that moves only when asked. Iterate to play, stop asking to pause."""

    finished: bool

    def advance(self, steps: int | None = None) -> Snapshot:
        """Train for at most `steps` batches, about 20 ms, and the rest of the epoch."""
        raise NotImplementedError

    def __iter__(self) -> Iterator[Snapshot]:
        while not self.finished:
            yield self.advance()


class DivergedError(FitlineError):
    """The loss ran away. `symptom` says how, for callers that have a remedy of their own."""

    def __init__(self, symptom: str, remedy: str = "") -> None:
        super().__init__(f"{symptom} {remedy}".strip())
        self.symptom = symptom
