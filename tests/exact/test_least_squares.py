"""Least squares against statsmodels, and against answers that are known by hand."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import fitline
from fitline.passes.split import Split

FIGURES = ["estimate", "std_error", "statistic", "p_value", "low", "high"]


def estimates(model):
    return dict(model.terms.select("term", "estimate").iter_rows())


def assert_matches(model, reference):
    theirs = [reference.params, reference.bse, reference.tvalues, reference.pvalues]
    theirs = pd.concat([*theirs, reference.conf_int()], axis=1)
    theirs.index = theirs.index.str.replace("[T.", "[").str.replace("Intercept", "intercept")
    assert sorted(model.terms["term"]) == sorted(theirs.index)
    assert_allclose(model.terms[FIGURES], theirs.loc[model.terms["term"]], rtol=1e-7, atol=1e-300)
    statistics = model.statistics
    assert statistics["df_residual"] == reference.df_resid
    assert statistics["residual_sd"] == pytest.approx(reference.scale**0.5, rel=1e-10)
    assert statistics["adjusted_r2"] == pytest.approx(reference.rsquared_adj, rel=1e-10)
    assert statistics["f"] == pytest.approx(reference.fvalue, rel=1e-9)
    # R counts the variance as a parameter, and statsmodels does not.
    assert statistics["aic"] == pytest.approx(reference.aic + 2, rel=1e-10)


@pytest.mark.parametrize(
    ("name", "target", "separator"),
    [
        ("howell_height_weight.csv", "weight", ";"),
        ("winequality-red.csv", "quality", ";"),
        ("california_housing.csv", "median_house_value", ","),
    ],
)
def test_real_tables_match_statsmodels(data, name, target, separator):
    table = pd.read_csv(data / "real" / name, sep=separator).dropna()
    table.columns = table.columns.str.replace(" ", "_")
    reference = smf.ols(f"{target} ~ {' + '.join(table.columns.drop(target))}", table).fit()
    model = fitline.fit(table, target)
    assert_matches(model, reference)
    assert model.scores["train"]["r2"] == pytest.approx(reference.rsquared, rel=1e-10)

    theirs = reference.get_prediction(table[:50]).summary_frame(alpha=0.1)
    for kind, prefix in [("classical", "obs"), ("confidence", "mean")]:
        ours = model.predict_table(table[:50], level=0.9, interval=kind)
        columns = ["mean", f"{prefix}_ci_lower", f"{prefix}_ci_upper"]
        assert_allclose(ours["prediction", "low", "high"], theirs[columns], rtol=1e-7)


def test_diagnostics_match_statsmodels(houses):
    from statsmodels.stats.outliers_influence import variance_inflation_factor

    reference = smf.ols("price ~ area + rooms + age", pd.read_csv(houses)).fit()
    found = fitline.fit(houses, "price", features="area,rooms,age").diagnostics
    factors = [variance_inflation_factor(reference.model.exog, j) for j in (1, 2, 3)]
    assert_allclose(list(found["variance_inflation"].values()), factors)
    distances = reference.get_influence().cooks_distance[0]
    worst = np.argsort(-distances)[:5]
    assert [row["row"] for row in found["influential_rows"]] == list(worst + 1)
    assert_allclose([row["cooks_distance"] for row in found["influential_rows"]], distances[worst])


def test_leave_one_out_scores_match_the_hat_matrix(houses):
    table = pd.read_csv(houses)[:60]
    errors = smf.ols("price ~ area + age", table).fit().get_influence().resid_press
    held_out = fitline.fit(table, "price", features=["area", "age"], cv=60).scores["held_out"]
    assert held_out["rmse"] == pytest.approx(np.sqrt(np.mean(errors**2)))
    assert held_out["mae"] == pytest.approx(np.abs(errors).mean())


def test_test_rows_are_held_out_of_the_fit(houses):
    model = fitline.fit(houses, "price", test_size=0.25)
    assert model.to_dict()["rows"] == {"read": 600, "used": 600, "train": 450, "test": 150}
    assert model.statistics["df_residual"] == 450 - 8
    train, test = (model.scores[name]["rmse"] for name in ("train", "held_out"))
    whole = model.evaluate(houses)["rmse"]
    assert whole**2 == pytest.approx(0.75 * train**2 + 0.25 * test**2)


def test_sorted_rows_are_validated_at_random_unless_ordered():
    time = np.arange(400.0) + 5
    table = pl.DataFrame({"time": time, "y": np.maximum(time - 200, 0)})
    at_random = fitline.fit(table, "y").scores
    assert at_random["held_out"]["rmse"] == pytest.approx(at_random["train"]["rmse"], rel=0.02)
    later = fitline.fit(table.sample(fraction=1, shuffle=True, seed=0), "y", order_by="time")
    assert later.scores["held_out"]["rmse"] > 1.5 * at_random["held_out"]["rmse"]
    last = fitline.fit(table, "y", order_by="time", test_size=0.6)
    assert estimates(last) == pytest.approx({"intercept": 0, "time": 0})


def test_timestamps_keep_their_digits():
    model = fitline.fit({"t": 1.7e9 + np.arange(0, 50, 10), "y": [3, 8, 13, 18, 23]}, "y")
    assert estimates(model) == {"intercept": -849_999_997, "t": 0.5}


def test_columns_of_very_different_units():
    a, b = np.arange(1, 7) * 1e6, np.array([0, 1, 0, 1, 1, 0])
    model = fitline.fit({"a": a, "b": b, "y": 1e-6 * a + 10 * b}, "y")
    assert estimates(model) == pytest.approx({"intercept": 0, "a": 1e-6, "b": 10}, abs=1e-13)


@pytest.mark.parametrize("copies", [1, 20_000])
def test_kelvin_beside_celsius_is_aliased_and_named(copies):
    celsius = np.tile([0.1, 0.7, 1.3, 2.2, 3.9], copies)
    table = {"celsius": celsius, "kelvin": celsius + 273.15, "y": np.tile([1, 3, 2, 5, 7], copies)}
    model = fitline.fit(table, "y")
    assert estimates(model)["celsius"] == pytest.approx(1.54458599)
    assert estimates(model)["kelvin"] is None
    assert model.statistics["df_residual"] == 5 * copies - 2
    (note,) = (note for note in model.notes if note.kind == "aliased")
    assert note.column == "kelvin"
    assert "kelvin = celsius + 273.15" in note.message


def test_no_intercept_gives_both_kinds_of_r2():
    model = fitline.fit({"x": [1, 2, 3, 4], "y": [101, 99, 102, 100]}, "y", no_intercept=True)
    assert model.scores["train"]["r2"] == pytest.approx(-1346.7, abs=0.05)
    assert model.statistics["uncentred_r2"] == pytest.approx(0.833, abs=5e-4)


def test_the_equation_reproduces_the_predictions():
    year = np.arange(2015, 2021)
    model = fitline.fit({"year": year, "y": 1 + 0.123456 * (year - 2015)}, "y")
    _, _, intercept, _, slope, _, _ = model.equation.split()
    assert_allclose(float(intercept) + float(slope) * year, model.predict({"year": year}))


def test_a_perfect_fit_finds_no_effect_in_rounding():
    a, b, other = np.random.default_rng(0).integers(1000, size=(3, 100))
    model = fitline.fit({"a": a, "b": b, "other": other, "y": a + b}, "y")
    assert estimates(model) == {"intercept": 0, "a": 1, "b": 1, "other": 0}
    assert model.terms["p_value"].null_count() == 4


@pytest.mark.parametrize("arrange", [np.asfortranarray, np.float32, np.int16, lambda x: x[:, ::-1]])
def test_arrays_of_any_layout_and_type(arrange):
    generator = np.random.default_rng(0)
    x = arrange(generator.integers(100, size=(300, 3)).astype(float))
    y = generator.normal(size=300)
    expected = np.linalg.lstsq(np.column_stack([np.ones(300), x]), y)[0]
    for target in (y, y[:, None]):
        assert_allclose(fitline.fit(x, target).terms["estimate"], expected)


@pytest.mark.parametrize("options", [{}, {"no_intercept": True}, {"weights": "w"}])
def test_an_eliminated_category_gives_the_dense_answer(options):
    generator = np.random.default_rng(0)
    rows, shop = 3000, np.arange(3000) % 510
    x, other = generator.normal(size=rows) + shop / 100, generator.choice(list("abc"), rows)
    y = 2 * x + np.sin(shop) + generator.normal(size=rows)
    table = pd.DataFrame({"shop": [f"s{s:03}" for s in shop], "x": x, "other": other, "y": y})
    table["w"] = generator.uniform(1, 3, rows) if "weights" in options else 1.0
    formula = "y ~ shop + other + x" + " - 1" * ("no_intercept" in options)
    reference = smf.wls(formula, table, weights=table["w"]).fit()
    model = fitline.fit(table, "y", features="shop,x,other", **options)
    assert_allclose(model.predict(table), reference.fittedvalues, atol=1e-9)
    if "no_intercept" in options:
        assert model.statistics["residual_sd"] == pytest.approx(reference.scale**0.5)
    else:
        assert_matches(model, reference)


@pytest.mark.parametrize(("gap", "is_aliased"), [(0, True), (1e-11, False), (1e-6, False)])
def test_a_large_table_tells_a_redundant_column_from_a_close_one(gap, is_aliased):
    generator = np.random.default_rng(0)
    x, shop = generator.normal(size=(30_000, 4)), generator.integers(6, size=30_000)
    table = {"a": x[:, 0], "b": x[:, 1], "sum": x[:, 0] + x[:, 1] + gap * x[:, 2]}
    table |= {"shop": shop, "town": shop // 2, "y": x[:, 2] + x[:, 3]}
    found = estimates(fitline.fit(table, "y", categorical="shop,town"))
    assert (found["town[1]"], found["town[2]"]) == (None, None)
    assert found["sum"] == (None if is_aliased else pytest.approx(1 / gap, rel=0.02))


def test_powers_of_a_timestamp_survive_an_alias_elsewhere():
    step = np.arange(200.0)
    table = {"t": 1.7e9 + 60 * step, "flag": step % 2, "y": (step - 80) ** 3 + np.sin(step)}
    model = fitline.fit(table, "y", degree=3)
    assert estimates(model)["t^3"] == pytest.approx(60.0**-3, rel=1e-5)
    assert estimates(model)["flag^2"] is None


@pytest.mark.parametrize("share", [0.1, 0.4, 0.75])
def test_test_rows_keep_no_step_with_periodic_rows(share):
    split = Split(0, 1, share, 6_000)
    is_test = split.assign(0, 6_000, None) == split.test
    assert is_test.sum() == 6_000 * share
    assert_allclose(is_test.reshape(-1, 4).mean(axis=0), share, atol=0.04)
    assert_allclose(is_test.reshape(-1, 5).mean(axis=0), share, atol=0.04)
    assert (split.assign(77, 3_001, None) == is_test[77:3_001]).all()
