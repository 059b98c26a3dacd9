"""What a cell means. Each case runs short, which Python reads, and long, which polars reads."""

import json
from dataclasses import asdict
from datetime import datetime

import pytest

from fitline.errors import FitlineError
from fitline.tables import Reading, typed_in

both_paths = pytest.mark.parametrize("times", [1, 700])


@both_paths
@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,5", "2,25"], [1.5, 2.25]),
        (["1.234,5", "12", "-1.000"], [1234.5, 12, -1000]),
        (["1,234.5", "1,23,456"], [1234.5, 123456]),
        (["1\u00a0234,5", "2 000", "7"], [1234.5, 2000, 7]),
        (["1'234.5", "3"], [1234.5, 3]),
        (["$1,200", "-$5", "$-6.5", "950", "($7)"], [1200, -5, -6.5, 950, -7]),
        (["1.200,50 €", "3,00€", "EUR 4"], [1200.5, 3, 4]),
        (["12%", "0.5 %", "0"], [12, 0.5, 0]),
        (["59.1平米", "80㎡", "7 m²"], [59.1, 80, 7]),
        (["1 year", "2 years"], [1, 2]),
        (["5万", "7.5万"], [5, 7.5]),
        (["(5)", "6-", "−7", "+8"], [-5, -6, -7, 8]),
        (["１２．５", " 3 ", "1e3", "1.5E-2", ".5", "5."], [12.5, 3, 1000, 0.015, 0.5, 5]),
        (["1,5E3", "2"], [1500, 2]),
        (["1", "NA", "n/a", "", "#DIV/0!", "NaN", "?", "-", " "], [1, *[None] * 8]),
        ([" $-   ", " $5.00 ", "$(4.00)", "$ -"], [0, 5, -4, 0]),
        (["1.5\u200b", "\ufeff2", "\u200e3"], [1.5, 2, 3]),
        (["1,234e3", "2"], [1234, 2]),
        (["007.5", "1"], [7.5, 1]),
    ],
)
def test_numbers_as_typed(column, cells, values, times):
    assert column(cells * times).columns["x"] == values * times


@both_paths
@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (["NA", "DE", "None", ""], ["NA", "DE", "None", None]),
        (["02134", "02139", "10001"], ["02134", "02139", "10001"]),
        (["02134", "02139-4307"], ["02134", "02139-4307"]),
        ([" a ", "a", "ａ", "e\u0301", "é"], ["a", "a", "a", "é", "é"]),
        (["TRUE", "False", "true"], ["true", "false", "true"]),
        (["yes", "no", "YES"], ["yes", "no", "yes"]),
        (["1Story", "2Story", "1.5Fin", "SLvl"], ["1Story", "2Story", "1.5Fin", "SLvl"]),
        (["1st", "2nd", "3rd"], ["1st", "2nd", "3rd"]),
        (["A1", "A2", "10-20", "2室1厅"], ["A1", "A2", "10-20", "2室1厅"]),
        (["2009-10", "2011-12", "2012-13"], ["2009-10", "2011-12", "2012-13"]),
        (["10:30", "11:00"], ["10:30", "11:00"]),
    ],
)
def test_labels(column, cells, levels, times):
    assert column(cells * times).columns["x"] == levels * times


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-01-31", "2024-03-04"],
        ["2024/1/31", "2024.03.04"],
        ["31/01/2024", "04/03/2024"],
        ["1/31/2024", "3/4/2024"],
        ["1/31/24", "3/4/2024"],
        ["31.01.2024", "4.3.2024"],
        ["31 Jan 2024", "4 March 2024"],
        ["31. Jan 2024", "4. March 2024"],
        ["31-JAN-24", "04MAR2024"],
        ["January 31st, 2024", "Mon, Mar 4, 2024"],
        ["2024年1月31日", "2024年3月4日"],
        ["2024-01-31T00:00:00Z", "2024-03-04 05:30:00.000+05:30"],
        ["1/31/2024 12:00 AM", "3/4/2024 0:00"],
        ["2024-01-30T19:00-0500", " 2024-03-04 00:00:00 UTC "],
    ],
)
def test_dates(column, cells):
    days = [datetime(2024, 1, 31), datetime(2024, 3, 4), None, None]
    assert column([*cells, "n/a", ""]).columns["x"] == days


