"""The `fitline` command. It parses and formats, and computes nothing."""

import gc
import os
import signal
import sys

from fitline.errors import FitlineError

_MISTAKE, _INTERRUPTED, _PIPE_CLOSED = 2, 130, 141


def main() -> None:
    # Start-up makes many lasting objects and no garbage, so let the collector run seldom.
    gc.set_threshold(200_000)
    # Unwinding, unlike dying, removes temporary and half-written files.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        from fitline.cli.app import app

        try:
            app(prog_name="fitline")
        finally:
            sys.stdout.flush()
    except FitlineError as error:
        _fail(str(error))
    except MemoryError:
        _fail("There is not enough memory for this. Use fewer columns, levels or folds.")
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(_PIPE_CLOSED)
    except OSError as error:
        _fail(f"{error}. Check the disk's free space and the permissions.")
    finally:
        gc.freeze()  # spares the interpreter a last collection of everything


def _fail(message: str) -> None:
    from fitline.cli.terminal import plain

    print(f"Error: {plain(message)}", file=sys.stderr)
    sys.exit(_MISTAKE)
