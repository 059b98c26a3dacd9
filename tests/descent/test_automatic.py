"""The automatic level, through `fitline.fit`."""

import json
import subprocess
import sys
import tracemalloc
from contextlib import closing

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import ElasticNet, LogisticRegression

import fitline
from fitline.descent.automatic import preparing, schedule, settings, shelf
from fitline.fitting.study import Watcher

OPTIMIZERS = ["sgd", "adam", "rmsprop"]
RNG = np.random.default_rng(0)
ROWS = 600
TABLE = pl.DataFrame(
    {
        "year": RNG.uniform(1990, 2020, ROWS),
        "tiny": RNG.normal(0, 1e-4, ROWS),
        "noise": RNG.normal(size=ROWS),
        "g": RNG.choice(["a", "b", "c"], ROWS, p=[0.2, 0.5, 0.3]),
    }
).with_columns(
    y=30 * pl.col("year")
    + 2e6 * pl.col("tiny")
    + 400 * (pl.col("g") == "c")
    + 100 * pl.Series(RNG.standard_t(4, ROWS))
)
Y = TABLE["y"].to_numpy()
NUMBERS = TABLE.select("year", "tiny", "noise").to_numpy()
LEVELS = np.column_stack([TABLE["g"] == level for level in "abc"]).astype(float)
DESIGN = np.column_stack([np.ones(ROWS), NUMBERS, LEVELS[:, 1:]])
STANDARD = np.column_stack([(NUMBERS - NUMBERS.mean(0)) / NUMBERS.std(0), LEVELS])


def estimates(model):
    return model.terms["estimate"].to_numpy()


def kinds(model):
    return {note.kind for note in model.notes}


def assert_close_in_errors(model, reference, errors, share=0.1):
    assert (np.abs(estimates(model) - reference) / errors).max() < share


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
@pytest.mark.parametrize(
    ("name", "target"), [("winequality-red.csv", "quality"), ("howell_height_weight.csv", "weight")]
)
def test_defaults_come_close_to_the_exact_fit(data, name, target, optimizer):
    exact = fitline.fit(data / "real" / name, target, cv=0).scores["train"]["rmse"]
    model = fitline.fit(data / "real" / name, target, optimizer=optimizer)
    assert model.scores["train"]["rmse"] == pytest.approx(exact, rel=1e-4)
    assert model.statistics["exact_rmse"] == pytest.approx(exact)
    assert model.history[-1]["loss"] == pytest.approx(exact**2, rel=0.01)
    assert "not_converged" not in kinds(model)


@pytest.mark.parametrize("options", [{}, {"lr": 0.01}, {"no_intercept": True}], ids=str)
def test_many_rare_and_redundant_levels(data, options):
    path = data / "real" / "ames.csv"
    model = fitline.fit(path, pl.read_csv(path, n_rows=1).columns[-1], optimizer="adam", **options)
    assert model.scores["train"]["rmse"] == pytest.approx(model.statistics["exact_rmse"], rel=0.005)


@pytest.mark.parametrize(
    ("name", "seeds", "least"), [("california_housing.csv", 3, 0.78), ("concrete.xls", 5, 0.88)]
)
def test_hidden_layers_beat_a_line(data, name, seeds, least):
    path = data / "real" / name
    target = "median_house_value" if name.endswith("csv") else pl.read_excel(path).columns[-1]
    models = [fitline.fit(path, target, hidden="64,32", seed=seed) for seed in range(seeds)]
    assert np.mean([model.scores["held_out"]["r2"] for model in models]) >= least


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_years_and_large_targets_need_no_tuning(optimizer):
    years = np.arange(2000, 2021)
    assert_allclose(
        estimates(fitline.fit(years, 2 * years - 3990, optimizer=optimizer)), [-3990, 2], 1e-6
    )
    prices = fitline.fit([-1, 0, 1], [250000, 300000, 350000], optimizer=optimizer)
    assert_allclose(estimates(prices), [300000, 50000], 1e-6)
    times = fitline.fit(1.7e9 + np.arange(0, 50, 10), [3, 8, 13, 18, 23], optimizer=optimizer)
    assert_allclose(estimates(times), [-849_999_997, 0.5], 1e-6)


def test_divergence_says_what_to_change_and_leaves_no_model(tmp_path):
    years = np.arange(2000, 2021)
    pl.DataFrame({"x": years, "y": 2 * years - 3990}).write_csv(tmp_path / "years.csv")
    words = "fit years.csv --target y --optimizer sgd --no-scale --lr 0.01 --out model.json"
    command = [sys.executable, "-m", "fitline", *words.split()]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 2
    assert all(word in done.stderr for word in ("diverged", "--lr", "--no-scale"))
    assert not (tmp_path / "model.json").exists()


