"""The page in real Chromium. Tests wait for what they expect, and never for a length of time."""

import json
import re
import shlex
from pathlib import Path

import polars as pl
import pytest
from playwright.sync_api import expect

import fitline
from fitline import cli


def as_file(text, name, encoding="utf-8"):
    return {"name": name, "mimeType": "text/csv", "buffer": text.encode(encoding)}


def batch(page):
    return page.locator("#readout dd").nth(1)


def picture(page, chart):
    return page.locator(f"#scene [data-chart={chart}] canvas").last.evaluate("c => c.toDataURL()")


def download(page, action):
    with page.expect_download() as started:
        action()
    return Path(started.value.path())


def train_slowly(page, **fields):
    """At two batches a second, this many epochs outlast any test."""
    page.get_by_label("Gradient descent").check()
    for label, text in {"Epochs": "1000", **fields}.items():
        page.get_by_label(label, exact=True).fill(text)
    page.locator("#fit").click()
    expect(page.locator("#status")).to_have_text("training")


def test_from_upload_to_download_with_chinese_headers(page, studio, flats, tmp_path, monkeypatch):
    page.goto(studio.address)
    expect(page.locator("#status")).to_have_text("finished")  # the opening lesson plays by itself
    page.locator("#file").set_input_files(as_file(flats, "房价.csv", "gbk"))
    expect(page.locator(".preview thead bdi")).to_have_text(["面积", "房龄", "区", "价格"])
    expect(page.locator(".preview .kind")).to_have_text(["number", "number", "category", "number"])
    expect(page.locator("[data-chart=scatter] canvas")).to_have_count(3)
    expect(page.get_by_label("Target")).to_have_value("价格")

    studio.ask("speed", {"name": "2"})
    page.get_by_role("checkbox", name="区").uncheck()
    train_slowly(page)
    page.get_by_role("button", name="Pause").click()
    expect(page.locator("#status")).to_have_text("paused")
    steps = studio.workspace.selected.moment.steps
    expect(batch(page)).to_have_text(f"{steps:,}")
    expect(page.locator("[data-chart=surface] canvas")).to_be_visible()
    before = picture(page, "fit")
    page.get_by_role("button", name="Step one batch").click()
    expect(batch(page)).to_have_text(f"{steps + 1:,}")
    studio.until(lambda: picture(page, "fit") != before)
    page.get_by_label("Speed").select_option("Full speed")
    page.get_by_role("button", name="Play").click()
    expect(page.locator("#status")).to_have_text("finished")
    expect(page.locator("#runs tbody th")).to_have_text(["Run 1", "Reference"])

    page.get_by_role("tab", name="Results").click()
    expect(page.locator(".equation")).to_contain_text("× 面积")
    saved = download(page, page.get_by_role("button", name="Model").click)
    report = download(page, page.get_by_role("button", name="Report").click)
    assert "房龄" in report.read_text("utf-8")
    command = page.locator("#command").inner_text()
    monkeypatch.chdir(tmp_path)
    Path("房价.csv").write_text(flats, "gbk")
    assert cli.run([*shlex.split(command)[1:], "--out", "m.json"]) == 0
    assert json.loads(Path("m.json").read_bytes()) == json.loads(saved.read_bytes())

    page.get_by_role("tab", name="Predict").click()
    page.locator("#predict").get_by_label("面积").fill("100")
    page.locator("#predict").get_by_label("房龄").fill("10")
    row = fitline.load(saved).predict_table({"面积": [100], "房龄": [10]}).row(0, named=True)
    assert row["prediction"] == pytest.approx(325, abs=8)
    expect(page.locator("#prediction")).to_have_text(f"{row['prediction']:.2f}")
    expect(page.locator("#interval strong")).to_have_text(f"{row['low']:.2f} to {row['high']:.2f}")
    new = as_file("房龄,面积\n10,100\n", "新.csv")
    written = download(page, lambda: page.locator("#predict-file").set_input_files(new))
    assert pl.read_csv(written)["prediction"].item() == pytest.approx(row["prediction"])


def test_a_reload_a_second_tab_and_the_keyboard_share_one_run(page, studio, flats):
    studio.upload(flats)
    studio.ask("speed", {"name": "2"})
    page.goto(studio.address)
    train_slowly(page, **{"Hidden layers": "4"})
    page.locator("#main").focus()
    page.keyboard.press("r")
    expect(page.locator("#status")).to_have_text("paused")
    expect(batch(page)).to_have_text("0")
    page.keyboard.press("ArrowRight")
    expect(batch(page)).to_have_text("1")

    page.get_by_label("Learning rate").fill("0.5")  # a draft, not yet run
    page.reload()
    expect(batch(page)).to_have_text("1")
    expect(page.get_by_label("Learning rate")).to_have_value("0.5")
    other = page.context.new_page()
    other.goto(studio.address)
    expect(other.locator("[data-chart=network] canvas")).to_be_visible()
    expect(other.get_by_label("Hidden layers")).to_have_value("4")
    other.get_by_role("button", name="Step one batch").click()
    page.bring_to_front()
    expect(batch(page)).to_have_text("2")


def test_a_run_that_diverges_says_why_and_the_next_one_works(page, studio, flats):
    studio.upload(flats)
    studio.ask("speed", {"name": "full"})
    page.goto(studio.address)
    page.get_by_label("Gradient descent").check()
    page.get_by_label("Optimizer").select_option("sgd")
    page.get_by_label("Learning rate").fill("5")
    page.locator("#fit").click()
    expect(page.locator("#run-problem")).to_have_text(re.compile("diverged.*Lower --lr from 5"))
    page.get_by_label("Learning rate").fill("")
    page.locator("#fit").click()
    expect(page.locator("#status")).to_have_text("finished")
    expect(page.locator("#run-problem")).to_be_hidden()
    expect(page.locator("#runs .status")).to_have_text(["diverged", "finished", "finished"])


def test_names_stay_text_and_fit_a_narrow_dark_window(page, studio):
    names = ["</script><b>x", "a.b[0]", "<img src=x>", "__proto__", "[red]"]
    rows = [f"{i % 7},{i * i % 11},<i>{i % 2}</i>,{i % 5},{i * 37 % 23}" for i in range(40)]
    studio.upload("\n".join([",".join(names), *rows]), "<u>t.csv")
    page.set_viewport_size({"width": 380, "height": 700})
    page.emulate_media(color_scheme="dark")
    page.goto(studio.address)
    expect(page.locator(".preview thead bdi")).to_have_text(names)
    expect(page.locator("#source-name")).to_have_text("<u>t.csv")
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    page.get_by_role("button", name="Settings").click()
    page.locator("#fit").click()
    expect(page.get_by_role("rowheader", name="<img src=x>[<i>1</i>]")).to_be_visible()
    expect(page.locator("[data-chart=coefficients] canvas").first).to_be_visible()
    assert page.locator("#main").evaluate("main => main.scrollWidth <= innerWidth")
    page.get_by_role("tab", name="Results").press("ArrowRight")
    expect(page.locator("#prediction")).to_have_text(re.compile(r"\d"))
    expect(page.locator("#predict .field bdi")).to_have_text(names[:-1])
    expect(page.locator("b, i, u, main img")).to_have_count(0)
