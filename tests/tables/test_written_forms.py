"""Rough figures, units, months and durations, and the remedies for what cannot be read."""

from datetime import datetime

import pytest
import xlsxwriter

from fitline.errors import FitlineError
from fitline.tables import ReadOptions, match_column, open_table, typed_in
from fitline.tables.formats import records

both_paths = pytest.mark.parametrize("times", [1, 700])


@both_paths
@pytest.mark.parametrize("form", ["约{}平米", "~{}", "approx. {}", "about {} kg"])
def test_rough_figures_are_numbers(column, form, times):
    found = column([form.format(v) for v in (89.5, 60, -2)] * times)
    assert found.columns["x"] == [89.5, 60, -2] * times
    assert form.format(89.5) in found.notes("approximate")[0]


def test_a_late_rough_figure_is_noted_and_stays_apart_as_a_label(column):
    found = column(["5"] * 2000 + ["~6"])
    assert found.columns["x"][-1] == 6
    assert found.notes("approximate")
    assert column(["5", "~5"], "category").columns["x"] == ["5", "~5"]


def test_amounts_among_other_words_are_noted(column):
    assert "'建面50.5平米'" in column([f"建面{n}.5平米" for n in range(50, 70)]).notes("amounts")[0]
    assert not column([f"B{n}" for n in range(50, 70)]).table.notes


@both_paths
@pytest.mark.parametrize(
    ("cells", "unit"),
    [
        (["1万", "2万", "3万元"], "万"),
        (["1平米", "2平米", "3平"], "平米"),
        (["1㎡", "2㎡", "3平方米"], "㎡"),
        (["1元/平米", "2元/平米", "3元/㎡"], "元/平米"),
    ],
)
def test_one_unit_has_many_spellings_and_is_shown_as_typed(read, column, cells, unit, times):
    found = column([*cells, "未知", "不详", "unknown"] * times)
    assert found.columns["x"] == [1, 2, 3, None, None, None] * times
    assert f"numbers in '{unit}'" in found.notes("unit")[0]
    assert read(typed_in({"x": cells[-1]}), found.readings).columns["x"] == [3]
    with pytest.raises(FitlineError, match=f"learned numbers in '{unit}'"):
        read(typed_in({"x": "3 kg"}), found.readings)


@both_paths
@pytest.mark.parametrize("cells", [["2022.01", "2022.10"], ["202201", "202210"]])
def test_months_in_a_column_named_like_a_date(read, saved, workbook, cells, times):
    months = [datetime(2022, 1, 1), datetime(2022, 10, 1)]
    text = "成交日期,price\n" + "".join(f"{cell},{cell}\n" for cell in cells) * times
    sheet = [["成交日期", "price"], *[[float(cell)] * 2 for cell in cells] * times]
    for source in saved(text), workbook(sheet):
        found = read(source)
        assert found.columns == {
            "成交日期": months * times,
            "price": list(map(float, cells)) * times,
        }
        assert "a year and a month" in found.notes("date-order")[0]
    learned = {"成交日期": found.readings["成交日期"]}
    for cell in cells[1], "2022-10-01":
        assert read(typed_in({"成交日期": cell}), learned).columns["成交日期"] == months[1:]
    with pytest.raises(FitlineError, match="not a date"):
        read(typed_in({"成交日期": "2022.1"}), learned)


def test_doubtful_months_are_amounts_with_a_note(read, saved):
    path = saved("date,y\n2022.1,1\n2022.2,2\n")
    assert "--date-format" in read(path).notes("amounts")[0]
    assert read(path, date_format="%Y.%m").columns["date"][1] == datetime(2022, 2, 1)


def test_durations_in_a_workbook_are_seconds(read, tmp_path):
    path = tmp_path / "t.xlsx"
    columns = {"[h]:mm": [0.25, 1.5, 60.5], "h:mm": [0.25, 1, 2], "yyyy-mm-dd": [1, 61, 45322]}
    columns["hh:mm"] = [0.25, 0.5, 0.75]
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write_row(2, 1, ["long", "wrapped", "day", "clock"])
        for at, (form, days) in enumerate(columns.items(), start=1):
            sheet.write_column(3, at, days, book.add_format({"num_format": form}))
    found = read(path)
    assert found.columns == {
        "long": [21_600, 129_600, 5_227_200],
        "wrapped": [21_600, 86_400, 172_800],
        "day": [datetime(1900, 1, 1), datetime(1900, 3, 1), datetime(2024, 1, 31)],
        "clock": ["06:00:00", "12:00:00", "18:00:00"],
    }
    assert "seconds" in found.notes("unit")[0]


def test_runs_of_empty_lines_keep_rows_and_their_places(read, saved, monkeypatch):
    monkeypatch.setattr(records, "_MANY_LINES", 16)
    gap = "\n" * 500
    found = read(saved(f'x,y\n1,a\n{gap}2,"b{gap}c"\n{gap}4,d\n{gap}'))
    assert found.columns == {"x": [1, 2, 4], "y": ["a", f"b{gap}c", "d"]}
    assert found.table.locate(2) == "line 1504 of t.csv"
    assert "1,500 empty rows" in found.notes("empty-rows")[0]


@pytest.mark.parametrize("cells", [["north", "south"], ["5 kg", "3 g"]])
def test_a_demanded_number_is_not_sent_to_categorical(column, cells):
    with pytest.raises(FitlineError) as raised:
        column(cells, "number")
    assert "--categorical" not in str(raised.value)


def test_remedies_name_the_option_at_fault(saved):
    path = saved("day,price\n2024-01-31,5\n")
    with pytest.raises(FitlineError, match="'%Y-%m-%d' for 2024-01-31"):
        open_table(path, ReadOptions(date_format="yyyy-mm-dd"))
    with (
        pytest.raises(FitlineError, match=r"no column 'price'.*With --delimiter ';'"),
        open_table(path, ReadOptions(delimiter=";")) as table,
    ):
        match_column("price", table.columns)