def test_a_short_divergent_run_gives_no_model_either():
    with pytest.raises(fitline.DivergedError, match=r"Lower --lr from 1\.2"):
        fitline.fit([1, 2, 3, 4], [1, 3, 5, 8], optimizer="sgd", lr=1.2, epochs=8)


def test_a_diverged_loss_is_given_in_the_targets_units():
    def reported(unit):
        with pytest.raises(fitline.DivergedError) as caught:
            fitline.fit(NUMBERS, Y * unit, optimizer="sgd", lr=9)
        return float(caught.value.symptom.split()[-1].rstrip("."))

    assert reported(1000) == pytest.approx(1e6 * reported(1))


def test_a_chosen_rate_that_diverges_is_lowered(monkeypatch):
    monkeypatch.setattr(settings.Settings, "stable_rate", lambda *_: 30.0)
    model = fitline.fit(TABLE, "y", optimizer="sgd")
    assert model.scores["train"]["rmse"] == pytest.approx(model.statistics["exact_rmse"], rel=1e-4)
    assert any("higher rates diverged" in note.message for note in model.notes)


@pytest.mark.parametrize("options", [{"no_scale": True}, {"lr": 1e-5, "epochs": 3}])
def test_an_unfinished_fit_says_so(options):
    assert "not_converged" in kinds(fitline.fit(TABLE, "y", optimizer="sgd", **options))


def test_given_rate_and_epochs_unscaled_descent_is_literal():
    options = {"optimizer": "sgd", "lr": 0.1, "epochs": 200, "batch_size": 4, "no_scale": True}
    model = fitline.fit([1, 2, 3, 4], [1, 3, 5, 7], **options)
    assert model.predict([5]).item() == pytest.approx(8.997584, abs=1e-6)
    assert len(model.history) == 200


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"weights": "w"},
        {"no_intercept": True},
        {"degree": 3},
        {"test_size": 0.3},
        {"drop": "g", "no_intercept": True},
    ],
    ids=str,
)
def test_a_line_has_the_exact_fits_terms(optimizer, options):
    table = TABLE.with_columns(w=np.linspace(0.1, 50, ROWS)) if "weights" in options else TABLE
    exact = fitline.fit(table, "y", penalty="none", **options).terms
    model = fitline.fit(table, "y", optimizer=optimizer, **options)
    assert model.terms["term"].equals(exact["term"])
    assert_close_in_errors(model, exact["estimate"].to_numpy(), exact["std_error"].to_numpy(), 0.25)


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_a_number_that_a_category_nearly_determines(optimizer):
    table = TABLE.with_columns(interaction=pl.col("year") * (pl.col("g") == "b"))
    exact, model = fitline.fit(table, "y").terms, fitline.fit(table, "y", optimizer=optimizer)
    assert_close_in_errors(model, exact["estimate"].to_numpy(), exact["std_error"].to_numpy())


def test_redundant_terms_are_aliased():
    table = TABLE.with_columns(
        age=2020 - pl.col("year"), one=1, h=pl.col("g") == "b", k=pl.col("g") + "!"
    )
    exact, model = (
        fitline.fit(table, "y", **how).terms for how in ({"penalty": "none"}, {"optimizer": "adam"})
    )
    assert model["estimate"].is_null().equals(exact["estimate"].is_null())
    assert exact["estimate"].null_count() == 5
    assert ((model["estimate"] - exact["estimate"]) / exact["std_error"]).abs().max() < 0.1


def test_robust_losses_match_statsmodels_despite_a_wild_value():
    y = np.append(1e9, Y[1:])
    table = TABLE.with_columns(y=y)
    huber = sm.RLM(y, DESIGN).fit()
    assert_close_in_errors(
        fitline.fit(table, "y", optimizer="adam", loss="huber"), huber.params, huber.bse
    )
    median = sm.QuantReg(y, np.column_stack([DESIGN[:, 0], STANDARD[:, :3], DESIGN[:, 4:]])).fit()
    model = fitline.fit(table, "y", optimizer="adam", loss="mae")
    errors = [np.abs(fitted - y)[1:].mean() for fitted in (model.predict(table), median.predict())]
    assert errors[0] == pytest.approx(errors[1], rel=1e-3)


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_logistic_matches_statsmodels(optimizer):
    above = np.median(Y) < Y
    reference = sm.GLM(above, DESIGN, sm.families.Binomial()).fit()
    model = fitline.fit(TABLE.with_columns(y=above), "y", optimizer=optimizer)
    assert_close_in_errors(model, reference.params, reference.bse)


@pytest.mark.parametrize("y", [[0, 1, 0, 1, 1, 1], [0, 0, 0, 1, 1, 1]], ids=["partly", "wholly"])
def test_separated_classes_are_named_and_take_a_ridge(y):
    x = [0, 0, 0, 1, 1, 1]
    model = fitline.fit(x, y, optimizer="adam")
    assert "separation" in kinds(model)
    assert_allclose(estimates(model), estimates(fitline.fit(x, y, cv=0)), atol=0.01)
    with pytest.raises(fitline.FitlineError, match="separates the classes"):
        fitline.fit(x, y, optimizer="adam", penalty="none")


