"""Totals, averages and sign-offs are never data, and data is never taken for them."""

import random

import pytest

from fitline.errors import FitlineError

HEAD = "n,m,x,y\n"
BODY = "a,c,50,200\nb,c,60,250\na,d,70,290\nb,d,80,350\na,c,90,380\nb,d,95,400\n"
Y = [200, 250, 290, 350, 380, 400]


@pytest.mark.parametrize("times", [1, 400])
@pytest.mark.parametrize(
    "ending",
    [
        "合计,,{x},{y}\n制表人：张三,审核：李四,,",
        "Total,,{x},{y}\nPrepared by,Ann,on,2024-01-05\n\n,Checked by,Bo,\nSource: us,,,",
        ",,{x},{y}\nPrepared by,Ann,,",
        "制表人：张三,,审核：李四,",
        "汇总,,74,{y}",
        "全市合计,,74,{y}",
        "City total,,74,{y}",
        "均值,,74,312",
        ",Mean,74.2,311.67",
        "均价,,74.17,311.67",
        "平 均,,74.17,311.67",
        "平均(万元),,74.17,311.67",
        "Average price,,74.17,311.67",
        "Avg.,,74.17,311.67",
        "平均,,74.17,311.67\n最高,,95,400\n最低,,50,200",
        "合计,,{x},{y}\n注：1.面积为建筑面积,,,\n2.价格为成交价,,,",
        "制表人,张三,审核人,李四",
        "Prepared by,J. Smith,Date,2024-01-05",
        "Total,,{x},{y}\nMean,,74.17,312\nMedian,,75,320\nSigned,Ann,,",
    ],
)
def test_summaries_at_the_end_are_skipped(read, both, ending, times):
    text = HEAD + BODY * times + ending.format(x=445 * times, y=1870 * times) + "\n"
    for source in both(text):
        found = read(source)
        assert found.columns["y"] == Y * times
        assert found.notes("total") or found.notes("footer")


@pytest.fixture
def both(saved, workbook):
    return lambda text: (saved(text), workbook([line.split(",") for line in text.splitlines()]))


@pytest.mark.parametrize("times", [2, 400])
@pytest.mark.parametrize("first", ["北京市,c,{x},{y}", ",,{x},{y}", "全市,,74,{y}", "平均,,74,312"])
def test_a_summary_under_the_header_is_skipped(read, both, first, times):
    for source in both(f"{HEAD}{first.format(x=445 * times, y=1870 * times)}\n{BODY * times}"):
        found = read(source)
        assert found.columns["y"] == Y * times
        assert found.notes("total") or found.notes("statistic")


@pytest.mark.parametrize("last", [",,74.17,311.67", ",,445,1871", "Average price,,,311.67"])
def test_means_and_rounded_sums_are_known_by_their_numbers(read, saved, last):
    assert read(saved(f"{HEAD}{BODY}{last}\n")).columns["y"] == Y


@pytest.mark.parametrize("times", [1, 5, 400])
@pytest.mark.parametrize("mark", ["{} Total", "{}小计", "小计", "Subtotal", "{} 汇总"])
def test_subtotals_are_refused_whichever_columns_are_used(read, both, mark, times):
    sums = f",,{445 * times},{1870 * times}\n"
    groups = "".join(BODY * times + mark.format(name) + sums for name in ("North", "South"))
    for source in both(f"{HEAD}{groups}Grand Total,,{890 * times},{3740 * times}\n"):
        with pytest.raises(FitlineError, match="holds totals, and other rows follow"):
            read(source)


def test_a_category_called_total_is_data(read, saved):
    chance = random.Random(0)
    for _ in range(200):
        rows = [
            (chance.choice(["Total", "Partial"]), chance.randint(1, 5), chance.randint(20, 70))
            for _ in range(40)
        ]
        text = "".join(
            f"{loss},{grade},{age},{chance.randint(90, 900)}\n" for loss, grade, age in rows
        )
        assert len(read(saved(f"loss,grade,age,y\n{text}")).columns["y"]) == len(rows)


def test_one_chance_sum_of_a_sparse_column_drops_no_row(read, saved):
    fees = [0, 5000, 0, 0, 0, 5000, 0, 0, 0, 0, 10_000]
    text = "".join(f"street {n},{80 + 7 * n},{fee}\n" for n, fee in enumerate(fees))
    assert read(saved(f"n,area,fee\n{text}")).columns["fee"] == fees


@pytest.mark.parametrize(
    "details",
    [
        "成交表,,,\n填报单位：,某公司,日期：,2024-01-05",
        "Sales,,,\nBy: us,On: Monday,In: EUR,Page: one",
    ],
)
def test_a_line_of_details_as_wide_as_the_table_is_not_its_header(read, both, details):
    for source in both(f"{details}\n{HEAD}{BODY}"):
        assert read(source).columns["y"] == Y


def test_a_long_table_needs_only_some_sums(read, saved):
    assert read(saved(f"{HEAD}{BODY * 2}Beijing,c,74,3740\n")).columns["y"] == Y * 2


@pytest.mark.parametrize("times", [1, 400])
def test_a_total_with_numbers_below_it_is_refused(read, saved, times):
    with pytest.raises(FitlineError, match=r"'Total' in t\.csv holds totals, and other rows"):
        read(saved(f"{HEAD}{BODY * times}Total,,{445 * times},{1870 * times}\nTax,,4,18\n"))


def test_a_sum_that_may_be_chance_stays_with_a_note(read, saved):
    found = read(saved("x,y\n1,2\n2,4\n3,7\n4,8\n5,11\n15,32\n"))
    assert found.columns["y"] == [2, 4, 7, 8, 11, 32]
    assert "read as data. Remove it if it is a total" in found.notes("total")[0]


@pytest.mark.parametrize("rows", range(2, 13))
def test_growing_series_keep_every_row(read, saved, rows):
    fibonacci = [1, 1, 2, 3, 5, 8, 13, 21, 34, 55, 89, 144][:rows]
    doubling = [1, *(2**n for n in range(rows - 1))]
    for series in fibonacci, doubling:
        text = "".join(f"day {n},{10 * v},{100 * v}\n" for n, v in enumerate(series))
        assert len(read(saved(f"g,x,y\n{text}")).columns["x"]) == rows


@pytest.mark.parametrize("last", ["Max,c,55,400", "Average,d,60,260", "e,f,,", "All,c,1,2"])
def test_rows_that_only_sound_like_summaries_stay(read, saved, last):
    found = read(saved(f"{HEAD}{BODY}{last}\n"))
    assert found.columns["n"][-1] == last.partition(",")[0]
    assert not found.table.notes
