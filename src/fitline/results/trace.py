"""The course of a descent, thinned for its charts. It is never saved."""

from dataclasses import dataclass

from fitline.block import Floats
from fitline.linear import Linear


@dataclass(frozen=True)
class Trace:
    steps: Floats  # the last step of each run of batches
    batch_losses: Floats  # each run's mean loss, in the units of the epochs' losses
    lines: list[Linear]  # from the start to the fit; none for networks, softmax or many terms
