import csv
import gzip
import io
import json
import lzma
import random
import tempfile
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

from fitline import limits
from fitline.errors import FitlineError
from fitline.tables import ReadOptions, find_column, match_column, open_table

CLEAN = {"g": ["a", "b", "c"], "x": [1.5, 2, 4], "y": [10, 20, 40]}
BODY = "a,1.5,10\nb,2,20\nc,4,40\n"
TEXT = "g,x,y\n" + BODY


@pytest.mark.parametrize(
    ("text", "note"),
    [
        (TEXT.replace("\n", "\r\n"), None),
        (TEXT.replace("\n", "\r"), None),
        (TEXT.replace("\n", "\r\r\n"), "empty-rows"),
        (TEXT.rstrip(), None),
        ("\ufeff" + TEXT, None),
        (TEXT.replace(",", "\t"), None),
        (TEXT.replace(",", "|"), None),
        (TEXT.replace(",", "   "), None),
        (TEXT.replace(",", " , "), None),
        (TEXT.replace("\n", ",\n"), None),
        ("g,x,y,\n" + BODY, None),
        ("g,x,y\n" + BODY.replace("\n", ",\n"), None),
        ("sep=;\n" + TEXT.replace(",", ";"), None),
        ("# g,x,y\n" + BODY, None),
        (",,,\n,g,x,y\n,a,1.5,10\n,b,2,20\n,c,4,40\n", None),
        ("Sales 2024\n\n" + TEXT, "title"),
        ("Sales,,\nPrinted:,2024-01-31,\n,,\n" + TEXT, "title"),
        ("# Source: a, b, c\n# Exported: today\n" + TEXT, "title"),
        ("Details,Values,\n" + TEXT, "title"),
        ("g,x,y\n,kg,EUR\n" + BODY, "unit"),
        ("g,x,y\nTotal,7.5,70\n" + BODY, "total"),
        (TEXT + "Total,7.5,70\n", "total"),
        (TEXT + "Total of 3 shops,2.5,70\n", "total"),
        (TEXT + "Total,2.5,23.3\n", "total"),
        ("|g|x|y|\n|---|--:|--:|\n|a|1.5|10|\n|b|2|20|\n|c|4|40|\n", "unit"),
        (TEXT + "合计,,70\n\n", "total"),
        (TEXT + ",7.5,70\n", "total"),
        (TEXT + "Total,7.5,70\nAverage,2.5,23.3\n\nSource: the shops\n", "footer"),
        (TEXT.replace("b,", "\n,,\n  \nb,") + ",,\n", "empty-rows"),
    ],
)
def test_each_layout_gives_the_clean_table(read, saved, text, note):
    found = read(saved(text))
    assert found.columns == CLEAN
    assert found.notes(note) if note else not found.table.notes


def test_a_row_that_only_looks_like_a_total_stays(read, saved):
    body = "a,1,20\nb,2,21\n" * 1500
    assert len(read(saved(f"g,x,y\n{body}c,3,90000\n")).columns["x"]) == 3001
    for row in "Total Energies,3,15", "Average,3,15", "d,7.5,70":
        assert read(saved(f"{TEXT}{row}\n")).columns["g"][-1] == row.split(",")[0]
    assert read(saved(f"{TEXT}Total,3,15\nd,1,1\n")).notes("total")
    assert read(saved("g,x\nto: a,1\nb,2\nto: a,\n")).columns["x"] == [1, 2, None]


@pytest.mark.parametrize("label", ["", "All", "全国", "Total of the shops"])
@pytest.mark.parametrize("rows", [20, 3000])
def test_a_last_row_of_sums_is_skipped_whatever_its_label(read, saved, label, rows):
    body = "".join(f"shop {n % 3},{n % 5 + 1},{n % 4 + 20}\n" for n in range(rows))
    found = read(saved(f"g,x,y\n{body}{label},{3 * rows},{21.5 * rows}\n"))
    assert len(found.columns["x"]) == rows
    assert found.notes("total")


