"""Keeps parsed batches, so that text is parsed once however many passes follow."""

import io
import mmap
import shutil
import tempfile
import threading
import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import polars as pl

from fitline.block import Floats
from fitline.tables import Batch, FrameBatch, Readings

_MEMORY_BYTES = 128_000_000
# Left free on the disk, for the user's other programs and for the model file.
_SPARE_BYTES = 256_000_000


class Source(Protocol):
    """A piece of a table, or its spooled copy."""

    def read(self, readings: Readings) -> Batch: ...


class Keeper(Protocol):
    def keep(self, batch: Batch, source: Source) -> Source | None:
        """A quicker way to the batch that was read from this source, if there is room for one."""

    def close(self) -> None:
        """Forget every batch. More can be kept afterwards."""


class Spool:
    """The first batches stay in memory, and the rest go to a temporary file."""

    def __init__(self, folder: str | None = None, memory: int | None = None) -> None:
        self._folder, self._memory = folder, _MEMORY_BYTES if memory is None else memory
        self._lock = threading.Lock()
        self._tape: _Tape | None = None
        self._bytes = 0

    def keep(self, batch: Batch, source: Source) -> Source | None:
        if not isinstance(batch, FrameBatch):  # a workbook among text files is in memory already
            return source
        try:
            with self._lock:
                self._bytes += int(batch.frame.estimated_size()) + 1
                if self._bytes <= self._memory:
                    return _Held(batch)
                tape = self._tape = self._tape or _Tape(self._folder or tempfile.gettempdir())
            return _store(batch, tape)
        except OSError:
            return None

    def close(self) -> None:
        with self._lock:
            if self._tape:
                self._tape.close()
            self._tape, self._bytes = None, 0


class _Tape:
    """A file with no name, which the system reclaims however the process ends."""

    def __init__(self, folder: str) -> None:
        self._file = tempfile.TemporaryFile(buffering=0, prefix="fitline-", dir=folder)  # noqa: SIM115
        self._folder, self._end = folder, 0
        self._lock = threading.Lock()
        self._close = weakref.finalize(self, self._file.close)

    def append(self, chunks: Sequence[memoryview]) -> tuple[int, int]:
        """The offset and the size of what was written."""
        size = sum(map(len, chunks))
        with self._lock:
            if shutil.disk_usage(self._folder).free < size + _SPARE_BYTES:
                raise OSError("the disk is nearly full")
            offset = self._file.seek(self._end + -self._end % mmap.ALLOCATIONGRANULARITY)
            for chunk in chunks:
                while chunk:
                    chunk = chunk[self._file.write(chunk) :]
            self._end = offset + size
        return offset, size

    def view(self, offset: int, size: int) -> mmap.mmap:
        return mmap.mmap(self._file.fileno(), size, offset=offset, access=mmap.ACCESS_READ)

    def close(self) -> None:
        with self._lock:
            self._close()


@dataclass(frozen=True)
class _Held:
    batch: Batch

    def read(self, readings: Readings) -> Batch:
        return self.batch


def _store(batch: FrameBatch, tape: _Tape) -> Source:
    """Numbers are written as they lie in a block, and the other columns follow as Arrow."""
    numbers = [column for column in batch.frame if column.dtype == pl.Float64]
    others = io.BytesIO()
    pl.DataFrame([column for column in batch.frame if column.dtype != pl.Float64]).write_ipc(others)
    chunks = [column.to_numpy().view(np.uint8).data for column in numbers]
    span = tape.append([*chunks, others.getbuffer()])
    return _Stored(tape, span, len(batch), tuple(column.name for column in numbers))


@dataclass(frozen=True)
class _Stored:
    tape: _Tape
    span: tuple[int, int]
    height: int
    numbers: tuple[str, ...]

    def read(self, readings: Readings) -> Batch:
        places = {name: place for place, name in enumerate(self.numbers)}
        wanted = [name for name in self.numbers if name in readings]
        matrix, size = np.empty((len(wanted), self.height)), 8 * self.height
        with self.tape.view(*self.span) as view:
            for row, name in zip(matrix, wanted, strict=True):
                row[:] = np.frombuffer(view, np.float64, self.height, size * places[name])
            rest = view[size * len(places) :] if len(wanted) < len(readings) else None
        others = pl.read_ipc(rest) if rest else pl.DataFrame()
        return _StoredBatch(matrix.T, {name: place for place, name in enumerate(wanted)}, others)


@dataclass(frozen=True)
class _StoredBatch:
    matrix: Floats
    places: dict[str, int]
    others: pl.DataFrame

    def __len__(self) -> int:
        return len(self.matrix)

    def column(self, name: str) -> pl.Series:
        if name in self.places:
            return pl.Series(name, self.matrix[:, self.places[name]], nan_to_null=True)
        return self.others.get_column(name)

    def numbers(self, names: Sequence[str]) -> Floats:
        at = [self.places[name] for name in names]
        if at and at == list(range(at[0], at[0] + len(at))):
            return self.matrix[:, at[0] : at[-1] + 1]
        return self.matrix.T.take(at, axis=0).T
