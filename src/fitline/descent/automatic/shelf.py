"""Keeps the scaled rows between epochs: in memory if they are few, otherwise on disk.

On disk, each block is shuffled and cut into small pages. An epoch draws the pages in a new order,
a few hundred to a chunk, and the trainer shuffles each chunk. So even a sorted table is well mixed,
in memory that does not grow with its rows.
"""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from typing import IO

import numpy as np

from fitline.block import Block, Floats
from fitline.descent.automatic.scaling import Scaling
from fitline.descent.rows import Rows, Source
from fitline.errors import FitlineError

MEMORY_CELLS = 16_000_000
CHUNK_CELLS = 1_000_000
PAGES_PER_CHUNK = 256


def shelve(
    blocks: Iterable[Block], scaling: Scaling, generator: np.random.Generator, files: ExitStack
) -> Rows | Source:
    """Whatever goes to disk has no name there, and is gone when `files` closes."""
    tables = (scaling.compact(block) for block in blocks if len(block))
    if scaling.census.rows * (scaling.inputs + 2) <= MEMORY_CELLS:
        return Rows.join([scaling.dense(table) for table in tables])
    try:
        pages = _Pages(files.enter_context(tempfile.TemporaryFile()), scaling)  # noqa: SIM115
        for table in tables:
            pages.add(table.take(generator.permutation(len(table)), axis=0))
    except OSError as error:
        raise FitlineError(
            f"Cannot keep the scaled rows in {tempfile.gettempdir()}: {error}. "
            "Free some space there, or set TMPDIR to a folder with more."
        ) from None
    return pages.chunks


class _Pages:
    def __init__(self, file: IO[bytes], scaling: Scaling) -> None:
        self._file, self._scaling = file, scaling
        self._page_rows = max(CHUNK_CELLS // (scaling.inputs + 2) // PAGES_PER_CHUNK, 1)
        self._rows = self._columns = 0

    def add(self, table: Floats) -> None:
        self._file.write(table.data)
        self._file.flush()
        self._rows, self._columns = self._rows + len(table), table.shape[1]

    def chunks(self, shuffler: np.random.Generator | None) -> Iterator[Rows]:
        pages = np.arange(-(-self._rows // self._page_rows), dtype=np.uint32)
        if shuffler is not None:
            shuffler.shuffle(pages)
        page_bytes = self._page_rows * self._columns * 8
        table = np.empty((PAGES_PER_CHUNK * self._page_rows, self._columns))
        space = table.data.cast("B")
        for start in range(0, len(pages), PAGES_PER_CHUNK):
            filled = 0
            for page in pages[start : start + PAGES_PER_CHUNK].tolist():
                self._file.seek(page * page_bytes)
                filled += self._file.readinto(space[filled : filled + page_bytes])  # type: ignore[attr-defined]
            yield self._scaling.dense(table[: filled // table[0].nbytes])