@pytest.mark.parametrize("names", ["id,10m wind,2B", "1st Flr SF,3Ssn Porch,y", "g,2023,2024"])
@pytest.mark.parametrize("titles", ["Printed,2024-01-02\nBy,me\n\n", "Printed,2024-01-02,\n,,\n"])
def test_names_that_look_like_numbers_are_found_below_titles(read, saved, names, titles):
    found = read(saved(f"{titles}{names}\n7,1.5,10\n3,2,20\n5,4,40\n"))
    assert found.columns == dict(
        zip(names.split(","), ([7, 3, 5], CLEAN["x"], CLEAN["y"]), strict=True)
    )


@pytest.mark.parametrize("times", [1, 1000])
def test_totals_are_found_above_any_number_of_empty_rows(read, saved, workbook, times):
    text = "g,x,y\n" + BODY * times + "Total,7.5,70\n"
    rows = [line.split(",") for line in text.split()] + [[" "]] * 50
    for source in saved(text + ",,\n" * 100_000), workbook(rows):
        assert read(source).columns["y"] == CLEAN["y"] * times


def test_unusual_headers(read, saved):
    assert open_table(saved(",x,y\n0,1,2\n1,3,4\n")).columns == ["column 1", "x", "y"]
    assert open_table(saved("Sales\ng,2023,2024\na,1,2\nb,3,4\n")).columns == ["g", "2023", "2024"]
    assert read(saved("5.1,3.5,a\n4.9,3,b\n")).columns["x1"] == [5.1, 4.9]
    assert read(saved("x,y\n")).columns == {"x": [], "y": []}


@pytest.mark.parametrize("suffix", ["csv", "parquet", "frame"])
def test_names_are_only_names(read, saved, suffix):
    names = ["</script><b>x", "a.b[0]", "[red]", "^x$", "*", "^.*$"]
    cells = ["=1+1", "a", "2024-01-31", "5 kg", " b ", "1.5"]
    source = pl.DataFrame([cells] * 3000, schema=names, orient="row")
    if suffix != "frame":
        frame, source = source, saved("", f"t.{suffix}")
        getattr(frame, f"write_{suffix}")(source)
    found = {name: values[-1] for name, values in read(source).columns.items()}
    assert found == dict(zip(names, ["=1+1", "a", datetime(2024, 1, 31), 5, "b", 1.5], strict=True))


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("x\n1\n\n3\n", [1, None, 3]),
        ("x\n\n1\n", [None, 1]),
        ("x\n1,5\n2,25\n", [1.5, 2.25]),
        ("floor area\n59 m²\n60 m²\n", [59, 60]),
        ("floor area\n59\n60\n", [59, 60]),
        ("zone\nZone 1\nZone 2\n", ["Zone 1", "Zone 2"]),
        ("country\nDE\nDE\nDE\nNA\nNone\n", ["DE", "DE", "DE", "NA", "None"]),
        ("city name\nNew York\nSan Jose\n", ["New York", "San Jose"]),
    ],
)
def test_a_single_column(read, saved, text, values):
    assert read(saved(text)).columns == {text.split("\n")[0]: values}


@pytest.mark.parametrize("label", ["x^2", "x\u0680"])
def test_text_is_never_taken_for_compressed_bytes(read, saved, label):
    assert read(saved(f"g,y\n{label},1\nb,2\n")).columns == {"g": [label, "b"], "y": [1, 2]}


def test_quotes_as_people_type_them(read, saved):
    found = read(saved('size,name\n1,pipe 5" wide\n2, "a, b"\n3,6" or "7"\n'))
    assert found.columns["name"] == ['pipe 5" wide', "a, b", '6" or "7"']


@pytest.mark.parametrize(
    ("encoding", "header", "label"),
    [
        ("gbk", "面积,房龄,价格", "1"),
        ("gbk", "面积,区域,价格", "朝阳"),
        ("big5", "面積,區域,價格", "臺北市"),
        ("shift_jis", "面積,地域,価格", "しぶや"),
        ("cp1252", "Fläche,Straße,Größe", "München"),
        ("utf-16", "面积,区域,价格", "朝阳"),
        ("utf-16-le", "area,district,price", "north"),
        ("utf-32", "area,district,price", "north"),
    ],
)
def test_encodings_are_read_and_named(read, saved, encoding, header, label):
    path = saved(header + "\n" + f"1.5,{label},3\n" * 600, encoding=encoding)
    found = read(path)
    assert found.table.columns == header.split(",")
    assert next(found.table.pieces()).cells().row(599) == ("1.5", label, "3")
    assert "--encoding" in found.notes("encoding")[0]
    assert not read(path, encoding=encoding).notes("encoding")


