import pickle
from dataclasses import dataclass

import polars as pl
import pytest
import xlsxwriter

from fitline.tables import ReadOptions, Table, open_table, settling
from fitline.tables.formats import delimited


@dataclass
class Read:
    table: Table
    readings: dict
    columns: dict
    runs: int

    def notes(self, kind):
        return [note.message for note in self.table.notes if note.kind == kind]


def read_all(source, wanted=None, target=None, columns=None, ship=False, **options):
    table = source
    if not isinstance(source, Table):
        table = open_table(source, ReadOptions(**options), target=target, columns=columns)
    runs = []

    def work(readings):
        runs.append(readings)
        pieces = table.pieces()
        if ship:  # as to a worker in another process
            pieces = [pickle.loads(pickle.dumps(piece)) for piece in pieces]
            readings = pickle.loads(pickle.dumps(readings))
        batches = [piece.read(readings) for piece in pieces]
        return {name: pl.concat([b.column(name) for b in batches]).to_list() for name in readings}

    values = table.settle(wanted or dict.fromkeys(table.columns), work)
    return Read(table, dict(runs[-1]), values, len(runs))


@pytest.fixture(scope="session")
def read():
    return read_all


@pytest.fixture
def saved(tmp_path):
    def save(content, name="t.csv", encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return save


@pytest.fixture
def column(saved):
    """Reads these cells as the column x of a file."""

    def read_column(cells, wanted=None, delimiter=";", **options):
        rows = "".join(f'"{cell}"{delimiter}{n}\n' for n, cell in enumerate(cells))
        return read_all(saved(f"x{delimiter}n\n{rows}"), {"x": wanted}, **options)

    return read_column


@pytest.fixture
def workbook(tmp_path):
    def save(rows=None, hidden=(), **sheets):
        path = tmp_path / "t.xlsx"
        with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as book:
            for name, cells in (sheets or {"Data": rows}).items():
                sheet = book.add_worksheet(name)
                sheet.hide() if name in hidden else sheet.activate()
                for number, row in enumerate(cells):
                    sheet.write_row(number, 0, row)
        return path

    return save


@pytest.fixture
def small_pieces(monkeypatch):
    """Makes a few hundred rows behave like a large file: a short sample, and many pieces."""
    monkeypatch.setattr(delimited, "PIECE_BYTES", 1_500)
    monkeypatch.setattr(delimited, "SAMPLE_ROWS", 10)
    monkeypatch.setattr(settling, "SAMPLE_ROWS", 10)
