"""Writing files so that nothing half-written is ever left behind."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from fitline.errors import FitlineError

PathLike = str | os.PathLike[str]


def check_writable(path: PathLike) -> None:
    """Refuse a hopeless destination before the work that would fill it."""
    destination = Path(path).expanduser()
    if destination.is_dir():
        raise _unwritable(path, "it is a folder")
    if not destination.parent.is_dir():
        raise _unwritable(path, f"there is no folder {destination.parent}")
    if not os.access(destination if destination.exists() else destination.parent, os.W_OK):
        raise _unwritable(path, "permission is denied")


@contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """Open a stream whose bytes replace `path` only if the block ends well."""
    check_writable(path)
    destination = Path(path).expanduser()
    try:
        if destination.exists() and not destination.is_file():  # a device or a pipe
            with destination.open("wb") as stream:
                yield stream
        else:
            with _draft_of(destination.resolve()) as stream:
                yield stream
    except BrokenPipeError:
        raise
    except OSError as error:
        raise _unwritable(path, (error.strerror or str(error)).lower()) from None


@contextmanager
def _draft_of(destination: Path) -> Iterator[BinaryIO]:
    draft = destination.with_name(f".fitline-{os.urandom(6).hex()}.part")
    try:
        with draft.open("xb") as stream:
            if destination.exists():
                draft.chmod(destination.stat().st_mode)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(destination)
    finally:
        with suppress(OSError):
            draft.unlink()


def _unwritable(path: PathLike, cause: str) -> FitlineError:
    return FitlineError(f"Cannot write {path}: {cause}. Choose another place for the file.")
