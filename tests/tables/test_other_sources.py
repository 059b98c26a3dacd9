"""Arrays, frames, workbooks, Parquet and folders."""

import pickle
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xlsxwriter
import xlwt

from fitline.errors import FitlineError
from fitline.tables import open_table

DAY = datetime(2024, 1, 31)
GIVEN = {"x": [1.5, 2], "g": [" a", None], "flag": [True, False], "day": [DAY, None]}
READ = {"x": [1.5, 2], "g": ["a", None], "flag": ["true", "false"], "day": [DAY, None]}


def first_numbers(table, names):
    wanted = dict.fromkeys(table.columns)
    return table.settle(wanted, lambda readings: next(table.pieces()).read(readings).numbers(names))


@pytest.mark.parametrize(
    "make",
    [
        dict,
        pl.DataFrame,
        pl.LazyFrame,
        pd.DataFrame,
        pa.table,
        lambda given: pd.DataFrame(given).convert_dtypes(),
        lambda given: pd.DataFrame(given).convert_dtypes(dtype_backend="pyarrow"),
        lambda given: pd.DataFrame(given).astype(object),
        lambda given: pd.DataFrame(given).astype({"g": "category"}),
        lambda given: pl.DataFrame(given).to_dicts(),
        lambda given: pd.DataFrame(given).to_records(index=False),
    ],
)
def test_every_kind_of_frame_reads_alike(read, make):
    assert read(make(GIVEN), ship=True).columns == READ


@pytest.mark.parametrize("dtype", ["f8", "f4", "f2", "g", ">f8", "i1", "u8", "O", "U3"])
@pytest.mark.parametrize("order", "CF")
def test_arrays_of_any_type_and_layout(read, dtype, order):
    array = np.array([[1, 9, 2], [3, 9, 4]], dtype, order=order)[:, ::2]
    assert read(array).columns == {"x1": [1, 3], "x2": [2, 4]}
    assert read(array, {"x2": "category"}).columns == {"x2": ["2", "4"]}
    assert first_numbers(open_table(array), ["x2", "x1"]).tolist() == [[2, 1], [4, 3]]


def test_lists_masks_and_single_rows(read):
    assert read([[1, "a"], [2.5, "b"]]).columns == {"x1": [1, 2.5], "x2": ["a", "b"]}
    assert read([1, 2], columns=["a"]).columns == {"a": [1, 2]}
    assert read({"a": 1, "g": "b"}).columns == {"a": [1], "g": ["b"]}
    assert np.isnan(read(np.ma.masked_equal([1, 2], 2)).columns["x1"][1])
    assert np.isnan(read([[1], [None]]).columns["x1"][1])


def test_stored_types(read):
    frame = pl.DataFrame(
        {
            "money": [Decimal("1.25")],
            "day": [date(2024, 1, 31)],
            "zoned": pl.Series([DAY.replace(tzinfo=UTC)]).dt.convert_time_zone("Asia/Tokyo"),
            "wait": [timedelta(minutes=2)],
            "clock": [time(10, 30)],
            "grade": pl.Series(["3"], dtype=pl.Categorical),
            "nothing": [None],
        }
    )
    values = [column[0] for column in read(frame).columns.values()]
    assert values == [1.25, DAY, DAY, 120, "10:30:00", "3", None]


@pytest.mark.parametrize("make", [np.asarray, np.asfortranarray, lambda a: pd.DataFrame(a)])
def test_adjacent_floats_are_a_view(make):
    source = make(np.ones((50, 4)))
    table = open_table(source, target=np.zeros(50))
    assert np.shares_memory(first_numbers(table, table.columns[1:3]), np.asarray(source))


def test_pieces_are_even_and_travel_with_their_own_rows_only():
    pieces = list(open_table(np.zeros((300_000, 2)), target=pl.zeros(300_000, eager=True)).pieces())
    assert [len(piece.cells()) for piece in pieces] == [75_000] * 4
    assert len(pickle.dumps(pieces[1])) < 2_000_000


