"""Nothing is dropped, changed or guessed silently: each such step leaves a note."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Note:
    """What happened, with its count and the option that overrides it."""

    kind: str
    column: str | None
    message: str
