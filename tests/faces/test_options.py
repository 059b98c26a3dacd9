"""Every option with every kind of model: it changes the result, or it is refused by name."""

from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import fitline
from fitline import FitlineError
from fitline.fitting.options import KEYWORDS, flag
from fitline.tables import ReadOptions

BY_DESCENT = {"optimizer": "sgd", "epochs": 3}
MODELS = {
    "least squares": {},
    "ridge": {"penalty": "ridge"},
    "lasso": {"penalty": "lasso"},
    "elastic net": {"penalty": "elastic-net", "alpha": 0.01},
    "huber": {"loss": "huber"},
    "mae": {"loss": "mae"},
    "logistic": {"target": "garden"},
    "softmax": {"target": "district"},
    "descent": BY_DESCENT,
    "mae by descent": {**BY_DESCENT, "loss": "mae"},
    "logistic by descent": {**BY_DESCENT, "target": "garden"},
    "network": {"hidden": [4], "epochs": 3},
    "softmax network": {"hidden": [4], "epochs": 3, "target": "district"},
}
EXACT = {"least squares", "ridge", "lasso", "elastic net", "huber", "mae", "logistic", "softmax"}
DESCENT = MODELS.keys() - EXACT
NETWORKS = {"network", "softmax network"}
WITH_ERRORS = {"least squares", "logistic"}
# Each option's setting, and the models that take it. The first keyword is the one under test.
OPTIONS = [
    ({"features": ["area", "age"]}, MODELS),
    ({"drop": "area"}, MODELS),
    ({"categorical": "rooms"}, MODELS),
    ({"formula": "~ log(area) * age"}, MODELS),
    ({"degree": 2}, MODELS),
    ({"no_intercept": True}, MODELS.keys() - NETWORKS),
    ({"weights": "rooms"}, MODELS),
    ({"missing": "drop"}, MODELS),
    ({"penalty": "ridge", "alpha": 0.3}, MODELS.keys() - {"huber", "mae"}),
    ({"penalty": "lasso", "alpha": 0.003}, MODELS.keys() - {"huber", "mae", "softmax"}),
    ({"alpha": 0.3}, {"ridge", "lasso", "elastic net"}),
    ({"l1_ratio": 0.9}, {"elastic net"}),
    ({"errors": "hc1"}, WITH_ERRORS),
    ({"errors": "hc3"}, WITH_ERRORS),
    ({"cluster": "rooms"}, WITH_ERRORS),
    ({"optimizer": "rmsprop"}, MODELS.keys() - {"ridge", "lasso"}),
    ({"hidden": [3, 2]}, MODELS.keys() - {"ridge", "lasso"}),
    ({"lr": 0.002}, DESCENT),
    ({"momentum": 0.3}, DESCENT - NETWORKS),
    ({"epochs": 2}, DESCENT),
    ({"batch_size": 7}, DESCENT),
    ({"activation": "tanh"}, NETWORKS),
    ({"no_scale": True}, DESCENT),
    ({"cv": 3}, EXACT),
    ({"test_size": 0.3}, MODELS),
    ({"order_by": "area"}, EXACT | NETWORKS),
    ({"seed": 1}, MODELS),
]


@cache
def table():
    rows = pl.read_csv(Path(__file__).parents[2] / "examples/houses.csv")[:240]
    age = pl.when(pl.int_range(pl.len()) % 10 > 0).then(pl.col("age") / 20)
    return rows.with_columns(age, pl.col("area") / 100, pl.col("price") / 1e5)


def fit(model, **options):
    return fitline.fit(table(), **{"target": "price", **MODELS[model], **options})


@cache
def plain_result(model):
    return fit(model).to_dict()


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(("options", "takers"), OPTIONS, ids=[str(o) for o, _ in OPTIONS])
def test_an_option_works_or_is_refused_by_name(model, options, takers, tmp_path):
    if model not in takers:
        keyword = next(iter(options))
        # Descent cannot pick a penalty's strength, so it asks for one.
        named = "--alpha" if keyword in ("optimizer", "hidden") else flag(keyword)
        with pytest.raises(FitlineError, match=named):
            fit(model, **options)
        return
    fitted = fit(model, **options)
    assert fitted.to_dict() != plain_result(model)
    fitted.save(tmp_path / "model.json")
    rows = table().drop_nulls()
    predicted = fitline.load(tmp_path / "model.json").predict_table(rows)
    assert predicted["prediction"].null_count() == 0
    assert predicted.equals(fitted.predict_table(rows))
    assert np.isfinite(next(iter(fitted.evaluate(rows).values())))


def test_no_option_is_left_out_of_this_table():
    elsewhere = {"loss", "scheduler", *ReadOptions.__annotations__}
    assert {next(iter(options)) for options, _ in OPTIONS} | elsewhere == set(KEYWORDS)
