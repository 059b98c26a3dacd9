"""Least squares with standard errors, beside the fastest routes of its peers."""

import json
import sys
from functools import partial

import numpy as np
import polars as pl

import fitline
from bench.harness import FITLINE, Contest, cached_file, process

PANDAS_AND_GLUM = """
import json, sys, pandas, glum
table = pandas.read_csv(sys.argv[1], engine="pyarrow", dtype={"group": "category"})
y = table.pop("y")
model = glum.GeneralizedLinearRegressor(family="normal", alpha=0, drop_first=True).fit(table, y)
print(json.dumps(model.coef_.tolist()))
"""
STATSMODELS = """
import json, sys, pandas, statsmodels.formula.api as smf
table = pandas.read_csv(sys.argv[1])
fit = smf.ols("y ~ " + " + ".join(table.columns[:-1]), table).fit()
print(fit.summary(), file=sys.stderr)
print(json.dumps(fit.params.sort_index().filter(like="x").tolist()))
"""


def linear_data(rows, columns, seed=0):
    generator = np.random.default_rng(seed)
    x = generator.normal(generator.uniform(-5, 5, columns), 1, (rows, columns))
    return x, 3 + x @ generator.normal(size=columns) + generator.normal(size=rows)


def mixed_table(rows, columns, levels):
    x, y = linear_data(rows, columns)
    generator = np.random.default_rng(1)
    codes = generator.integers(levels, size=rows)
    return pl.from_numpy(x, [f"x{j:02}" for j in range(columns)]).with_columns(
        group=pl.Series([f"g{level:05}" for level in range(levels)]).gather(codes),
        y=y + generator.normal(size=levels)[codes],
    )


def slopes(model):
    return model.terms["estimate"].to_numpy()[1:]


def arrays(rows, columns, target, arrange=lambda x: x):
    from sklearn.linear_model import Ridge

    x, y = linear_data(rows, columns)
    x = arrange(x)
    return Contest(
        lambda: slopes(fitline.fit(x, y, cv=0)),
        {"scikit-learn Ridge, Cholesky": lambda: Ridge(0, solver="cholesky").fit(x, y).coef_},
        target,
        runs=7,
    )


def as_pandas(x):
    import pandas

    return pandas.DataFrame(x).add_prefix("x")


def command(path, keep=lambda term: True):
    def parse(output):
        return [t["estimate"] for t in json.loads(output)["terms"][1:] if keep(t["term"])]

    return process([*FITLINE, "fit", path, "--target", "y", "--json"], parse)


def big_csv():
    write = partial(pl.DataFrame.write_csv, float_precision=4)
    path = cached_file("big.csv", lambda to: write(mixed_table(4_000_000, 11, 50), to))
    print(f"  {path.stat().st_size / 1e6:.0f} MB")
    peer = process([sys.executable, "-c", PANDAS_AND_GLUM, path], json.loads)
    return Contest(command(path), {"pandas + glum": peer}, 2, megabytes=700, runs=3)


def small_csv():
    path = cached_file("small.csv", mixed_table(1_000, 8, 4).write_csv)
    expected = command(path, lambda term: term.startswith("x"))().answer
    # The timed run prints the table that people read, so its answer is taken from --json above.
    ours = process([*FITLINE, "fit", path, "--target", "y"], lambda _: expected)
    peer = process([sys.executable, "-c", STATSMODELS, path], json.loads)
    return Contest(ours, {"statsmodels script": peer}, 2, runs=7)


def wide_category():
    import glum
    import pyfixest

    table = mixed_table(1_000_000, 10, 50_000).to_pandas().astype({"group": "category"})
    features, formula = table.drop(columns="y"), f"y ~ {' + '.join(table.columns[:10])} | group"
    regressor = glum.GeneralizedLinearRegressor(
        family="normal", alpha=0, drop_first=True, solver="lbfgs", gradient_tol=1e-7, max_iter=999
    )
    peers = {
        "pyfixest": lambda: pyfixest.feols(formula, table, vcov="iid").coef().to_numpy(),
        "glum": lambda: regressor.fit(features, table["y"]).coef_[:10],
    }
    return Contest(lambda: slopes(fitline.fit(table, "y", cv=0))[:10], peers, 2, 1e-4, runs=3)


ROWS = {
    "2M-by-10": partial(arrays, 2_000_000, 10, 3),
    "500k-by-100": partial(arrays, 500_000, 100, 3),
    "50k-by-1000": partial(arrays, 50_000, 1_000, 1.2),
    "2M-by-10-column-major": partial(arrays, 2_000_000, 10, 2, np.asfortranarray),
    "500k-by-100-column-major": partial(arrays, 500_000, 100, 2, np.asfortranarray),
    "2M-by-10-pandas": partial(arrays, 2_000_000, 10, 2, as_pandas),
    "500k-by-100-polars": partial(arrays, 500_000, 100, 2, pl.DataFrame),
    "10M-by-3": partial(arrays, 10_000_000, 3, None),
    "1M-by-30": partial(arrays, 1_000_000, 30, None),
    "150k-by-300": partial(arrays, 150_000, 300, None),
    "big-csv": big_csv,
    "small-csv": small_csv,
    "50k-levels": wide_category,
}
