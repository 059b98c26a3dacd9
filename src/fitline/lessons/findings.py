"""What a lesson's script hands back."""

from collections.abc import Callable
from dataclasses import dataclass

# A script calls this after each epoch with the loss to log. True asks it to stop.
Log = Callable[[float], bool]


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
