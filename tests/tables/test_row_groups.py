import numpy as np
import polars as pl
import pyarrow.parquet as pq
import pytest

from fitline.tables import Reading, open_table
from fitline.tables.formats.parquet import ParquetFile
from fitline.tables.formats.row_groups import group_height

FRAME = pl.DataFrame({"x": np.arange(700_000.0), "g": "a"})


@pytest.mark.parametrize(
    "write",
    [
        lambda path: FRAME.write_parquet(path, row_group_size=350_000),
        lambda path: pq.write_table(FRAME.to_arrow(), path, row_group_size=350_000),
    ],
)
def test_a_tall_row_group_is_decoded_once(write, tmp_path, monkeypatch):
    write(tmp_path / "tall.parquet")
    assert group_height(tmp_path / "tall.parquet") == 350_000
    reads, rows = [], ParquetFile.rows
    monkeypatch.setattr(ParquetFile, "rows", lambda *given: reads.append(given) or rows(*given))
    pieces = open_table(tmp_path / "tall.parquet").pieces()
    columns = [piece.read({"x": Reading("number")}).column("x") for piece in pieces]
    assert pl.concat(columns).equals(FRAME["x"])
    assert len(columns) > len(reads) == 2


def test_a_strange_footer_gives_no_height(tmp_path):
    (tmp_path / "odd").write_bytes(
        b"PAR1" + b"\x1c" * 5_000 + (5_000).to_bytes(4, "little") + b"PAR1"
    )
    assert group_height(tmp_path / "odd") == 0
