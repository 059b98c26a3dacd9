"""Temporary files for input that cannot be read in place."""

import shutil
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from fitline.errors import FitlineError


class Scratch:
    """A private folder, made at first use. It goes when closed, dropped, or at exit."""

    def __init__(self) -> None:
        self._folder: Path | None = None
        self._count = 0

    @contextmanager
    def new_file(self) -> Iterator[BinaryIO]:
        try:
            if self._folder is None:
                self._folder = Path(tempfile.mkdtemp(prefix="fitline-"))
                self._remove = weakref.finalize(self, shutil.rmtree, self._folder, True)
            self._count += 1
            with (self._folder / str(self._count)).open("xb") as stream:
                yield stream
        except OSError as error:
            self.close()
            raise FitlineError(
                f"Cannot make a temporary copy of the table: {error.strerror or error}. "
                "Free some space, or set TMPDIR to another folder."
            ) from None

    def close(self) -> None:
        if self._folder:
            self._remove()
            self._folder = None