@pytest.mark.parametrize("label", ["é", "m²", "€", "北", "°"])
def test_utf8_needs_little_evidence(read, saved, label):
    found = read(saved(f"x,g\n1,a{label}\n2,b\n"))
    assert (found.columns["g"][0], found.table.notes) == (f"a{label}", [])


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "nothing in t.csv"),
        ("x,y\n1,2\n3\n4,5\n", {}, "1 cell in line 3 of t.csv"),
        ("x,y\n1,2\n3", {}, "1 cell in line 3 of t.csv"),
        ("x,y\n1,2,3\n4,5\n6,7\n", {}, "3 cells in line 2 of t.csv"),
        ("x,y,x \n1,2,3\n", {}, "2 columns of t.csv are named 'x'"),
        ('x,y\n1,"a\n2,b\n3,c\n', {}, "quotation mark in line 2"),
        ('x,y\n1,"a\n2,b\n3,"c\n', {}, "quotation mark in line 2"),
        ("x,y\n1,é\n".encode("cp1252"), {"encoding": "utf-8"}, "line 2 of t.csv is not utf-8"),
        (b"\x89PNG\r\n\x1a\n" + random.Random(0).randbytes(5000), {}, "not text"),
        (gzip.compress(TEXT.encode(), mtime=0)[:-9], {}, "damaged"),
        (gzip.compress(gzip.compress(b"x", mtime=0), mtime=0), {}, "Unpack it"),
        (lzma.compress(TEXT.encode()), {}, "Unpack it"),
        (b"PAR1 and no more", {}, "as Parquet"),
        (b"PK\x03\x04 and no more", {}, "as a workbook"),
        (TEXT, {"encoding": "klingon"}, "--encoding 'klingon'"),
        (TEXT, {"delimiter": "ab"}, "--delimiter 'ab'"),
        (TEXT, {"decimal": ";"}, "--decimal ';'"),
        (TEXT, {"date_format": "%Q"}, "--date-format"),
        (TEXT, {"sheet": "a"}, "--sheet does not apply"),
    ],
    ids=lambda value: ascii(value)[:24],
)
def test_bad_files_and_options_are_refused(read, saved, content, options, message):
    with pytest.raises(FitlineError, match=message):
        read(saved(content), **options)


def test_limits(read, saved):
    with pytest.raises(FitlineError, match="20,001 columns"):
        read(saved(",".join(f"c{n}" for n in range(limits.COLUMNS + 1)) + "\n"), delimiter=",")
    long = "a" * limits.CELL_BYTES
    assert read(saved(f"x,y\n1,{long}\n")).columns["y"] == [long]
    for source in saved(f"x,y\n1,{long}a\n"), {"y": [long + "a"]}:
        with pytest.raises(FitlineError, match="longer than the limit"):
            read(source)


def test_a_mistake_is_told_what_was_guessed(saved):
    path = saved("面积,房龄,价格\n1,2,3\n", encoding="gbk")
    message = r"no column 'price'.* Read upload\.csv as GB18030.*--encoding"
    with pytest.raises(FitlineError, match=message), open_table(path, name="upload.csv") as table:
        match_column("price", table.columns)


def test_an_absent_file_gets_a_suggestion(saved):
    with pytest.raises(FitlineError, match=r"Did you mean 'houses\.csv'"):
        open_table(saved(TEXT, "houses.csv").with_name("huoses.csv"))


def test_gzip_and_standard_input_leave_nothing_behind(read, saved, monkeypatch, tmp_path):
    packed = gzip.compress(TEXT.encode("utf-16"))
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(packed)))
    for source in saved(packed, "t[1].csv.gz"), "-":
        found = read(source)
        assert found.columns == CLEAN
        assert list(scratch.iterdir())
        found.table.close()
        assert not list(scratch.iterdir())


