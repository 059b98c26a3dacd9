"""Everyday work through each face, beside what a Python user would otherwise run."""

import pickle
import sys
from functools import partial

import numpy as np
import polars as pl

import fitline
from bench.harness import FITLINE, Contest, cached_file, process
from bench.rows.exact import linear_data, mixed_table, slopes

PREDICT_SCRIPT = """
import pickle, sys, pandas
with open(sys.argv[1], "rb") as stream:
    model = pickle.load(stream)
table = pandas.read_csv(sys.argv[2])
table["prediction"] = model.predict(table.drop(columns="y"))
table.to_csv(sys.stdout, index=False)
"""


def repeated(times, function):
    """Work that is too short to time once."""
    return lambda: [function() for _ in range(times)][-1]


def one_hot_pipeline(categories):
    from sklearn.compose import make_column_transformer
    from sklearn.linear_model import Ridge
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder

    encoder = (OneHotEncoder(drop="first", sparse_output=False), categories)
    columns = make_column_transformer(encoder, remainder="passthrough")
    return make_pipeline(columns, Ridge(0, solver="cholesky"))


def small_fit():
    import statsmodels.api as sm

    x, y = linear_data(1_000, 10)

    def with_statsmodels():
        return sm.OLS(y, sm.add_constant(x)).fit().summary2().tables[1]["Coef."][1:]

    ours = repeated(100, lambda: slopes(fitline.fit(x, y, cv=0)))
    return Contest(ours, {"statsmodels, with its table": repeated(100, with_statsmodels)}, 1)


def formula(rows, times):
    import statsmodels.formula.api as smf

    table = mixed_table(rows, 4, 12).to_pandas()
    text = "y ~ x00 * group + I(x01**2) + x02:x03"
    ours = repeated(times, lambda: np.sort(fitline.fit(table, formula=text).terms["estimate"]))
    theirs = repeated(times, lambda: np.sort(smf.ols(text, table).fit().params))
    return Contest(ours, {"statsmodels": theirs}, 1, runs=3)


def many_categories():
    generator, table = np.random.default_rng(0), mixed_table(200_000, 5, 20).to_pandas()
    names = ["group", *(f"kind{index}" for index in range(19))]
    for name in names[1:]:
        table[name] = generator.choice(list("abcdefghijklmnopqrst"), len(table))
    y = table.pop("y")
    peer = one_hot_pipeline(names)
    return Contest(
        lambda: slopes(fitline.fit(table, y, cv=0))[:5],
        {"scikit-learn, one-hot": lambda: peer.fit(table, y)[-1].coef_[-5:]},
        1,
        runs=3,
    )


def more_columns_than_rows():
    from sklearn.linear_model import Ridge
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    x, y = linear_data(300, 4_000)
    peer = make_pipeline(StandardScaler(), Ridge(0.1 * len(y)))
    return Contest(
        lambda: fitline.fit(x, y, penalty="ridge", alpha=0.1, cv=0).predict(x[:9]),
        {"scikit-learn Ridge": lambda: peer.fit(x, y).predict(x[:9])},
        1,
    )


def estimator(rows, times):
    from sklearn.linear_model import LinearRegression

    from fitline.sklearn import Regressor

    x, y = linear_data(rows, 20)
    ours = repeated(times, lambda: Regressor().fit(x, y).coef_)
    theirs = repeated(times, lambda: LinearRegression().fit(x, y).coef_)
    return Contest(ours, {"scikit-learn LinearRegression": theirs}, 1)


def predict_array(rows, times):
    from sklearn.linear_model import LinearRegression

    x, y = linear_data(max(rows, 1_000), 10)
    model, peer = fitline.fit(x[:1_000], y[:1_000]), LinearRegression().fit(x[:1_000], y[:1_000])
    theirs = repeated(times, partial(peer.predict, x[:rows]))
    return Contest(repeated(times, partial(model.predict, x[:rows])), {"scikit-learn": theirs}, 1)


def saved_models():
    table = mixed_table(1_000, 10, 20).to_pandas()
    pipeline = one_hot_pipeline(["group"]).fit(table.drop(columns="y"), table["y"])
    ours = cached_file("model.json", fitline.fit(table, "y").save)
    return ours, cached_file("model.pickle", lambda to: to.write_bytes(pickle.dumps(pipeline)))


def predict_frame(rows, times):
    ours, theirs = saved_models()
    model, peer = fitline.load(ours), pickle.loads(theirs.read_bytes())
    table = mixed_table(rows, 10, 20).drop("y").to_pandas()
    peers = {"scikit-learn, one-hot": repeated(times, partial(peer.predict, table))}
    return Contest(repeated(times, partial(model.predict, table)), peers, 1, runs=3)


def load():
    ours, theirs = saved_models()
    row = mixed_table(1, 10, 20).drop("y").to_pandas()
    peer = repeated(100, lambda: pickle.loads(theirs.read_bytes()).predict(row))
    model = repeated(100, lambda: fitline.load(ours).predict(row))
    return Contest(model, {"a pickled scikit-learn pipeline": peer}, 1)


def predict_command(rows):
    ours, theirs = saved_models()
    path = cached_file(f"new-{rows}.csv", mixed_table(rows, 10, 20).write_csv)

    def parse(output):
        return pl.read_csv(output.encode(), columns=["prediction"])

    peer = process([sys.executable, "-c", PREDICT_SCRIPT, theirs, path], parse)
    command = process([*FITLINE, "predict", ours, path], parse)
    return Contest(command, {"pandas + scikit-learn script": peer}, 1, runs=3)


ROWS = {
    "100-small-fits": small_fit,
    "20-small-formulas": partial(formula, 1_000, 20),
    "formula-1M": partial(formula, 1_000_000, 1),
    "20-categories": many_categories,
    "ridge-300-by-4000": more_columns_than_rows,
    "100-small-estimators": partial(estimator, 1_000, 100),
    "estimator-1M": partial(estimator, 1_000_000, 1),
    "predict-1-row-1000-times": partial(predict_array, 1, 1_000),
    "predict-10M": partial(predict_array, 10_000_000, 1),
    "predict-1-frame-row-100-times": partial(predict_frame, 1, 100),
    "predict-frame-1M": partial(predict_frame, 1_000_000, 1),
    "load-and-predict-100-times": load,
    "predict-command-1-row": partial(predict_command, 1),
    "predict-command-300k": partial(predict_command, 300_000),
}
