"""Penalty paths beside scikit-learn, exact MAE beside R's quantreg, and robust standard errors."""

import subprocess
from functools import partial

import numpy as np
import polars as pl

import fitline
from bench.harness import Contest, Measured, cached_file

# R times itself, after a first call on a few rows, so loading and reading are not counted.
QUANTREG = """
suppressMessages(library(quantreg))
given <- commandArgs(TRUE)
columns <- as.integer(given[2])
table <- matrix(readBin(given[1], "double", file.size(given[1]) / 8), ncol = columns)
x <- cbind(1, table[, -c(1, 2)]); y <- table[, 1]; fold <- table[, 2]
fit <- function(x, y) suppressWarnings(rq.fit(x, y, method = "pfn"))$coefficients
set.seed(1); invisible(fit(x[1:2000, ], y[1:2000])); invisible(gc())
seconds <- system.time({
  estimates <- fit(x, y)
  if (max(fold) > 0) for (held in 0:max(fold)) fit(x[fold != held, ], y[fold != held])
})[["elapsed"]]
cat(sprintf("%.17g", c(seconds, estimates)))
"""


def table(rows, columns, correlation=0.0, tails=None):
    """Standardized columns, each correlated with the last. A fifth matter, or 20 at most."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(columns, rows))
    for column in range(1, columns):
        x[column] = correlation * x[column - 1] + np.sqrt(1 - correlation**2) * x[column]
    x = np.ascontiguousarray(x.T)
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    slopes = np.zeros(columns)
    matter = slopes[:: max(5, columns // 20)]
    matter[:] = rng.normal(size=len(matter))
    noise = rng.standard_t(tails, rows) if tails else rng.normal(size=rows)
    return x, x @ slopes + 3 * noise


def folds_of(rows, count=5):
    from fitline.passes.split import Split

    return Split(parts=count).assign(0, rows, None) if count else np.zeros(rows)


def estimates(x, y, **options):
    return fitline.fit(x, y, **options).terms["estimate"].to_numpy()


def path(rows, columns, correlation=0.0, l1_ratio=1.0, target=None, tolerance=1e-3, runs=5):
    """Both pick a strength from the same folds. The peer stops short, at its own tolerance."""
    from sklearn.linear_model import ElasticNetCV, LassoCV
    from sklearn.model_selection import PredefinedSplit

    x, y = table(rows, columns, correlation)
    folds = PredefinedSplit(folds_of(rows))
    if l1_ratio == 1:
        options, peer = {"penalty": "lasso"}, LassoCV(cv=folds)
    else:
        options = {"penalty": "elastic-net", "l1_ratio": l1_ratio}
        alphas = fitline.fit(x, y, **options).result.path.alphas[:100]
        peer = ElasticNetCV(cv=folds, l1_ratio=l1_ratio, alphas=alphas)
    peers = {type(peer).__name__: lambda: np.append(peer.fit(x, y).intercept_, peer.coef_)}
    return Contest(partial(estimates, x, y, **options), peers, target, tolerance, runs=runs)


def median(rows, columns, cv=0, target=None, runs=5):
    x, y = table(rows, columns, tails=3)
    stacked = np.vstack([y, folds_of(rows, cv), x.T])
    file = cached_file(f"median-{rows}-{columns}-{cv}.bin", stacked.tofile)

    def quantreg():
        command = ["Rscript", "-e", QUANTREG, file, str(len(stacked))]
        done = subprocess.run(command, capture_output=True, text=True, check=True)
        seconds, *answer = map(float, done.stdout.split())
        return Measured(answer, seconds)

    ours = partial(estimates, x, y, loss="mae", cv=cv)
    return Contest(ours, {"R quantreg pfn": quantreg}, target, runs=runs)


def errors(kind):
    import statsmodels.api as sm

    x, y = table(500_000, 30, tails=3)
    shop = np.random.default_rng(1).integers(5_000, size=len(y))
    frame, design = pl.DataFrame(x).with_columns(y=y), sm.add_constant(x)
    options, theirs = {"errors": kind}, {"cov_type": kind}
    if kind == "cluster":
        frame, options = frame.with_columns(shop=shop), {"cluster": "shop"}
        theirs["cov_kwds"] = {"groups": shop}
    return Contest(
        lambda: fitline.fit(frame, "y", cv=0, **options).terms["std_error"].to_numpy(),
        {"statsmodels": lambda: sm.OLS(y, design).fit(**theirs).bse},
        tolerance=1e-9,
        runs=3,
    )


ROWS = {
    "lasso": partial(path, 200_000, 100, target=20),
    "lasso-correlated": partial(path, 200_000, 100, 0.9, tolerance=1e-2, runs=3),
    "lasso-1000-terms": partial(path, 20_000, 1_000, 0.5, tolerance=1e-2, runs=2),
    "lasso-few-rows": partial(path, 200, 1_000, tolerance=5e-2, runs=3),
    "elastic-net": partial(path, 200_000, 100, l1_ratio=0.5, runs=3),
    "mae": partial(median, 200_000, 30, target=2),
    "mae-five-fold": partial(median, 200_000, 30, cv=5, runs=2),
    "mae-long": partial(median, 2_000_000, 5, runs=2),
    "mae-100-terms": partial(median, 50_000, 100, runs=2),
    "hc3": partial(errors, "hc3"),
    "cluster": partial(errors, "cluster"),
}