def test_names_match_when_only_one_can_be_meant():
    assert match_column("price", ["Price ", "area"]) == "Price "
    assert match_column("floor_area", ["Floor Area"]) == "Floor Area"
    assert match_column("a", ["A", "a"]) == "a"
    assert find_column("x_1_2", ["x_12"]) is None
    with pytest.raises(FitlineError, match="could mean 'Price' and 'PRICE'"):
        match_column("price", ["Price", "PRICE"])
    with pytest.raises(FitlineError, match="Did you mean 'price'"):
        match_column("prise", ["price"])


def test_csv_spectrum(data):
    files = sorted((data / "csv-spectrum").glob("*.csv"))
    assert len(files) == 11
    for path in files:
        cells = pl.concat(piece.cells() for piece in open_table(path, ReadOptions()).pieces())
        expected = json.loads(path.with_suffix(".json").read_text("utf-8"))
        assert cells.fill_null("").to_dicts() == expected, path.name


@pytest.mark.parametrize(
    ("name", "rows", "kinds"),
    [
        ("ames.csv", 2930, (37, 45, 0)),
        ("bike_day.csv", 731, (15, 0, 1)),
        ("california_housing.csv", 20640, (9, 1, 0)),
        ("concrete.xls", 1030, (9, 0, 0)),
        ("howell_height_weight.csv", 544, (4, 0, 0)),
        ("pokemon_go.csv", 75, (16, 11, 0)),
        ("winequality-red.csv", 1599, (12, 0, 0)),
    ],
)
def test_real_tables(read, data, name, rows, kinds):
    found = read(data / "real" / name)
    read_as = [reading.kind for reading in found.readings.values()]
    assert tuple(map(read_as.count, ("number", "category", "date"))) == kinds
    assert {len(values) for values in found.columns.values()} == {rows}


def random_table(rng):
    rows = rng.choice([5, 40, 400])
    words = ["north", "New Town", "a,b", "c;d", 'say "hi"', "two\nlines", "NA", "Zürich"]
    amounts = np.random.default_rng(rng.randrange(99)).normal(size=rows) * 10 ** rng.randrange(7)
    days = [datetime(2020, 1, 1) + timedelta(rng.randrange(999)) for _ in range(rows)]
    columns = {
        "amount": [1234.56, *(None if rng.random() < 0.1 else round(a, 2) for a in amounts[1:])],
        "count": [rng.randrange(100) for _ in range(rows)],
        "label": ["north", *rng.choices(words, k=rows - 1)],
        "code": ["02134", *(f"{rng.randrange(99999):05}" for _ in range(rows - 1))],
        "day": [*days[1:], datetime(2020, 1, 31)],
        "flag": ["true", "false", *rng.choices(["true", "false"], k=rows - 2)],
    }
    return {name: columns[name] for name in rng.sample(list(columns), len(columns))}


def in_random_dialect(table, rng):
    thousands, decimal = rng.choice([("", "."), ("", ","), (",", "."), (".", ","), (" ", ",")])
    marks = str.maketrans({",": thousands, ".": decimal})
    amount = rng.choice(["{}", "{} kg", "${}", "{}%"])
    blank = rng.choice(["", "NA", "n/a", "null"])
    day = rng.choice(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%Y/%m/%d %H:%M"])
    spell = {
        "amount": lambda v: blank if v is None else amount.format(f"{v:,.2f}".translate(marks)),
        "day": lambda v: v.strftime(day),
        "flag": rng.choice([str.upper, str.title, str.lower]),
    }
    padded = rng.choice(["{}", "{}", " {} "]).format
    rows = list(
        zip(*([padded(spell.get(n, str)(v)) for v in table[n]] for n in table), strict=True)
    )
    rows.insert(rng.randrange(len(rows)), rng.choice([[], [""] * len(table)]))
    text = io.StringIO()
    csv.writer(
        text,
        delimiter=rng.choice(",;\t|"),
        quoting=rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        lineterminator=rng.choice(["\n", "\r\n"]),
    ).writerows([*rng.choice([[], [["Report"], []]]), list(table), *rows])
    content = text.getvalue().encode(rng.choice(["utf-8", "utf-8-sig", "utf-16"]))
    return rng.choice([bytes, gzip.compress])(content)


@pytest.mark.parametrize("seed", range(60))
def test_random_tables_in_random_dialects_read_back(read, saved, small_pieces, seed):
    rng = random.Random(seed)
    table = random_table(rng)
    assert read(saved(in_random_dialect(table, rng))).columns == table
