"""Reading: a messy file beside a clean one, the parser beside polars, and Excel beside pandas."""

import json
import statistics
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl

from bench.harness import FITLINE, Contest, Gauge, cached_file, process

ROWS_OF_TEXT = 4_000_000
PART = 250_000
UNITS = {"x0": ("", " m²"), "x1": ("$", ""), "x2": ("", "%")}


def parts(rows):
    """Twelve numbers and a category of 50 levels, with three decimals."""
    rng = np.random.default_rng(0)
    for start in range(0, rows, PART):
        size = min(PART, rows - start)
        x = rng.normal(size=(size, 11)) * 100 + 500
        x[:, 1] *= 10
        level = rng.integers(50, size=size)
        y = x @ np.linspace(-1, 1, 11) + level + rng.normal(size=size) * 50
        frame = pl.DataFrame(x.round(3), schema=[f"x{n}" for n in range(11)])
        yield frame.with_columns(y=y.round(3), g="g" + pl.Series(level).cast(pl.String))


def untidy(frame):
    """Decimal commas throughout, thousands points, three units, and blanks in two columns."""
    frame = frame.with_columns(pl.all().cast(pl.String).str.replace(".", ",", literal=True))
    frame = frame.with_columns(pl.col("x1", "y").str.replace(r"(\d)(\d{3},)", "$1.$2"))
    frame = frame.with_columns(
        (before + pl.col(name) + after).alias(name) for name, (before, after) in UNITS.items()
    )
    row = pl.int_range(pl.len())
    return frame.with_columns(
        pl.when(row % 53 > 0).then("x0"), pl.when(row % 97 > 0).then("x3").otherwise(pl.lit("n/a"))
    )


def text_file(name, change=lambda frame: frame, separator=","):
    def write(path):
        with path.open("wb") as stream:
            for number, frame in enumerate(parts(ROWS_OF_TEXT)):
                change(frame).write_csv(stream, include_header=not number, separator=separator)

    return cached_file(name, write)


def messy():
    def slopes(output):
        terms = {term["term"]: term["estimate"] for term in json.loads(output)["terms"]}
        return [terms[f"x{n}"] for n in range(11)]

    files = text_file("reading-clean.csv"), text_file("reading-messy.csv", untidy, ";")
    fits = [process([*FITLINE, "fit", file, "--target", "y", "--json"], slopes) for file in files]
    clean, dirty = zip(*([fit() for fit in fits] for _ in range(3)), strict=True)
    np.testing.assert_allclose(dirty[0].answer, clean[0].answer, atol=0.01)
    seconds = [statistics.median(run.seconds for run in runs) for runs in (clean, dirty)]
    return [
        Gauge(f"seconds, {files[0].stat().st_size / 1e6:.0f} MB clean", seconds[0]),
        Gauge(f"seconds, {files[1].stat().st_size / 1e6:.0f} MB messy", seconds[1]),
        Gauge("messy over clean", seconds[1] / seconds[0], at_most=3),
        Gauge("peak MB, messy", max(run.megabytes for run in dirty), at_most=700),
    ]


def target_sum(path):
    """Read every column, as a fit does."""
    from fitline.tables import open_table

    table = open_table(path)

    def work(readings):
        with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
            return sum(pool.map(lambda p: p.read(readings).column("y").sum(), table.pieces()))

    return table.settle(dict.fromkeys(table.columns), work)


def parsing():
    path = text_file("reading-clean.csv")
    peers = {"polars read_csv, unchecked": lambda: pl.read_csv(path)["y"].sum()}
    return Contest(lambda: target_sum(path), peers, runs=3)


def excel():
    import pandas as pd

    path = cached_file("reading.xlsx", lambda path: next(parts(50_000)).write_excel(path))
    peers = {
        f"pandas with {engine}": lambda e=engine: pd.read_excel(path, engine=e)["y"].sum()
        for engine in ("calamine", "openpyxl")
    }
    return Contest(lambda: target_sum(path), peers, target=1, runs=3)


ROWS = {"messy-csv": messy, "parsing": parsing, "excel": excel}
