"""A file, folder, frame or array becomes typed batches of rows."""

from fitline.tables.batches import FrameBatch
from fitline.tables.meaning.cells import MISSING_SPELLINGS
from fitline.tables.names import find_column, match_column
from fitline.tables.sources import open_table, typed_in
from fitline.tables.table import Batch, Kind, Piece, Reading, Readings, ReadOptions, Table

__all__ = [
    "MISSING_SPELLINGS",
    "Batch",
    "FrameBatch",
    "Kind",
    "Piece",
    "ReadOptions",
    "Reading",
    "Readings",
    "Table",
    "find_column",
    "match_column",
    "open_table",
    "typed_in",
]
