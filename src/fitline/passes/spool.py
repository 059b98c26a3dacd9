"""Keeps parsed batches, so that text is parsed once however many passes follow."""

import tempfile
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import polars as pl

from fitline.errors import FitlineError
from fitline.tables import Batch, FrameBatch, Readings

_MEMORY_BYTES = 128_000_000


class Source(Protocol):
    """A piece of a table, or its spooled copy."""

    def read(self, readings: Readings) -> Batch: ...


@dataclass(frozen=True)
class _Held:
    batch: Batch

    def read(self, readings: Readings) -> Batch:
        return self.batch


@dataclass(frozen=True)
class _Stored:
    path: Path

    def read(self, readings: Readings) -> Batch:
        with self.path.open("rb") as stream:
            return FrameBatch(pl.read_ipc(stream, columns=list(readings)))


class Spool:
    """The first batches stay in memory, and the rest go to a private temporary folder."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._folder: tempfile.TemporaryDirectory[str] | None = None
        self._bytes = 0

    def keep(self, batch: Batch) -> Source:
        assert isinstance(batch, FrameBatch)
        try:
            with self._lock:
                self._bytes += int(batch.frame.estimated_size()) + 1
                if self._bytes <= _MEMORY_BYTES:
                    return _Held(batch)
                self._folder = self._folder or tempfile.TemporaryDirectory(prefix="fitline-")
                path = Path(self._folder.name, f"{self._bytes}.arrow")
            batch.frame.write_ipc(path)
        except (OSError, pl.exceptions.ComputeError) as error:
            raise FitlineError(
                f"Cannot keep the parsed rows in {tempfile.gettempdir()}: {error}. "
                "Free some space there, or set TMPDIR to a folder with more."
            ) from None
        return _Stored(path)

    def close(self) -> None:
        if self._folder:
            self._folder.cleanup()
        self._folder, self._bytes = None, 0
