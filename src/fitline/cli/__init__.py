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
    status = run(sys.argv[1:])
    gc.freeze()  # spares the interpreter a last collection of everything
    sys.exit(status)


def run(arguments: list[str]) -> int:
    """Run a command, and return its exit status."""
    try:
        from fitline.cli.commands import dispatch

        try:
            dispatch(arguments)
        finally:
            sys.stdout.flush()
    except FitlineError as error:
        return _fail(str(error))
    except MemoryError:
        return _fail("There is not enough memory for this. Use fewer columns, levels or folds.")
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        return _pipe_closed()
    except OSError as error:
        return _fail(f"{error}. Check the disk's free space and the permissions.")
    except SystemExit as ending:  # from --help, or from Rich when its pipe is closed
        if isinstance(ending.__context__, BrokenPipeError):
            return _pipe_closed()
        return int(ending.code or 0)
    return 0


def _pipe_closed() -> int:
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the last flush complains
    return _PIPE_CLOSED


def _fail(message: str) -> int:
    from fitline.cli.terminal import plain

    print(f"Error: {plain(message)}", file=sys.stderr)
    return _MISTAKE
