"""What is done to a messy table by default, and how each step is told."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import fitline
from fitline import FitlineError, limits


def notes(model):
    return {(note.kind, note.column) for note in model.notes}


def estimates(model):
    return dict(model.terms.select("term", "estimate").iter_rows())


@pytest.fixture
def table(houses):
    return pl.read_csv(houses)


def blanked(table, name, every=10):
    return table.with_columns(pl.when(pl.int_range(pl.len()) % every > 0).then(name))


def test_a_blank_target_leaves_its_row_out(table):
    messy = blanked(table, "price")
    model = fitline.fit(messy, "price")
    assert model.to_dict()["rows"] == {"read": 600, "used": 540}
    assert estimates(model) == pytest.approx(estimates(fitline.fit(messy.drop_nulls(), "price")))
    assert ("rows_left_out", "price") in notes(model)


def test_a_blank_number_is_filled_by_regression_and_marked(table):
    messy = blanked(table, "area")
    model = fitline.fit(messy, "price")
    guesses = fitline.fit(messy.drop("price"), "area").predict(messy)
    by_hand = messy.with_columns(
        pl.col("area").fill_null(pl.Series(guesses)),
        pl.col("area").is_null().cast(int).alias("area (missing)"),
    )
    expected = fitline.fit(by_hand, "price")
    assert estimates(model) == pytest.approx(estimates(expected))
    assert_allclose(model.predict(messy), expected.predict(by_hand))
    assert ("filled", "area") in notes(model)


def test_a_blank_that_comes_late_in_an_array_is_still_found():
    x = np.random.default_rng(0).normal(size=(100_000, 2))
    y = x @ [1.0, 2.0]
    x[-1, 1], y[-2] = np.nan, np.nan
    model = fitline.fit(x, y)
    assert {("filled", "x2"), ("rows_left_out", "y")} <= notes(model)
    assert estimates(model)["x2"] == pytest.approx(2)


def test_missing_drop_leaves_rows_out(table):
    messy = blanked(blanked(table, "area"), "district", 7)
    model = fitline.fit(messy, "price", missing="drop")
    assert estimates(model) == pytest.approx(estimates(fitline.fit(messy.drop_nulls(), "price")))
    assert np.isnan(model.predict(messy)).sum() == len(messy) - len(messy.drop_nulls())


def test_a_blank_category_is_a_level(table):
    model = fitline.fit(blanked(table, "district"), "price")
    assert "district[(missing)]" in estimates(model)
    assert ("blank_level", "district") in notes(model)


def test_counters_and_identifiers_are_left_out_unless_named(table):
    rows = pl.int_range(pl.len())
    messy = table.with_columns(n=rows + 1, code=pl.format("H{}", rows), year=rows + 1400)
    model = fitline.fit(messy, "price")
    assert {name for kind, name in notes(model) if kind == "identifier"} == {"n", "code"}
    assert "year" in estimates(model)
    assert "n" in estimates(fitline.fit(messy, "price", features=["n", "area"]))
    assert "n" in estimates(fitline.fit(messy["n", "price"], "price"))


def test_constant_and_empty_columns(table):
    messy = table.with_columns(one=pl.lit(0.1), city=pl.lit("x"), void=pl.lit(None, pl.Float64))
    model = fitline.fit(messy, "price")
    assert {("aliased", "one"), ("constant", "city"), ("empty", "void")} <= notes(model)
    assert estimates(model)["one"] is None
    assert_allclose(model.predict(messy), fitline.fit(table, "price").predict(table))


@pytest.mark.parametrize(("days", "terms"), [(300, 2), (900, 13)])
def test_dates_give_a_trend_and_then_months(days, terms):
    when = [date(2020, 1, 1) + timedelta(day) for day in range(days)]
    model = fitline.fit({"when": when, "y": np.arange(days) / 365.2425 * 7}, "y")
    assert len(model.terms) == terms
    assert estimates(model)["when (year)"] == pytest.approx(7)


@pytest.mark.parametrize(
    ("name", "target", "least"),
    [
        ("ames.csv", "SalePrice", 0.86),
        ("california_housing.csv", "median_house_value", 0.64),
        ("pokemon_go.csv", "cp_new", 0.95),
        ("howell_height_weight.csv", "weight", 0.88),
        ("winequality-red.csv", "quality", 0.33),
        ("concrete.xls", "Concrete compressive strength(MPa, megapascals)", 0.59),
    ],
)
def test_real_tables_need_no_options(data, name, target, least):
    models = (fitline.fit(data / "real" / name, target, seed=seed) for seed in range(5))
    assert np.mean([model.scores["held_out"]["r2"] for model in models]) >= least


def test_leakage_is_noted(data, table):
    assert ("leakage", "registered") in notes(fitline.fit(data / "real/bike_day.csv", "cnt"))
    assert ("duplicates", None) in notes(fitline.fit(pl.concat([table, table]), "price"))
    assert not fitline.fit(table, "price").notes


def test_uneven_variance_and_curvature_are_noted():
    generator = np.random.default_rng(0)
    x, other, noise = generator.uniform(1, 9, 900), *generator.normal(size=(2, 900))

    def noted(y):
        return notes(fitline.fit({"other": other, "x": x, "y": y}, "y"))

    assert noted(x + noise) == set()
    assert noted(5 * x + x * noise) == {("uneven_variance", None)}
    assert ("curvature", "x") in noted(x**2 + noise)


@pytest.mark.parametrize(
    ("table", "options", "words"),
    [
        ({"x": [1, 2, 3], "y": [1, 2, 4]}, {"features": "z"}, "no column 'z'"),
        ({"x": [], "y": []}, {}, "no rows"),
        ({"x": [1], "y": [2]}, {}, "only 1 row"),
        ({"x": [1, 2], "z": [5, 3], "w": [2, 7], "y": [2, 4]}, {}, "Too few rows"),
        ({"x": [1, np.inf, 3], "y": [1, 2, 4]}, {}, "'x' is infinite in row 2"),
        ({"x": [1, 2, 3], "y": [1, 2, -np.inf]}, {}, "'y' is infinite in row 3"),
        ({"x": [1, 2e200, 3], "y": [1, 2, 4]}, {}, "too large"),
        ({"x": [1, 2, 3], "y": [None, None, 4]}, {}, "'y' is blank in 2 of 3"),
        ({"x": [1, 2, 3], "w": [1, -1, 1], "y": [1, 2, 4]}, {"weights": "w"}, "negative in row 2"),
        ({"y": [1, 2, 4]}, {}, "no column to predict"),
        ({"x": [1, 2, 3], "y": [1, 2, 4]}, {"test_size": 0.9}, "--test-size"),
        ({"x": [1, 2, 3], "y": [1, 2, 4]}, {"los": "mae"}, "Did you mean 'loss'"),
    ],
)
def test_bad_input_names_the_cause(table, options, words):
    with pytest.raises(FitlineError, match=words):
        fitline.fit(table, "y", **options)


def test_mismatched_lengths_are_named():
    with pytest.raises(FitlineError, match=r"3 .* 4|4 .* 3"):
        fitline.fit(np.ones((4, 2)), np.ones(3))


def test_limits_are_refused():
    rows = np.arange(2 * limits.LEVELS + 2)
    table = pl.DataFrame({"a": rows // 2, "b": rows % 6000, "c": rows % 6001, "y": rows % 7})
    with pytest.raises(FitlineError, match="more than 100,000 levels"):
        fitline.fit(table["a", "y"], "y", categorical="a")
    with pytest.raises(FitlineError, match="limit is 5,000"):
        fitline.fit(table["b", "c", "y"], "y", categorical="b,c")


def test_a_few_rows_with_a_target_may_all_fall_in_one_fold():
    x = np.random.default_rng(0).normal(size=300)
    for seed in range(30):
        y = np.where(np.isin(np.arange(300), [5, 10, 15]), 2 * x + 1, np.nan)
        assert estimates(fitline.fit(x, y, seed=seed))["x1"] == pytest.approx(2)


def test_no_two_terms_share_a_name(table):
    model = fitline.fit(table.rename({"age": "intercept"}), "price")
    assert estimates(model)["intercept (2)"] == estimates(fitline.fit(table, "price"))["age"]


def test_a_constant_target_is_noted(table):
    assert ("constant", "price") in notes(fitline.fit(table.with_columns(price=3.0), "price"))


@pytest.mark.parametrize("word", ["Subtotal", "小计", "北区 汇总", "北区小计"])
def test_subtotals_are_never_fitted(table, word):
    is_sum = pl.int_range(pl.len()) % 200 == 50
    marked = table.with_columns(district=pl.when(is_sum).then(pl.lit(word)).otherwise("district"))
    with pytest.raises(FitlineError, match=f"rows marked '{word}'"):
        fitline.fit(marked, "price")
    assert len(fitline.fit(marked, "price", categorical="district").terms) == 9


def test_megawatts_among_milliwatts_are_refused():
    with pytest.raises(FitlineError, match="one unit"):
        fitline.fit({"power": [*(f"{n} mW" for n in range(30)), "3 MW"], "y": np.arange(31)}, "y")


def test_a_fill_ignores_an_input_that_varies_only_where_it_is_blank():
    for seed in range(40):
        generator = np.random.default_rng(seed)
        a, z = generator.normal(100, 1, 1000), np.zeros(1000)
        z[:10] = generator.normal(size=10) * 30
        table = {"a": np.where(z, np.nan, a), "z": z, "y": a + 2 * z}
        assert estimates(fitline.fit(table, "y", cv=0))["z"] == pytest.approx(2, abs=0.1)


def test_a_few_targets_among_many_rows_are_all_sampled():
    x = np.random.default_rng(0).normal(size=200_000)
    model = fitline.fit(x, np.where(np.arange(200_000) % 400, np.nan, x + np.sin(9 * x)))
    assert "sample_rows" not in model.scores["held_out"]


def test_a_nearly_unique_column_is_noted(table):
    model = fitline.fit(
        table[:99].with_columns(code=pl.format("H{}", pl.int_range(99) % 98)), "price"
    )
    assert ("many_levels", "code") in notes(model)


def test_a_target_cannot_be_both_classes_and_numbers(table):
    with pytest.raises(FitlineError, match="--categorical makes classes"):
        fitline.fit(table, "rooms", loss="huber", categorical="rooms")


def test_long_cluster_codes_stay_apart(table):
    def errors(codes):
        return fitline.fit(table.with_columns(c=codes), "price", cluster="c").terms["std_error"]

    small = pl.int_range(pl.len()) % 40
    assert_allclose(errors(small + 10**17), errors(small))


def test_an_array_with_a_counter_and_weights_is_predicted_whole():
    x = np.column_stack([np.arange(30), np.sin(np.arange(30))])
    assert_allclose(fitline.fit(x, 2 * x[:, 1], weights=np.arange(30) + 1).predict(x), 2 * x[:, 1])