@pytest.mark.parametrize(
    ("target", "name", "values"),
    [
        (np.array([1, 2]), "y", [1, 2]),
        (np.array([[1.0], [2.0]]), "y", [1, 2]),
        ([[1], [2]], "y", [1, 2]),
        (["cat", "dog"], "y", ["cat", "dog"]),
        (np.array([True, False]), "y", ["true", "false"]),
        (pd.Series([1, 2], name="price"), "price", [1, 2]),
        (pd.DataFrame({"price": [1, 2]}), "price", [1, 2]),
        (pl.Series("x1", [1, 2]), "x1_", [1, 2]),
    ],
)
def test_a_target_becomes_the_last_column(read, target, name, values):
    assert read([5, 6], target=target).columns == {"x1": [5, 6], name: values}


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ([1, 2], {"target": [1]}, "2 rows but the target has 1 value"),
        ([1, 2], {"target": np.ones((2, 2))}, r"shape \(2, 2\)"),
        ([[1, 2]], {"columns": ["a"]}, "2 columns, where 1"),
        ([[1, 2], [3]], {}, "Row 2 has 1 value"),
        (np.ones((2, 2, 2)), {}, r"shape \(2, 2, 2\)"),
        (np.array([1j]), {}, "complex"),
        ({"a": [1], "b": [1, 2]}, {}, "'b' has 2 values but 'a' has 1"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), {}, "named 'a'"),
        (pl.DataFrame({"a": [[1]]}), {}, "'a' holds values of the type List"),
        ({"a": [1.5, 2.5, "oops"]}, {}, "'oops' in row 3 of the table"),
        (pl.LazyFrame({"a": [1]}).select("b"), {}, "lazy frame"),
        (None, {}, "not a table"),
        ([1], {"delimiter": ";"}, "--delimiter does not apply"),
        ([1], {"decimal": ","}, "--decimal does not apply"),
    ],
)
def test_bad_tables_are_refused(read, source, options, message):
    with pytest.raises(FitlineError, match=message):
        read(source, **options)


def test_a_workbook_keeps_every_digit_and_every_late_cell(read, workbook):
    rows = [[1 / 3, 2.0000000001, 1e-12, 1e22]] * 1500 + [["n/a", " 2.5 ", 1, 1]]
    found = read(workbook([["a", "b", "c", "d"], *rows])).columns
    assert [values[0] for values in found.values()] == pytest.approx(rows[0], rel=1e-15, abs=0)
    assert [values[-1] for values in found.values()] == [None, 2.5, 1, 1]
    with pytest.raises(FitlineError, match=r"'oops' in row 1502 of sheet 'Data' of t\.xlsx"):
        read(workbook([["a", "b", "c", "d"], *rows[:-1], ["oops", 1, 1, 1]]))


def test_a_workbook_laid_out_for_people(read, workbook):
    first, second = zip(*GIVEN.values(), strict=True)
    rows = [["Report"], [], list(GIVEN), ["kg"], first, [], second, ["Total"]]
    found = read(workbook([[], *([None, *row] for row in rows)]))
    assert found.columns == READ
    assert [note.kind for note in found.table.notes] == ["title", "unit", "total", "empty-rows"]
    assert found.table.locate(1) == "row 8 of sheet 'Data' of t.xlsx"


def test_stored_and_typed_cells_in_one_sheet(read, workbook):
    rows = [["a", "b", "c", "zip"], [1.234, "1.234", 1.234, "02134"], ["2,5", "2,5", 2, 10001]]
    assert read(workbook(rows)).columns == {
        "a": [1.234, 2.5],
        "b": [1234, 2.5],
        "c": [1.234, 2],
        "zip": ["02134", "10001"],
    }


def test_the_sheet_is_the_first_visible_table(read, workbook):
    old, new = [["x"], [7], [8]], [["x"], [1], [2]]
    path = workbook(hidden=["Old"], Old=old, Cover=[["Read me"]], Data=new, Empty=[])
    found = read(path)
    assert found.columns == {"x": [1, 2]}
    assert found.notes("sheet") == [
        "Read sheet 'Data' of t.xlsx, and not 'Old', 'Cover' and 'Empty'; --sheet chooses."
    ]
    assert read(path, sheet="old").columns == read(path, sheet=1).columns == {"x": [7, 8]}
    for sheet, message in ("Dta", "Did you mean 'Data'"), ("Empty", "nothing in sheet 'Empty'"):
        with pytest.raises(FitlineError, match=message):
            read(path, sheet=sheet)


