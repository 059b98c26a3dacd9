"""Pictures, the report and the notebook, and users' text in each."""

import re
import shutil
import subprocess
import sys
from html.parser import HTMLParser

import numpy as np
import polars as pl
import pytest

import fitline

COLUMNS = ["</script><b>x", "a.b[0]", "[red]", 'a\\b "c"']
LEVELS = ["=1+1", "if", "__proto__", "北区", "#2f5fe0"]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.texts = set(), [], set()
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes

    def handle_data(self, text):
        self.texts.add(text.strip())


@pytest.fixture(scope="module")
def model():
    rng = np.random.default_rng(0)
    table = {name: rng.normal(size=100) for name in COLUMNS} | {"区\x07域": LEVELS * 20}
    price = sum(table[name] for name in COLUMNS) + rng.normal(size=100)
    return fitline.fit(pl.DataFrame(table | {"价格": price}), "价格")


@pytest.fixture(scope="module")
def report(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    model.report(path)
    return path


def test_names_are_drawn_as_typed(model, texts):
    assert {*COLUMNS, *LEVELS, "价格", "区 域"} <= set(texts(model.chart("scatter").to_svg("dark")))


def test_pictures_are_saved_by_their_suffix(model, tmp_path):
    for name, start in (("a.PNG", b"\x89PNG"), ("a.svg", b"<svg")):
        model.chart("importance").save(tmp_path / name)
        assert (tmp_path / name).read_bytes().startswith(start)


def test_every_point_is_in_the_picture(model):
    assert model.chart("fit").to_svg().count("<circle") == 100


def test_the_report_holds_everything_and_runs_nothing(model, report):
    page = Page(report.read_text(encoding="utf-8"))
    assert not page.tags & {"script", "b", "iframe", "img"}
    assert {
        *COLUMNS,
        *LEVELS,
        "A model of 价格",
        f"{model.scores['held_out']['r2']:.4f}",
    } <= page.texts
    ids = [value for key, value in page.attributes if key == "id"]
    assert len(ids) == len(set(ids)) and set(model.charts) <= set(ids)
    links = [value for key, value in page.attributes if key in ("href", "src")]
    assert all(link == "data:," or link[1:] in ids for link in links)


def test_the_report_of_a_loaded_model_says_where_its_rows_are_from(model_of, houses, tmp_path):
    model_of("descent").save(tmp_path / "model.json")
    loaded, path = fitline.load(tmp_path / "model.json"), tmp_path / "report.html"
    loaded.report(path)
    assert "holds no rows" in path.read_text(encoding="utf-8")
    loaded.report(path, data=houses)
    assert re.search('The charts draw the rows of.*id="residuals"', path.read_text("utf-8"), re.S)


def test_a_notebook_needs_no_network(model):
    page = Page(model._repr_html_())
    assert set(COLUMNS) <= page.texts and not page.tags & {"script", "b"}
    assert [v[:14] for key, v in page.attributes if key == "src"] == ["data:image/png"]
    assert model.chart("qq")._repr_svg_().startswith("<svg")


def test_drawing_loads_neither_altair_nor_numba():
    code = (
        "import sys, fitline; fitline.fit([1, 2, 3, 4], [1, 3, 4, 8]).chart('fit').spec();"
        "print({'altair', 'numba', 'vl_convert'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")
def test_the_report_in_a_browser_is_dark_narrow_and_printable(report):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 360, "height": 700}, color_scheme="dark")
        requests, messages = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: messages.append(message.text))
        page.goto(report.as_uri())
        point = "getComputedStyle(document.querySelector('circle')).fill"
        assert page.evaluate(point) == "rgb(126, 162, 255)"
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        page.emulate_media(media="print")
        assert page.evaluate(point) == "rgb(47, 95, 224)"
        assert requests == [report.as_uri()] and not messages
        browser.close()
