"""What a lesson's script hands back."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Log:
    """Where a script reports its losses as it trains."""

    epoch: Callable[[float], bool]  # True asks the script to stop
    step: Callable[[float], None]  # a batch's loss, once its step is taken


@dataclass(frozen=True)
class Finding:
    """A result beside the expected one."""

    label: str
    value: float
    expected: float
    tolerance: float

    @property
    def agrees(self) -> bool:
        return bool(abs(self.value - self.expected) <= self.tolerance)
