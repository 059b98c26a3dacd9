"""One table saved in many ways gives one model, and each model predicts from every other way."""

import csv
import gzip
import io
from datetime import date, timedelta

import numpy as np
import pytest
import xlsxwriter
import xlwt

import fitline
from fitline.tables import typed_in

# Predicting from a file warns of each guess, and the guesses are tested elsewhere.
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
HEADER = ["區域", "面積", "day", "zip", "garden", "price"]


def make_rows():
    rng = np.random.default_rng(0)
    for n in range(40):
        area, day = round(rng.uniform(40, 200), 1), date(2024, 1, 31) + timedelta(n * 37 % 300)
        price = round(2000 * area + 9000 * (n % 3) + rng.normal() * 3000, 2)
        district, code = ["臺北", "高雄", "新竹"][n % 3], ["02134", "10001"][n % 2]
        yield [district, area, day, code, n % 5 < 2, price]


ROWS = list(make_rows())


def spelled(area="{}", price="{}", marks=",.", day="%Y-%m-%d", truth=str.lower):
    swap = str.maketrans(",.", marks)
    return [
        [
            g,
            area.format(a).translate(swap),
            d.strftime(day),
            code,
            truth(str(garden)),
            price.format(p).translate(swap),
        ]
        for g, a, d, code, garden, p in ROWS
    ]


def laid_out(rows):
    total = ["Total", None, None, None, None, round(sum(row[-1] for row in ROWS), 2)]
    page = [["Sales"], [], HEADER, [None, "m2", None, None, None, "$"], *rows[:9], [], *rows[9:]]
    return [[None, *row, *[None] * (len(HEADER) - len(row))] for row in [*page, total]]


def as_text(page, encoding="utf-8", **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(page)
    return text.getvalue().encode(encoding)


def as_xlsx(page):
    stream = io.BytesIO()
    with xlsxwriter.Workbook(stream, {"default_date_format": "dd/mm/yyyy"}) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(page):
            sheet.write_row(number, 0, row)
    return stream.getvalue()


def as_xls(page):
    book, stream = xlwt.Workbook(), io.BytesIO()
    sheet, dated = book.add_sheet("Data"), xlwt.easyxf(num_format_str="dd/mm/yyyy")
    for number, row in enumerate(page):
        for position, cell in enumerate(row):
            sheet.write(number, position, cell, *[dated] * isinstance(cell, date))
    book.save(stream)
    return stream.getvalue()


SPELLINGS = {
    "plain": spelled(),
    "european": spelled("{} m²", "{:,.2f} €", ".,", "%d.%m.%Y"),
    "american": spelled(" {} ", "{:,.2f}", ",.", "%m/%d/%Y", str.upper),
}
WAYS = {
    **{name: as_text([HEADER, *rows]) for name, rows in SPELLINGS.items()},
    **{f"{name} workbook": as_xlsx([HEADER, *rows]) for name, rows in SPELLINGS.items()},
    **{e: as_text([HEADER, *spelled()], e) for e in ("gbk", "big5", "shift_jis", "utf-8-sig")},
    "semicolons": as_text([HEADER, *spelled(marks=".,", day="%d/%m/%y")], delimiter=";"),
    "utf-16 tabs": as_text([HEADER, *spelled()], "utf-16", delimiter="\t"),
    "gzip": gzip.compress(as_text([HEADER, *spelled()], quoting=csv.QUOTE_ALL)),
    "laid out": as_text(laid_out(spelled())),
    "xlsx": as_xlsx([HEADER, *ROWS]),
    "xlsx laid out": as_xlsx(laid_out(ROWS)),
    "xls": as_xls([HEADER, *ROWS]),
}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ways")
    for name, content in WAYS.items():
        (folder / name).write_bytes(content)
    return {name: folder / name for name in WAYS}


@pytest.fixture(scope="module")
def clean():
    return fitline.fit([dict(zip(HEADER, row, strict=True)) for row in ROWS], "price")


@pytest.mark.parametrize("way", WAYS)
def test_each_way_gives_the_clean_model_and_predicts_from_the_others(files, clean, tmp_path, way):
    fitline.fit(files[way], "price").save(tmp_path / "model.json")
    model = fitline.load(tmp_path / "model.json")
    assert model.terms["term"].to_list() == clean.terms["term"].to_list()
    np.testing.assert_allclose(model.terms["estimate"], clean.terms["estimate"], rtol=1e-9)
    expected = clean.predict(files["plain"])
    for other, path in files.items():
        np.testing.assert_allclose(model.predict(path), expected, rtol=1e-9, err_msg=other)
    for rows in SPELLINGS.values():
        typed = typed_in(dict(zip(HEADER, rows[0], strict=True)))
        np.testing.assert_allclose(model.predict(typed), expected[:1], rtol=1e-9)
    assert clean.evaluate(files[way])["rmse"] == pytest.approx(clean.scores["train"]["rmse"])


def test_an_empty_line_of_a_single_column_is_predicted(saved):
    model = fitline.fit({"x": [1, 2, 3, 4], "y": [2, 4, 6, 8]}, "y")
    found = model.predict_table(saved("x\n1\n\n3\n"))
    assert found["prediction"].gather([0, 2]).to_list() == pytest.approx([2, 6])
    assert found["note"].is_not_null().to_list() == [False, True, False]
