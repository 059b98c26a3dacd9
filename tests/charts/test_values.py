"""What the charts draw, against figures worked out apart from them."""

import numpy as np
import polars as pl
import pytest
import statsmodels.formula.api as smf

import fitline


@pytest.fixture(scope="module")
def reference(houses):
    return smf.ols("price ~ area + rooms + age + district + garden", houses.to_pandas()).fit()


def test_residuals_and_influence(model_of, reference, column):
    model, influence = model_of("least squares"), reference.get_influence()
    residuals, chart = model.chart("residuals"), model.chart("influence")
    np.testing.assert_allclose(column(residuals, "points", "y"), reference.resid, atol=1)
    np.testing.assert_allclose(column(chart, "points", "x"), influence.hat_matrix_diag, atol=1e-6)
    standardized = influence.resid_studentized_internal
    np.testing.assert_allclose(column(chart, "points", "y"), standardized, atol=1e-4)
    worst = influence.cooks_distance[0].argmax() + 1
    assert chart.datasets["callouts"][0]["text"] == f"row {worst}"


def test_qq_keeps_both_tails(model_of, reference, column):
    found = column(model_of("least squares").chart("qq"), "points", "y")
    ordered = np.sort(reference.resid) / reference.resid.std()
    np.testing.assert_allclose(found[[0, 1, -2, -1]], ordered[[0, 1, -2, -1]], atol=1e-4)


def test_coefficients_are_per_the_step_that_they_name(model_of, reference, texts):
    chart = model_of("least squares").chart("coefficients", "area")
    assert "area (per 20)" in texts(chart.to_svg())
    (interval,) = chart.datasets["intervals"]
    expected = 20 * reference.conf_int().loc["area"].to_numpy()
    np.testing.assert_allclose([interval["low"], interval["high"]], expected)


def test_the_line_and_its_band_are_the_predictions(houses, column):
    model = fitline.fit(houses[:200], formula="log(price) ~ log(area)")
    chart = model.chart("fit")
    np.testing.assert_allclose(column(chart, "points", "x"), houses["area"][:200], atol=1e-3)
    np.testing.assert_allclose(column(chart, "points", "y"), houses["price"][:200], atol=1)
    table = model.predict_table(pl.DataFrame({"area": column(chart, "line", "x")}))
    np.testing.assert_allclose(column(chart, "line", "y"), table["prediction"], rtol=1e-4)
    for end in ("low", "high"):
        np.testing.assert_allclose(column(chart, "band", end), table[end], rtol=1e-4)


@pytest.mark.parametrize("kind", ["least squares", "formula", "logistic"])
def test_an_effect_is_the_mean_prediction_with_the_column_set(model_of, houses, kind):
    model = model_of(kind)

    def mean_prediction(**setting):
        table = model.predict_table(houses.with_columns(**setting))
        if kind == "formula":  # averaged on the scale that was fitted
            return np.exp(np.log(table["prediction"]).mean())
        return table["probability_yes" if kind == "logistic" else "prediction"].mean()

    for row in model.chart("effect", "area").datasets["means"][::13]:
        assert row["y"] == pytest.approx(mean_prediction(area=row["x"]))
    levels = model.chart("effect", "district").datasets["means"]
    for row, level in zip(levels, ["centre", "east", "north", "river"], strict=True):
        assert row["x"] == pytest.approx(mean_prediction(district=pl.lit(level)))


def test_the_band_of_an_effect_is_the_confidence_interval(model_of, column):
    model = model_of("one column")
    chart = model.chart("effect")
    new = pl.DataFrame({"area": column(chart, "band", "x")})
    expected = model.predict_table(new, interval="confidence")
    np.testing.assert_allclose(column(chart, "band", "low"), expected["low"])


def test_filled_cells_are_not_drawn_as_data(houses, column):
    blanked = houses.with_columns(area=pl.when(pl.int_range(pl.len()) >= 10).then("area"))
    chart = fitline.fit(blanked, "price").chart("scatter", "area")
    assert column(chart, "points", "row").tolist() == list(range(11, 601))
    assert "Blank cells" in chart.caption


def test_histograms_and_correlations(model_of, houses, column):
    model = model_of("least squares")
    rooms = column(model.chart("histogram", "rooms"), "bars", "y")
    assert rooms.tolist() == np.bincount(houses["rooms"])[1:].tolist()
    assert column(model.chart("histogram", "price"), "bars", "y").sum() == 600
    expected = np.corrcoef(houses["price", "area", "age", "rooms"].to_numpy().T).ravel()
    np.testing.assert_allclose(column(model.chart("correlations"), "cells", "shade"), abs(expected))


def test_confusion_is_of_held_out_rows_or_of_the_data_given(model_of, houses, column):
    model = model_of("softmax")
    for chart, scores in [
        (model.chart("confusion"), model.scores["held_out"]),
        (model.chart("confusion", data=houses[:100]), model.evaluate(houses[:100])),
    ]:
        counts = column(chart, "cells", "text").astype(int).reshape(4, 4)
        assert counts.tolist() == scores["confusion"]


def test_calibration_averages_to_the_share_of_the_class(model_of, houses, column):
    chart = model_of("logistic").chart("fit")
    observed = np.average(column(chart, "line", "y"), weights=column(chart, "line", "count"))
    assert observed == pytest.approx((houses["garden"] == "yes").mean(), abs=0.01)


def test_the_loss_is_the_history(model_of, column):
    model = model_of("network")
    expected = [epoch[key] for key in ("loss", "validation_loss") for epoch in model.history]
    np.testing.assert_allclose(column(model.chart("loss"), "losses", "y"), expected)
    for log, kind in ((None, "log"), (False, None)):
        assert model.chart("loss", log=log).layers[0]["encoding"]["y"]["scale"].get("type") == kind


def test_the_path_ends_at_the_fitted_line(model_of):
    model = model_of("descent")
    (end,) = model.chart("surface").datasets["ends"]
    np.testing.assert_allclose([end["y"], end["x"]], model.terms["estimate"], rtol=1e-4)
