"""Scale: 100 million rows, Dask-ML on the same files, and the cost of terms and of workers.

A large table is one generated part under many links, so it is read from the page cache.
"""

import json
import os
import statistics
import time
from contextlib import ExitStack

import numpy as np
import polars as pl

from bench.harness import FITLINE, Contest, Gauge, cached_file, process

MILLION = 1_000_000
CEILING = 700
_clusters = ExitStack()


def part(rows, terms):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, terms))
    signal = x @ np.linspace(-1, 1, terms)
    frame = pl.DataFrame(x, schema=[f"x{n}" for n in range(terms)])
    return frame.with_columns(y=signal + rng.logistic(size=rows))


def folder(parts, kind="parquet", terms=10, rows=MILLION, classes=False, by_pandas=False):
    def write(path):
        frame = part(rows, terms)
        if classes:
            frame = frame.with_columns((pl.col("y") > 0).cast(pl.Int8))
        if kind == "csv":
            frame.write_csv(path, float_precision=4)
        elif by_pandas:  # in one row group, where polars writes eight
            frame.to_pandas().to_parquet(path)
        else:
            frame.write_parquet(path)

    name = f"scale-{rows}x{terms}{'-classes' * classes}{'-pandas' * by_pandas}.{kind}"
    first = cached_file(name, write)

    def link(path):
        path.mkdir(exist_ok=True)
        for number in range(parts):
            (path / f"{number:03}.{kind}").hardlink_to(first)

    return cached_file(f"{name}-times-{parts}", link)


def fit_command(path, *options):
    def estimates(output):
        return [term["estimate"] for term in json.loads(output)["terms"]]

    return process([*FITLINE, "fit", path, "--target", "y", "--json", *options], estimates)()


def growth(kind, terms):
    """Copies of one part have that part's coefficients, which checks the answer."""
    one, *runs = (fit_command(folder(parts, kind, terms)) for parts in (1, 25, 50, 100))
    gauges = []
    for parts, run in zip((25, 50, 100), runs, strict=True):
        np.testing.assert_allclose(run.answer, one.answer, atol=1e-9)
        gauges.append(Gauge(f"seconds, {parts} million rows", run.seconds))
        gauges.append(Gauge(f"peak MB, {parts} million rows", run.megabytes, at_most=CEILING))
    ratio = runs[2].seconds / runs[0].seconds / 4
    return [*gauges, Gauge("time per row, 100 million over 25", ratio, at_most=1.15)]


def model(*options, classes=False):
    few, many = (fit_command(folder(parts, classes=classes), *options) for parts in (5, 20))
    return [
        Gauge("seconds, 20 million rows", many.seconds),
        Gauge("peak MB, 5 million rows", few.megabytes),
        Gauge("peak MB, 20 million rows", many.megabytes, at_most=CEILING),
    ]


def use(command, *options):
    saved = cached_file("scale-model.json", lambda path: fit_command(folder(1), "--out", path))
    run = process([*FITLINE, command, saved, folder(100), *options])()
    return [Gauge("seconds", run.seconds), Gauge("peak MB", run.megabytes, at_most=CEILING)]


def local_cluster(workers):
    """Dask's own, as a user would start it."""
    from distributed import Client, LocalCluster

    cluster = LocalCluster(
        n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    )
    return _clusters.enter_context(Client(_clusters.enter_context(cluster), set_as_default=False))


def coefficients(path, scheduler=None, **options):
    import fitline

    return fitline.fit(path, "y", scheduler=scheduler, **options).terms["estimate"].to_numpy()


def dask_ml(on_cluster, by_pandas=False):
    """Dask-ML at its best: the rows kept in memory, and the one Newton step that is exact."""
    import dask
    import dask.dataframe as dd
    from dask_ml.linear_model import LinearRegression

    path = folder(20, by_pandas=by_pandas)
    client = local_cluster(os.cpu_count()) if on_cluster else None

    def peer():
        with dask.config.set(scheduler=client or "threads"):
            rows = dd.read_parquet(path).to_dask_array(lengths=[MILLION] * 20).persist()
            fitted = LinearRegression(solver="newton", max_iter=0).fit(rows[:, :-1], rows[:, -1])
        return [fitted.intercept_, *fitted.coef_]

    return Contest(lambda: coefficients(path, client, cv=0), {"Dask-ML": peer}, 2, 1e-9, runs=3)


def median_seconds(work):
    def once():
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return statistics.median(once() for _ in range(3))


def terms():
    """The same 200 million cells, in tables of three widths."""
    paths = {
        width: folder(20, terms=width, rows=10 * MILLION // width) for width in (10, 100, 1000)
    }
    return [
        Gauge(f"seconds, {width:,} terms", median_seconds(lambda path=path: coefficients(path)))
        for width, path in paths.items()
    ]


def workers():
    """One core each. The client's share of a core bounds how many workers it can feed."""
    import psutil

    path, gauges = folder(20), []
    for count in range(1, min(os.cpu_count(), 8) + 1):
        with _clusters:
            client = local_cluster(count)
            for core, pid in enumerate(client.run(os.getpid).values()):
                for thread in psutil.Process(pid).threads():
                    os.sched_setaffinity(thread.id, [sorted(os.sched_getaffinity(0))[core]])
            coefficients(folder(1), client)
            before = time.process_time()
            seconds = median_seconds(lambda client=client: coefficients(path, client))
            own = (time.process_time() - before) / 3
        gauges.append(Gauge(f"seconds, {count} workers", seconds))
        gauges.append(Gauge(f"CPU seconds of client and scheduler, {count} workers", own))
    return gauges


ROWS = {
    "rows-parquet": lambda: growth("parquet", 10),
    "rows-csv": lambda: growth("csv", 2),
    "lasso": lambda: model("--penalty", "lasso"),
    "hc3": lambda: model("--errors", "hc3"),
    "logistic": lambda: model("--cv", "0", classes=True),
    "huber": lambda: model("--loss", "huber", "--cv", "0"),
    "descent": lambda: model("--optimizer", "adam", "--epochs", "2"),
    "predict": lambda: use("predict", "--out", os.devnull),
    "evaluate": lambda: use("evaluate"),
    "dask-ml-threads": lambda: dask_ml(on_cluster=False),
    "dask-ml-cluster": lambda: dask_ml(on_cluster=True),
    "dask-ml-pandas-files": lambda: dask_ml(on_cluster=True, by_pandas=True),
    "terms": terms,
    "workers": workers,
}