def test_a_stray_cell_in_a_far_corner_is_refused_and_a_formatted_one_is_not(read, tmp_path):
    def reaching(stray):
        with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
            sheet = book.add_worksheet()
            sheet.write_column("A1", ["x", 1, 2])
            sheet.write("XFD1048576", stray, book.add_format({"bold": True}))
        return tmp_path / "t.xlsx"

    assert read(reaching(None)).columns == {"x": [1, 2]}
    with pytest.raises(FitlineError, match="column XFD and row 1,048,576, and the limit"):
        read(reaching("."))


def test_weights_stand_before_the_target(read, saved):
    table = open_table({"weights": [5, 6]}, target=[1, 2], weights=np.array([3, 4]))
    assert read(table).columns == {"weights": [5, 6], "weights_": [3, 4], "y": [1, 2]}
    for source, message in ([5, 6], "2 rows but .* weights has 1"), (saved("x\n1\n"), "name"):
        with pytest.raises(FitlineError, match=message):
            open_table(source, weights=[1])


def test_the_older_format(read, tmp_path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Data")
    for position, cell in enumerate(["面积", "g", 1.5, "a"]):
        sheet.write(*divmod(position, 2), cell)
    book.save(tmp_path / "t.xls")
    assert read(tmp_path / "t.xls").columns == {"面积": [1.5], "g": ["a"]}


def test_readings_replay_between_text_and_workbooks(read, saved, workbook):
    text = saved("zip,rooms,rate,day\n02134,1.0,12%,31/01/2024\n10001,2.5,50%,31/01/2024\n")
    book = workbook([["zip", "rooms", "rate", "day"], [2134, 1, 0.12, DAY], [10001, 2.5, 0.5, DAY]])
    wanted = {"zip": "category", "rooms": "category", "rate": None, "day": "category"}
    for fitted, new in (text, book), (book, text):
        learned = read(fitted, wanted)
        assert read(new, learned.readings).columns == learned.columns


def test_parquet_in_pieces(read, tmp_path):
    frame = pl.DataFrame({"x": np.arange(140_000), "price": ["$5"] * 139_999 + ["free"]})
    frame.write_parquet(tmp_path / "t.parquet", row_group_size=50_000)
    assert read(tmp_path / "t.parquet", {"x": None}, ship=True).columns["x"] == list(range(140_000))
    with pytest.raises(FitlineError, match=r"'free' in row 140,000 of t\.parquet"):
        read(tmp_path / "t.parquet")
    with pytest.raises(FitlineError, match="--encoding does not apply"):
        read(tmp_path / "t.parquet", encoding="gbk")


def test_a_folder_or_glob_is_one_table(read, saved, tmp_path):
    saved("x,g\n1,a\n", "a.csv")
    saved("g;x\nb;2\nc;3\n", "b.csv")
    pl.DataFrame({"x": [4.5], "g": ["d"]}).write_parquet(tmp_path / "c.parquet")
    saved("About these files", "README.txt")
    saved("", "_SUCCESS")
    found = read(tmp_path, ship=True)
    assert found.columns == {"x": [1, 2, 3, 4.5], "g": ["a", "b", "c", "d"]}
    assert found.table.locate(2) == "line 3 of b.csv"
    assert [piece.cells().columns for piece in found.table.pieces()] == [["x", "g"]] * 3
    assert read(str(tmp_path / "*.csv")).columns["x"] == [1, 2, 3]
    saved("x,h\n1,a\n", "d.csv")
    with pytest.raises(FitlineError, match=r"d\.csv differ .* a\.csv: it lacks 'g' and has 'h'"):
        read(tmp_path)
    with pytest.raises(FitlineError, match="No file matches"):
        read(str(tmp_path / "*.tsv"))


def test_partitions_of_parquet_are_columns(read, tmp_path):
    pd.DataFrame({"x": [1, 2], "g": ["a", "b"]}).to_parquet(tmp_path, partition_cols=["g"])
    assert read(tmp_path).columns == {"x": [1, 2], "g": ["a", "b"]}


def test_files_that_disagree_on_a_decimal_mark_are_refused(read, saved, tmp_path):
    saved("x,y\n1.5,1\n", "a.csv")
    saved("x;y\n2,5;2\n", "b.csv")
    with pytest.raises(FitlineError, match=r"'2,5' in line 2 of b\.csv"):
        read(tmp_path)