@pytest.mark.parametrize("cells", [["2024-03"], ["Mar 2024"], ["03/2024"], ["2024年3月"]])
def test_a_month_is_its_first_day(column, cells):
    assert column(cells).columns["x"] == [datetime(2024, 3, 1)]


def test_a_short_year_is_a_note_and_september_has_three_spellings(column):
    found = column(["3 Sept 69", "3 Sep 70", "3 September 70", "3 SEPT 70"])
    assert found.columns["x"] == [datetime(2069, 9, 3), *[datetime(1970, 9, 3)] * 3]
    assert "1970 to 2069" in found.notes("century")[0]


def test_numbers_are_days_only_under_the_name_of_a_date(read, saved):
    found = read(saved("sale_date,Date,update\n45322,20240131,45322\n"))
    day = [datetime(2024, 1, 31)]
    assert found.columns == {"sale_date": day, "Date": day, "update": [45322]}


@both_paths
@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1.5", "2", "over 3"], "'over 3' in line 4 of t.csv, which is not a number.*categ"),
        (["1", "2", "3+"], "'3\\+' in line 4"),
        (["1.5", "inf", "2"], "'inf' in line 3 of t.csv, which is infinite"),
        (["1.5", "1e999", "2"], "'1e999' in line 3 of t.csv, which is infinite"),
        (["5 kg", "6 kg", "300 g"], "'300 g' in line 4 of t.csv, unlike '5 kg'"),
        (["950", "800", "1.2k"], "'1.2k' in line 4"),
        (["5万", "6万", "面议"], "'面议' in line 4"),
        (["$5", "$6", "€7"], "'€7' in line 4"),
        (["1,5", "2,5", "3.5"], "'3.5' in line 4.*--decimal"),
        (["1,200", "3"], "'1,200' in line 2.*decimals or thousands.*--decimal"),
        (["31.770", "900"], "'31.770' in line 2.*--decimal . for decimals, or --decimal , for"),
        (["03/04/2024"], "'03/04/2024' in line 2.*--date-format '%d/%m/%Y' or"),
        ([f"24/01/{d:02}" for d in (5, 17, 30)], "'24/01/05' in line 2.*'%y/%m/%d' or"),
        (["13/04/2024", "04/13/2024"], "'04/13/2024' in line 3.*other way round"),
        (["2023-01-05", "2023-02-30"], "'2023-02-30' in line 3 of t.csv, which is not a date"),
        (["2023-01-05", "2023-01-06", "soon"], "'soon' in line 4"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_line(column, cells, message, times):
    with pytest.raises(FitlineError, match=message):
        column(cells * times)


def test_text_in_most_rows_does_not_hide_a_column_of_numbers(column):
    with pytest.raises(FitlineError, match="'pending' in line 2"):
        column(["pending"] * 30 + ["1.5", "2.5", "3.5", "4.5", "7"])


def test_levels_are_tidied_among_very_many(column):
    names = [f"用户{n}" for n in range(3000)]
    late = column([*names, " a", "ｂ", "e\u0301", "TRUE", "7.0", " "]).columns["x"]
    assert late == [*names, "a", "b", "é", "true", "7", None]
    codes = [f"{n:05}" for n in range(3000)]
    assert column([*codes, "7"], column(codes).readings["x"]).columns["x"] == [*codes, "00007"]
    assert column(["007", "1.5"], "category").columns["x"] == ["007", "1.5"]


def test_codes_that_are_often_all_digits_are_labels(column):
    found = column([str(n) for n in range(1000, 1050)] + [f"PC {n}" for n in range(15)])
    assert found.readings["x"].kind == "category"
    assert found.notes("mixed")


def test_the_file_decides_a_doubtful_mark_and_an_option_overrides(read, saved, column):
    assert column(["1,200"], delimiter=",").columns["x"] == [1200]
    assert column(["1.200"], delimiter=",").columns["x"] == [1.2]
    assert column(["1.200"], delimiter="\t").notes("decimal")
    assert column(["1,200"], decimal=",").columns["x"] == [1.2]
    assert column(["1,200"], decimal=".").columns["x"] == [1200]
    assert read(saved("x;y\n1,200;2,5\n")).columns["x"] == [1.2]
    assert read(saved("x;y\n1.200;2,5\n")).columns["x"] == [1200]
    assert read(saved("x;y\n1,200;2.5\n")).columns["x"] == [1200]


def test_the_file_decides_a_doubtful_date_and_an_option_overrides(read, saved, column):
    assert read(saved("x,y\n03/04/2024,25/04/2024\n")).columns["x"] == [datetime(2024, 4, 3)]
    assert column(["03/04/2024"], date_format="%m/%d/%Y").columns["x"] == [datetime(2024, 3, 4)]
    assert column(["240304"], date_format="%y%m%d").columns["x"] == [datetime(2024, 3, 4)]
    with pytest.raises(FitlineError, match="--date-format"):
        column(["1"], date_format="%m/%d/%Y")


def test_each_guess_is_a_note_with_its_count_and_option(column):
    found = column(["1.234,5 kg", "2 kg"])
    assert found.notes("decimal") == [
        "In 'x' (2 rows), the comma is read as the decimal mark; --decimal overrides."
    ]
    assert "'kg'; --categorical" in found.notes("unit")[0]
    assert "day first; --date-format" in column(["13/04/2024"]).notes("date-order")[0]
    assert "'North' and 'north'" in column(["North", "north"]).notes("spellings")[0]
    assert column(["1.5", "2"]).table.notes == []


def test_a_blank_column_is_a_number_and_truths_are_marked(column):
    assert column(["", "NA"]).readings["x"].kind == "number"
    assert column(["yes", "no"]).readings["x"].boolean
    assert not column(["yes", "no", "maybe"]).readings["x"].boolean
    assert column(["02134"]).readings["x"].zero_padded
    assert column(["02134"], "number").columns["x"] == [2134]


@pytest.mark.parametrize("cells", [["1", "2.5"], ["1.0", "2.50"], ["1,0", " 2,5"], ["1e0", "+2.5"]])
def test_numbers_give_the_same_levels_however_written(column, cells):
    assert column(cells, "category").columns["x"] == ["1", "2.5"]


@pytest.mark.parametrize(
    ("fitted", "new", "values"),
    [
        (["1,5"], ["2.5"], [2.5]),
        (["1.5"], ["2,5"], [2.5]),
        (["1,5"], ["1,200"], [1.2]),
        (["1.234,5"], ["1.200"], [1200]),
        (["5 kg"], ["6"], [6]),
        (["5"], ["$6"], [6]),
        (["5"], ["007"], [7]),
        (["0.12"], ["25%"], [0.25]),
        (["12"], ["25%"], [25]),
        (["0", "1"], ["TRUE"], [1]),
        (["02134"], ["2139", "2139.0"], ["02139", "02139"]),
        (["no", "yes"], ["TRUE", "0", "Yes", "maybe"], ["yes", "no", "yes", "maybe"]),
        (["NA", "DE"], ["NA"], ["NA"]),
        (["13/04/2024"], ["03/04/2024"], [datetime(2024, 4, 3)]),
        (["13/04/2024"], ["04/13/2024"], [datetime(2024, 4, 13)]),
        (["2024-04-13"], ["45322"], [datetime(2024, 1, 31)]),
    ],
)
def test_a_reading_replays_on_a_file_saved_another_way(column, read, fitted, new, values):
    learned = Reading(**json.loads(json.dumps(asdict(column(fitted).readings["x"]))))
    assert column(new, learned).columns["x"] == values
    assert read(typed_in({"x": new[0]}), {"x": learned}).columns["x"] == values[:1]


@pytest.mark.parametrize(
    ("fitted", "new", "message"),
    [
        (["5 kg"], ["6 lb"], "'6 lb' in line 2.*learned numbers in 'kg'"),
        (["5"], ["6 apples"], "learned numbers with no unit"),
        (["12%"], ["0.25"], "learned percentages"),
        (["1,5"], ["1.200"], "decimals or thousands"),
        (["900"], ["31.770"], "decimals or thousands"),
        (["5"], ["five"], "'five' in line 2 of t.csv, which is not a number"),
        (["2024-04-13"], ["03/04/2024"], "--date-format"),
    ],
)
def test_a_replay_refuses_another_meaning(column, fitted, new, message):
    with pytest.raises(FitlineError, match=message):
        column(new, column(fitted).readings["x"])