@pytest.mark.parametrize("options", [{"loss": "huber"}, {"loss": "mae"}], ids=str)
def test_robust_losses_agree_with_the_exact_engines(options):
    exact, model = (fitline.fit(TABLE, "y", **options, **how) for how in ({}, {"optimizer": "sgd"}))
    assert np.std(model.predict(TABLE) - exact.predict(TABLE)) < 0.01 * Y.std()


def test_softmax_with_ridge_matches_scikit_learn():
    classes = np.array(["high", "low", "mid"])[np.digitize(Y, np.quantile(Y, [0.3, 0.7]))]
    reference = LogisticRegression(C=1 / (0.01 * ROWS), tol=1e-10).fit(STANDARD, classes)
    model = fitline.fit(
        TABLE.with_columns(y=classes), "y", optimizer="adam", penalty="ridge", alpha=0.01
    )
    found = model.predict_table(TABLE).select("^probability_.*$").to_numpy()
    assert_allclose(found, reference.predict_proba(STANDARD), atol=0.01)


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
@pytest.mark.parametrize(
    ("penalty", "alpha", "share"),
    [("ridge", 0.3, 1e-4), ("lasso", 20, 1), ("elastic-net", 0.5, 0.5)],
)
def test_penalties_follow_the_shared_convention(optimizer, penalty, alpha, share):
    reference = ElasticNet(alpha=alpha, l1_ratio=share, tol=1e-8, max_iter=10**5).fit(STANDARD, Y)
    model = fitline.fit(TABLE, "y", optimizer=optimizer, penalty=penalty, alpha=alpha)
    slopes = estimates(model)[1:] * [*NUMBERS.std(0), 1, 1, 1]
    assert_allclose(slopes, reference.coef_, atol=1.5)  # they run up to 300
    if penalty == "lasso":
        assert_array_equal(slopes == 0, reference.coef_ == 0)


def test_ridge_survives_decorrelation():
    options = {"degree": 2, "penalty": "ridge", "alpha": 1e-4}
    exact, model = (fitline.fit(TABLE, "y", **options, **how) for how in ({}, {"optimizer": "sgd"}))
    assert any("decorrelated" in note.message for note in model.notes)
    assert_allclose(model.predict(TABLE), exact.predict(TABLE), atol=2)


def test_an_unseen_level_gets_the_mean_effect():
    table = pl.DataFrame({"g": list("aabb"), "y": [1, 3, 10, 12]})
    model = fitline.fit(table, "y", optimizer="adam", penalty="none")
    assert model.predict(pl.DataFrame({"g": ["c"]})).item() == pytest.approx(6.5, abs=0.01)


def test_ridge_on_four_rows():
    model = fitline.fit(
        [-1, -1, 1, 1], [98, 98, 102, 102], optimizer="sgd", penalty="ridge", alpha=1
    )
    assert_allclose(estimates(model), [100, 1], 1e-4)


@pytest.mark.parametrize("stop", [False, True])
def test_the_best_epoch_is_restored(monkeypatch, stop):
    scripted = iter([9, 5, 3, 1, 2, 4])  # the first is the untrained network's
    monkeypatch.setattr(schedule.Schedule, "_judge", lambda *_: next(scripted))
    seen = {}

    def watch(_, live):
        seen[live.snapshot.epoch] = live.predictor
        return stop and live.snapshot.epoch == 5

    model = fitline.fit(
        TABLE, "y", hidden=4, epochs=50 if stop else 5, watcher=Watcher(on_snapshot=watch)
    )
    assert len(model.history) == 5
    kept = model.result.predictor.first.weights
    assert [epoch for epoch in seen if (seen[epoch].first.weights == kept).all()] == [3]


def test_a_watcher_can_step_by_batches_without_changing_the_fit():
    shots = []
    watcher = Watcher(on_snapshot=lambda _, live: shots.append(live), steps=lambda: 1)
    watched, plain = (
        fitline.fit(TABLE, "y", optimizer="adam", epochs=2, watcher=w) for w in (watcher, None)
    )
    assert [live.snapshot.steps for live in shots] == list(range(39))
    assert (shots[0].rows, shots[0].steps_per_epoch, shots[0].epochs) == (ROWS, 19, 2)
    assert_allclose(shots[0].predictor.weights[:, 0], [Y.mean(), 0, 0, 0, 0, 0, 0])
    assert_array_equal(estimates(watched), estimates(plain))


