"""`fitline studio`, and the live view of `fitline fit --watch`."""

import os
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from typing import TYPE_CHECKING, Any, TextIO

from fitline.cli.terminal import plain
from fitline.errors import FitlineError

if TYPE_CHECKING:
    from fitline.api import Model
    from fitline.studio.runs import Run
    from fitline.studio.workspace import Workspace

_OPENING_LESSON = "house-prices"


def studio(data: str | None, port: int | None, no_browser: bool, **given: str | None) -> None:
    """Explore a table, watch a model train on it, and predict, in your browser.

    It runs on this computer only, until Ctrl-C. With no DATA it opens on a lesson.

    Examples:
      fitline studio
      fitline studio houses.csv --port 9000 --no-browser
    """
    if port is not None and not 0 <= port <= 65535:
        raise FitlineError(f"--port must be from 1 to 65535, or 0 for any, not {port}.")
    _fetch_charting_library()
    from fitline.studio.server import serving
    from fitline.studio.sources import File, Source
    from fitline.studio.workspace import Workspace

    reading = _reading(given)
    with closing(Workspace()) as workspace:
        if data is not None:
            workspace.open(Source.read(File.given(data), reading))
        elif reading:
            raise FitlineError("The reading options need a table. Give DATA, or leave them out.")
        else:
            workspace.open_lesson(_OPENING_LESSON)
        with serving(workspace, port) as address:
            _announce(f"fitline studio is at {address} (Ctrl-C stops it)", sys.stdout)
            if not no_browser:
                _open_browser(address)
            _wait_for_interrupt()


@contextmanager
def watching(data: str, target: str | None, options: Mapping[str, Any]) -> Iterator["Model"]:
    """Train in the studio, and yield the model. The page then stays up until Ctrl-C."""
    _fetch_charting_library()
    from fitline.studio.server import serving
    from fitline.studio.settings import Settings
    from fitline.studio.sources import File, Source
    from fitline.studio.workspace import Workspace

    settings = Settings(
        target, {k: v for k, v in options.items() if v is not None and v is not False}
    )
    if not settings.options.descent:
        raise FitlineError(
            "--watch applies only to gradient descent. Add --optimizer, or leave it out."
        )
    with closing(Workspace()) as workspace:
        workspace.open(Source.read(File.given(data), _reading(options)))
        workspace.set_speed("full")
        run = workspace.start(settings)
        run.prepared.wait()
        if run.error and not run.stage:  # a mistake, with nothing to show for it
            raise run.error
        with serving(workspace) as address:
            _announce(f"Watch at {address}", sys.stderr)
            _open_browser(address)
            run = _last_attempt(workspace, run)
            failure = run.error or FitlineError("The run was ended in the studio, with no model.")
            if run.model:
                if run.pace.stopping:
                    _announce("Training was stopped early, in the studio.", sys.stderr)
                yield run.model
                sys.stdout.flush()
            else:
                _announce(str(failure), sys.stderr)
            _announce(f"The studio stays at {address} until Ctrl-C.", sys.stderr)
            _wait_for_interrupt()
    if not run.model:
        raise failure


def _last_attempt(workspace: "Workspace", run: "Run") -> "Run":
    """Wait for the run to end, however often it is reset."""
    while True:
        while not run.ended.wait(0.5):  # in slices, since Windows delivers no Ctrl-C to a wait
            pass
        following = workspace.successor(run)
        if run.model or following in (None, run):
            return run
        run = following or run


def _reading(options: Mapping[str, Any]) -> dict[str, Any]:
    from fitline.studio.form import keywords_in

    return {k: options[k] for k in keywords_in("reading") if options.get(k) is not None}


def _fetch_charting_library() -> None:
    """The first time ever this takes a second, which the imports can hide."""
    from fitline.studio.library import charting_library

    threading.Thread(target=charting_library, daemon=True).start()


def _announce(message: str, stream: TextIO) -> None:
    print(plain(message), file=stream, flush=True)


def _open_browser(address: str) -> None:
    import webbrowser

    # With no desktop, a text browser would take over the terminal.
    signs = ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY")
    if sys.platform != "linux" or any(os.environ.get(sign) for sign in signs):
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()


def _wait_for_interrupt() -> None:
    with suppress(KeyboardInterrupt):
        while True:
            time.sleep(3600)
