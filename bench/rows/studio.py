"""The studio in real Chromium: its first chart, frame rate, Pause, and cost to training."""

import os
import re
import shutil
import statistics
import subprocess
import tempfile
import time
from contextlib import contextmanager

import numpy as np

from bench.harness import FITLINE, Gauge, cached_file

ENDLESS = {"epochs": 100_000, "lr": 0.001}
# Counts the frames that were drawn with newer training in them than the frame before.
COUNT_FRAMES = """seconds => new Promise((resolve) => {
    const seen = new Set();
    document.getElementById("scene").addEventListener("drawn", (e) => seen.add(e.detail.steps));
    const start = performance.now();
    setTimeout(() => resolve(seen.size / (performance.now() - start) * 1000), seconds * 1000);
})"""
# The page says "paused" only once the training thread has come to rest.
TIME_PAUSE = """() => new Promise((resolve) => {
    const status = document.getElementById("status"), start = performance.now();
    const seconds = () => (performance.now() - start) / 1000;
    const done = () => status.textContent === "paused" && resolve(seconds());
    new MutationObserver(done).observe(status, { childList: true });
    document.getElementById("play").click();
})"""


def table(rows, features):
    def write(path):
        import polars as pl

        random = np.random.default_rng(0)
        x = random.standard_normal((rows, features))
        y = x @ np.arange(1, features + 1) + np.sin(2 * x[:, 0]) + random.standard_normal(rows)
        pl.DataFrame({**{f"c{i}": column for i, column in enumerate(x.T)}, "y": y}).write_csv(path)

    return str(cached_file(f"studio-{rows}x{features}.csv", write))


@contextmanager
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


def new_page(chromium):
    return chromium.new_page(viewport={"width": 1440, "height": 900})


def seconds_to_first_chart(chromium, arguments, **environment):
    """From starting the command, in a browser that is open but has nothing cached."""
    page = new_page(chromium)
    time.sleep(0.3)
    start = time.perf_counter()
    with subprocess.Popen(
        [*FITLINE, *arguments],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env={**os.environ, "BROWSER": "true", **environment},
    ) as command:
        try:
            page.goto(re.search(r"http\S+", command.stdout.readline())[0], wait_until="commit")
            page.wait_for_function("document.querySelector('.plot[data-size] canvas')")
            return time.perf_counter() - start
        finally:
            page.close()
            command.terminate()


def first_chart():
    data = table(2_000, 5)
    commands = {
        "fitline studio": ["studio"],
        "fitline studio DATA": ["studio", data],
        "fitline fit --watch": ["fit", data, "--target", "y", "--optimizer", "adam", "--watch"],
    }
    with browser() as chromium, tempfile.TemporaryDirectory() as nothing_cached:
        seconds_to_first_chart(chromium, ["studio"])
        gauges = [
            Gauge(
                f"seconds to the first chart, {name}",
                statistics.median(seconds_to_first_chart(chromium, words) for _ in range(3)),
                at_most=2,
            )
            for name, words in commands.items()
        ]
        once = seconds_to_first_chart(chromium, ["studio"], XDG_CACHE_HOME=nothing_cached)
    return [*gauges, Gauge("the first time ever, when the charting library is built", once)]


@contextmanager
def watched(chromium, data, keywords):
    """A page that shows a run at full speed, paused before its first step."""
    from fitline.studio.server import serving
    from fitline.studio.settings import Settings
    from fitline.studio.sources import File, Source
    from fitline.studio.workspace import Workspace

    workspace = Workspace()
    workspace.open(Source.read(File.given(data), {}))
    workspace.set_speed("full")
    workspace.press(workspace.start(Settings("y", keywords)).id, "reset")
    with serving(workspace, 0) as address, new_page(chromium) as page:
        page.goto(address)
        page.wait_for_selector("#status.paused")
        page.wait_for_selector("#scene figure:last-child canvas")
        yield page, workspace


def live():
    from fitline.studio.workspace import LiveView

    runs = {
        "a line over 2,000 points": (table(2_000, 1), {"optimizer": "sgd", "batch_size": 1}, None),
        "2,000 moving points, 64-64 network": (table(20_000, 5), {"hidden": "64,64"}, ""),
    }
    gauges = []
    with browser() as chromium:
        for name, (data, keywords, column) in runs.items():
            with watched(chromium, data, keywords | ENDLESS) as (page, workspace):
                workspace.view = LiveView(column=column)
                page.click("#play")
                page.wait_for_timeout(1000)
                frames = page.evaluate(COUNT_FRAMES, 3)
                pauses = []
                for _ in range(5):
                    pauses.append(page.evaluate(TIME_PAUSE))
                    page.click("#play")
                    page.wait_for_timeout(300)
            gauges += [
                Gauge(f"frames a second, {name}", frames, at_least=20),
                Gauge("  seconds for Pause to take hold, slowest of 5", max(pauses), at_most=0.3),
            ]
    return gauges


def slowdown(rows, features, **keywords):
    """Whole fits in turn, through the library and in the studio.

    On the Data view the page is sent every frame and draws none, which tells the studio's own
    cost from that of a browser on the same cores.
    """
    import fitline

    data, ratios = table(rows, features), {"train": [], "data": []}
    fitline.fit(data, "y", **keywords | {"epochs": 1})
    with browser() as chromium, watched(chromium, data, keywords) as (page, workspace):
        workspace.press(workspace.selected.id, "stop")
        for view in [*ratios] * 3:
            page.click(f"#tab-{view}")
            page.wait_for_selector(f"#{view} figure:last-child canvas")
            page.wait_for_timeout(300)
            start = time.perf_counter()
            alone = fitline.fit(data, "y", **keywords)
            middle = time.perf_counter()
            workspace.press(workspace.selected.id, "play")
            workspace.selected.ended.wait()
            ratios[view].append((time.perf_counter() - middle) / (middle - start))
            assert workspace.selected.model.history == alone.history
    drawn, sent = map(statistics.median, ratios.values())
    return [
        Gauge("time watched over time unwatched", drawn, at_most=1.1),
        Gauge("  with the frames sent but not drawn", sent),
    ]


ROWS = {
    "first-chart": first_chart,
    "live": live,
    "watching-a-line": lambda: slowdown(20_000, 1, optimizer="sgd", epochs=5000),
    "watching-a-network": lambda: slowdown(20_000, 5, hidden="32,16", epochs=200),
}
