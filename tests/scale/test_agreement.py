"""The same answers in memory, from files and on a cluster, whatever happens on the way."""

import os
import signal

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import fitline
from fitline.fitting.estimators import reweighting
from fitline.fitting.study import Watcher

FEATURES = ["a", "b", "c", "shop", "day"]
MODELS = {
    "least squares": ("y", {}),
    "weights and a later test": ("y", {"weights": "w", "order_by": "day", "test_size": 0.2}),
    "powers of complete rows": ("y", {"degree": 3, "missing": "drop"}),
    "ridge": ("y", {"penalty": "ridge"}),
    "lasso": ("y", {"penalty": "lasso"}),
    "hc3": ("y", {"errors": "hc3"}),
    "clustered errors": ("y", {"cluster": "firm"}),
    "huber": ("y", {"loss": "huber"}),
    "logistic": ("sold", {}),
    "logistic lasso": ("sold", {"penalty": "lasso", "alpha": 0.01}),
    "softmax": ("grade", {}),
}


def fit(data, model, **more):
    target, options = MODELS[model]
    return fitline.fit(data, target, features=FEATURES, **options, **more)


def assert_same(found, expected):
    columns = [name for name in ("term", "estimate", "std_error") if name in expected.terms]
    assert_frame_equal(found.terms[columns], expected.terms[columns], rel_tol=1e-9, abs_tol=1e-12)
    for name, score in expected.scores["held_out"].items():
        if isinstance(score, float):
            assert found.scores["held_out"][name] == pytest.approx(score, rel=1e-9), name


@pytest.mark.parametrize("model", MODELS)
def test_memory_files_and_cluster_agree(model, frame, files, client, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(reweighting, "_HELD_BYTES", 10**9)
        expected = fit(frame, model)
    assert_same(fit(files / "whole.csv", model), expected)
    assert_same(fit(files / "parquet", model), expected)
    assert_same(fit(files / "csv" / "*.csv", model, scheduler=client), expected)


@pytest.mark.parametrize(
    ("model", "source", "report"),
    [
        ("least squares", "parquet", 5),
        ("lasso", "whole.csv", 1),
        ("hc3", "whole.csv", 18),
        ("huber", "whole.csv", 26),
        ("logistic", "whole.csv", 26),
    ],
)
def test_a_killed_worker_loses_nothing(model, source, report, frame, files, client, workers):
    reports = []

    def progress(label, done):
        reports.append(label)
        if len(reports) == report:
            os.kill(workers[0], signal.SIGKILL)

    found = fit(files / source, model, scheduler=client, watcher=Watcher(progress))
    assert len(reports) > report
    assert_same(found, fit(frame, model))


def test_a_frame_and_an_address_will_do(frame, client):
    found = fit(frame, "least squares", scheduler=client.scheduler.address)
    assert_same(found, fit(frame, "least squares"))
    assert client.status == "running"


def test_a_wide_category_agrees(frame, tmp_path, client):
    shops = np.random.default_rng(0).integers(900, size=len(frame))
    wide = frame.with_columns(shop="s" + pl.Series(shops).cast(pl.String))
    wide.write_csv(tmp_path / "wide.csv")
    found = fit(tmp_path / "wide.csv", "ridge", scheduler=client)
    assert_same(found, fit(wide, "ridge"))


@pytest.mark.filterwarnings("ignore:Read 4 files")
def test_predictions_and_scores_agree(frame, files, client, tmp_path):
    model = fit(frame, "least squares")
    expected = model.predict(frame)
    np.testing.assert_allclose(model.predict(files / "parquet", scheduler=client), expected, 1e-9)
    model.write_predictions(files / "csv", tmp_path / "here.csv")
    model.write_predictions(files / "csv", tmp_path / "there.csv", scheduler=client)
    assert (tmp_path / "here.csv").read_bytes() == (tmp_path / "there.csv").read_bytes()
    np.testing.assert_allclose(pl.read_csv(tmp_path / "there.csv")["prediction"], expected, 1e-9)
    assert model.evaluate(files / "csv")["rmse"] == pytest.approx(
        np.sqrt(np.mean((expected - frame["y"].to_numpy()) ** 2)), rel=1e-9
    )


def test_descent_from_files_reaches_the_exact_fit(frame, files):
    exact = fit(frame, "least squares").scores["train"]["rmse"]
    found = fit(files / "csv", "least squares", optimizer="adam")
    assert found.scores["train"]["rmse"] == pytest.approx(exact, rel=1e-3)
