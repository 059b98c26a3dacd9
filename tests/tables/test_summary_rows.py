"""Totals, averages and sign-offs are never data, and data is never taken for them."""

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
        "Total,,{x},{y}\nMean,,74.17,312\nMedian,,75,320\nSigned,Ann,,",
    ],
)
def test_summaries_at_the_end_are_skipped(read, saved, workbook, ending, times):
    text = HEAD + BODY * times + ending.format(x=445 * times, y=1870 * times) + "\n"
    for source in saved(text), workbook([line.split(",") for line in text.splitlines()]):
        found = read(source)
        assert found.columns["y"] == Y * times
        assert found.notes("total") or found.notes("footer")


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