@pytest.mark.parametrize("options", [{"optimizer": "sgd"}, {"hidden": 4}], ids=str)
def test_a_fit_stopped_before_its_first_step_says_so(options):
    model = fitline.fit(TABLE, "y", watcher=Watcher(on_snapshot=lambda *_: True), **options)
    assert not model.history
    assert "not_converged" in kinds(model)


def test_the_trace_is_bounded_and_ends_at_the_fit():
    losses = []
    watcher = Watcher(on_snapshot=lambda _, live: losses.extend(live.snapshot.batch_losses))
    model = fitline.fit(TABLE, "y", optimizer="sgd", epochs=11, batch_size=1, watcher=watcher)
    trace = model._fitted.trace
    assert_array_equal(trace.steps, np.arange(4, 11 * ROWS + 1, 4))
    assert_allclose(trace.batch_losses, np.reshape(losses, (-1, 4)).mean(axis=1))
    assert np.mean(losses[-ROWS:]) == pytest.approx(model.history[-1]["loss"])
    assert 20 < len(trace.lines) < 100
    assert not trace.lines[0].weights[1:].any()
    assert_array_equal(trace.lines[-1].weights, model.result.predictor.weights)


def test_one_epoch_of_a_long_table_comes_close():
    x = np.random.default_rng(0).normal(size=(1_000_000, 2))
    model = fitline.fit(x[:, 0], x @ [1, 0.02], optimizer="adam", epochs=1)
    assert model.scores["train"]["rmse"] == pytest.approx(0.02, rel=0.01)


def test_a_network_validates_on_random_rows_of_a_sorted_table():
    model = fitline.fit(TABLE.sort("y"), "y", hidden=8)
    assert model.scores["held_out"]["r2"] > 0.8
    best = min(epoch["validation_loss"] for epoch in model.history)
    assert best < 0.2 * Y.var()


@pytest.mark.parametrize(
    "target",
    [Y, np.where(np.median(Y) < Y, "high", "low"), np.char.add("c", (Y // 400).astype(str))],
)
def test_a_network_saves_loads_predicts_and_evaluates(tmp_path, target):
    table = TABLE.with_columns(y=target)
    model = fitline.fit(table, "y", hidden="8,4", activation="tanh", epochs=20, seed=3)
    model.save(tmp_path / "model.json")
    loaded = fitline.load(tmp_path / "model.json")
    again = fitline.fit(table, "y", hidden="8,4", activation="tanh", epochs=20, seed=3)
    assert loaded.predict_table(table).equals(again.predict_table(table))
    score = "r2" if target is Y else "accuracy"
    assert loaded.evaluate(table)[score] > model.scores["baseline"][score] + 0.2


def test_a_damaged_network_is_refused(tmp_path):
    path = tmp_path / "model.json"
    fitline.fit(TABLE, "y", hidden=4, epochs=1).save(path)
    content = json.loads(path.read_text())
    content["model"]["predictor"]["rest"][1] = {"shape": [2], "values": [0, 0]}
    path.write_text(json.dumps(content))
    with pytest.raises(fitline.FitlineError, match="damaged"):
        fitline.load(path)


def test_rows_on_disk_give_the_same_fit_even_when_sorted(monkeypatch):
    monkeypatch.setattr(shelf, "MEMORY_CELLS", 0)
    monkeypatch.setattr(shelf, "CHUNK_CELLS", 1000)
    monkeypatch.setattr(shelf, "PAGES_PER_CHUNK", 16)
    table = TABLE.sort("y").with_columns(w=np.linspace(1, 3, ROWS))
    exact = fitline.fit(table, "y", weights="w").terms
    model = fitline.fit(table, "y", weights="w", optimizer="adam")
    assert_close_in_errors(model, exact["estimate"].to_numpy(), exact["std_error"].to_numpy())
    assert fitline.fit(table, "y", weights="w", hidden=8, epochs=60).scores["held_out"]["r2"] > 0.8


def test_memory_does_not_grow_with_the_rows(monkeypatch):
    monkeypatch.setattr(shelf, "MEMORY_CELLS", 0)
    monkeypatch.setattr(shelf, "CHUNK_CELLS", 100_000)
    layout = fitline.block.Layout(10, (), True, ())

    def peak(count):
        def blocks():
            generator = np.random.default_rng(0)
            for _ in range(count):
                x = generator.random((20_000, 10))
                yield fitline.block.Block(x, np.empty((len(x), 0), int), x[:, 0], np.arange(len(x)))

        tracemalloc.start()
        one_epoch = settings.Settings(epochs=1)
        with closing(preparing.Prepared(blocks, None, layout, one_epoch)) as rows:
            assert list(schedule.Schedule(rows, one_epoch))[-1].rows == count * 20_000
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    fitline.fit([1, 2], [1, 2], optimizer="sgd")  # loads the kernel
    assert peak(60) < 1.2 * peak(15)
