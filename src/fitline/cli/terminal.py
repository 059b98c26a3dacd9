"""Writing to a terminal: safe text, JSON, and the progress bar."""

import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rich.console import Console

# Control characters and the marks that reorder text: in a name, they could drive the terminal.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_QUIET_SECONDS = 0.5
_PIPE_WIDTH = 100


def plain(text: str) -> str:
    return _CONTROLS.sub(lambda match: repr(match[0])[1:-1], text)


def console(stderr: bool = False) -> "Console":
    """A console that takes no markup, so that `[red]` in a name stays as typed."""
    from rich.console import Console

    stream = sys.stderr if stderr else sys.stdout
    if hasattr(stream, "reconfigure"):
        stream.reconfigure(errors="replace")
    width = None if stream.isatty() else _PIPE_WIDTH
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, width=width)


def print_json(value: Any) -> None:
    import msgspec

    sys.stdout.buffer.write(msgspec.json.format(msgspec.json.encode(value)) + b"\n")


@contextmanager
def progress_bar() -> Iterator[Callable[[str, float | None], None]]:
    """A bar on standard error, which appears only once the work has proved long."""
    started, update = time.monotonic(), None
    with ExitStack() as stack:

        def report(label: str, done: float | None) -> None:
            nonlocal update
            if update is None:
                if time.monotonic() - started < _QUIET_SECONDS or not sys.stderr.isatty():
                    return
                update = _start_bar(stack)
            update(label, done)

        yield report


def _start_bar(stack: ExitStack) -> Callable[[str, float | None], None]:
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    title = TextColumn("{task.description}", markup=False)
    columns = (title, BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    bar = stack.enter_context(Progress(*columns, console=console(stderr=True), transient=True))
    task = bar.add_task("", total=None)

    def update(label: str, done: float | None) -> None:
        # Short of the total, since a finished task stops its clock and another pass may follow.
        total = None if done is None else 1.0001
        bar.update(task, description=label, completed=done or 0, total=total)

    return update
