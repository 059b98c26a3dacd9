"""The report and the picture: what each adds to a whole `fitline fit`, and the report's size."""

import statistics
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from bench.harness import FITLINE, Gauge, cached_file, process

HOUSES = Path(__file__).parents[2] / "examples" / "houses.csv"
RUNS = 3


def million_rows(path):
    """Ten numbers and a category of 50 levels."""
    rng = np.random.default_rng(0)
    x, level = rng.normal(size=(1_000_000, 10)), rng.integers(50, size=1_000_000)
    y = x @ np.linspace(-1, 1, 10) + level / 10 + rng.normal(size=len(x))
    frame = pl.DataFrame(x.round(4), schema=[f"x{n}" for n in range(10)])
    frame.with_columns(g="g" + pl.Series(level).cast(pl.String), y=y.round(4)).write_csv(path)


def added(data, target):
    with tempfile.TemporaryDirectory() as folder:
        page, picture = Path(folder, "report.html"), Path(folder, "fit.png")
        fit = [*FITLINE, "fit", data, "--target", target]
        runners = [process(fit + more) for more in ([], ["--report", page], ["--plot", picture])]
        rounds = [[run().seconds for run in runners] for _ in range(RUNS)]
        alone, reported, plotted = map(statistics.median, zip(*rounds, strict=True))
        return [
            Gauge("seconds, the fit alone", alone),
            Gauge("seconds that --report adds", reported - alone, at_most=3),
            Gauge("seconds that --plot adds", plotted - alone),
            Gauge("report MB", page.stat().st_size / 1e6, at_most=2),
        ]


ROWS = {
    "million-rows": lambda: added(cached_file("report.csv", million_rows), "y"),
    "small": lambda: added(HOUSES, "price"),
}
