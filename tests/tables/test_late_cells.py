"""A type decided from the first rows must still hold at the last."""

import pickle
from datetime import datetime

import pytest

from fitline.errors import FitlineError
from fitline.tables.meaning.cells import Disagreement

pytestmark = pytest.mark.usefixtures("small_pieces")
EARLY = 500


@pytest.mark.parametrize(
    ("early", "late", "first", "last"),
    [
        ("1", "2.5", 1, 2.5),
        ("1", "2,5", 1, 2.5),
        ("1", "n/a", 1, None),
        ("1", "NaN", 1, None),
        ("1.5", "1,234.5", 1.5, 1234.5),
        ("1,5", "1.234", 1.5, 1234),
        ("1.234", "1,5", 1234, 1.5),
        ("1,234", "1,5", 1.234, 1.5),
        ("1,234", "1.5", 1234, 1.5),
        ("5", "$6", 5, 6),
        ("10001", "02134", "10001", "02134"),
        ("10001", " 02134", "10001", "02134"),
        ("007", "1.5", 7, 1.5),
        ("NA", "north", "NA", "north"),
        ("", "2024-01-31", None, datetime(2024, 1, 31)),
        ("", "5 kg", None, 5),
        ("03/04/2024", "25/04/2024", datetime(2024, 4, 3), datetime(2024, 4, 25)),
        ("03/04/2024", "04/25/2024", datetime(2024, 3, 4), datetime(2024, 4, 25)),
        ("2024-01-31", "25/04/2024", datetime(2024, 1, 31), datetime(2024, 4, 25)),
    ],
)
def test_a_late_cell_changes_the_reading(column, early, late, first, last):
    assert column([early] * EARLY + [late]).columns["x"] == [first] * EARLY + [last]


@pytest.mark.parametrize(
    ("early", "late"),
    [
        ("1.5", "oops"),
        ("1.5", "-inf"),
        ("1.5", "2,5"),
        ("1,5", "2.5"),
        ("5", "5 kg"),
        ("5 kg", "5 lb"),
        ("5 kg", "5"),
        ("25/04/2024", "04/25/2024"),
        ("01/01/2024", "03/04/2024"),
        ("2024-01-31", "03/04/2024"),
    ],
)
def test_a_late_cell_is_refused_with_its_line(column, early, late):
    with pytest.raises(FitlineError, match=f"'{late}' in line {EARLY + 2} of t.csv"):
        column([early] * EARLY + [late, early])


def test_late_numbers_do_not_become_labels(column):
    with pytest.raises(FitlineError, match="'pending' in line 2"):
        column(["pending"] * 100 + [f"{n}.5" for n in range(400)])


def test_a_late_third_word_is_no_truth_value(column):
    assert not column(["yes", "no"] * EARLY + ["maybe"]).readings["x"].boolean


def test_a_late_second_truth_value_completes_the_pair(column):
    reading = column(["Yes"] * EARLY + ["No"]).readings["x"]
    assert (reading.boolean, reading.truths) == (True, "No/Yes")


def test_a_clean_file_is_read_once(column):
    assert column(["1"] * EARLY + ["2.5", "", "NA"]).runs == 1


def test_a_late_encoding_is_found_and_named(read, saved):
    text = "x,city\n" + "1,Paris\n" * 40_000 + "2,Besançon près de la forêt\n" * 3
    found = read(saved(text, encoding="cp1252"))
    assert found.columns["city"][-1] == "Besançon près de la forêt"
    assert "--encoding" in found.notes("encoding")[0]


@pytest.mark.parametrize("late", ["3", "3,4,5", "3\n3,4,5"])
def test_a_late_ragged_row_is_refused_even_in_unread_columns(read, saved, late):
    path = saved("x,y\n" + "1,2\n" * EARLY + late + "\n1,2\n")
    with pytest.raises(FitlineError, match=f"cells? in line {EARLY + 2} of t.csv"):
        read(path, {"x": None})


def test_pieces_are_cut_between_rows_and_rows_are_located(read, saved):
    rows = "".join(f'{n},"one\n{n},two ""x""\nthree"\n\n' for n in range(EARLY))
    found = read(saved(f"x,text\n{rows}Total,\n"), ship=True)
    assert len(list(found.table.pieces())) > 4
    assert found.columns["x"] == list(range(EARLY))
    assert found.columns["text"][77] == 'one\n77,two "x"\nthree'
    assert found.table.locate(400) == "line 1602 of t.csv"


def test_what_travels_between_processes_is_small(read, saved):
    piece = next(read(saved("x,y\n" + "1,2\n" * 5000)).table.pieces())
    assert len(pickle.dumps(piece)) < 1000
    assert pickle.loads(pickle.dumps(Disagreement({"x": ["a"]}))).cells == {"x": ["a"]}
