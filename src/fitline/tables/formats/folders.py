"""Several files with the same columns, read as one table."""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from fitline.errors import FitlineError, counted, listed
from fitline.notes import Note
from fitline.tables.scratch import Scratch
from fitline.tables.settling import SettlingTable
from fitline.tables.table import Batch, Piece, Readings

_FILES_SAMPLED = 4


@dataclass(frozen=True)
class ReorderedPiece:
    """A piece of a file that has its columns in another order than the first."""

    piece: Piece
    columns: list[str]

    def read(self, readings: Readings) -> Batch:
        return self.piece.read(readings)

    def cells(self) -> pl.DataFrame:
        cells = self.piece.cells()
        return pl.DataFrame([cells.get_column(name) for name in self.columns])


class FolderTable(SettlingTable):
    def __init__(self, name: str, opened: Iterator[SettlingTable], scratch: Scratch) -> None:
        first = next(opened)
        files = [first]
        super().__init__(name, first.columns, first.options)
        for other in opened:
            _check_same_columns(first, other)
            files.append(other)
            if len(files) > _FILES_SAMPLED:
                other.forget_first_cells()
        self._files, self._scratch = files, scratch
        self.is_text = any(file.is_text for file in files)
        self.is_workbook = all(file.is_workbook for file in files)
        self.delimiter = first.delimiter
        self.declared = first.declared
        self.stored = {
            column: reading
            for column, reading in first.stored.items()
            if all(file.stored.get(column) == reading for file in files)
        }
        self._piece_count = sum(1 for _ in self.pieces())
        self.notes = self.layout_notes()

    def pieces(self) -> Iterator[Piece]:
        for file in self._files:
            for piece in file.pieces():
                yield piece if file.columns == self.columns else ReorderedPiece(piece, self.columns)

    def first_cells(self, name: str) -> list[str | None]:
        return [cell for file in self._files[:_FILES_SAMPLED] for cell in file.first_cells(name)]

    def rows_read(self) -> int | None:
        counts = [file.rows_read() for file in self._files]
        return None if None in counts else sum(filter(None, counts))

    def recover(self, error: FitlineError) -> bool:
        return any(file.recover(error) for file in self._files)

    def layout_notes(self) -> list[Note]:
        message = f"Read {counted(len(self._files), 'file')} from {self.name}, in order of name."
        notes = [note for file in self._files for note in file.layout_notes()]
        return [Note("files", None, message), *notes]

    def locate(self, row: int) -> str:
        for file in self._files:
            height = file.rows_read() or sum(len(piece.read({})) for piece in file.pieces())
            if row < height:
                return file.locate(row)
            row -= height
        return self.name

    def progress(self, pieces_read: int) -> float:
        return min(pieces_read / self._piece_count, 1.0)

    def close(self) -> None:
        self._scratch.close()


def _check_same_columns(first: SettlingTable, other: SettlingTable) -> None:
    ours, theirs = set(first.columns), set(other.columns)
    lacks = [name for name in first.columns if name not in theirs]
    adds = [name for name in other.columns if name not in ours]
    if lacks or adds:
        parts = [
            f"{verb} {listed(names)}" for verb, names in (("lacks", lacks), ("has", adds)) if names
        ]
        raise FitlineError(
            f"The columns of {other.name} differ from those of {first.name}: it "
            f"{' and '.join(parts)}. Make them agree, or choose the files with a pattern."
        )
