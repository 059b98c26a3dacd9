"""Which charts each kind of model has, and that each is sound Vega-Lite."""

import json

import numpy as np
import polars as pl
import pytest

import fitline
from fitline import FitlineError
from fitline.charts.names import NAMES

DATA = "scatter histogram correlations"
EXPECTED = {
    "least squares": f"fit residuals qq influence importance coefficients effect {DATA}",
    "one column": f"fit residuals qq influence coefficients effect {DATA}",
    "lasso": f"fit residuals qq importance coefficients effect penalty-path {DATA}",
    "huber": f"fit residuals qq importance coefficients effect {DATA}",
    "logistic": f"fit confusion importance coefficients effect {DATA}",
    "softmax": f"fit confusion importance coefficients effect {DATA}",
    "formula": f"fit residuals qq influence importance coefficients effect {DATA}",
    "descent": f"fit residuals qq coefficients effect loss batch-loss surface {DATA}",
    "network": f"fit residuals qq importance effect loss batch-loss network {DATA}",
}


@pytest.mark.parametrize("kind", EXPECTED)
def test_each_chart_is_drawn_or_refused_by_name(model_of, kind):
    model = model_of(kind)
    assert model.charts == EXPECTED[kind].split()
    for name in NAMES:
        if name in (*model.charts, "overview"):
            json.dumps(model.chart(name).spec(), allow_nan=False)
        else:
            with pytest.raises(FitlineError, match=f"'{name}' does not apply to this model: .+fit"):
                model.chart(name)


@pytest.mark.parametrize("name", NAMES)
def test_each_chart_meets_the_schema_and_renders(model_of, texts, name):
    kind = next((k for k, names in EXPECTED.items() if name in names.split()), "least squares")
    chart = model_of(kind).chart(name)
    assert chart.panels[0].to_altair().layer  # Altair checks the schema
    svg = chart.to_svg("dark")
    assert chart.title in texts(svg)
    assert "NaN" not in svg and "undefined" not in svg
    assert "#2f5fe0" not in svg and "#1b2130" not in svg


def test_mistakes_name_their_remedy(model_of, tmp_path):
    model = model_of("least squares")
    for call, message in [
        (lambda: model.chart("residual"), "Did you mean 'residuals'"),
        (lambda: model.chart("effect", "arae"), "Did you mean 'area'"),
        (lambda: model.chart("qq", "area"), "'qq' takes no column"),
        (lambda: model.chart("fit", log=True), "'fit' takes no log"),
        (lambda: model.chart("fit").save(tmp_path / "fit.jpg"), r"\.png or \.svg"),
        (lambda: model.chart("fit").spec("sepia"), "no theme 'sepia'"),
    ]:
        with pytest.raises(FitlineError, match=message):
            call()
    assert not list(tmp_path.iterdir())


def test_a_loaded_model_takes_its_rows_from_data(model_of, houses, column, tmp_path):
    model = model_of("least squares")
    model.save(tmp_path / "model.json")
    loaded = fitline.load(tmp_path / "model.json")
    assert loaded.charts == ["importance", "coefficients"]
    with pytest.raises(FitlineError, match=r"'residuals' needs rows.*data="):
        loaded.chart("residuals")
    shuffled = houses.select(houses.columns[::-1])
    for key in ("x", "y", "row"):
        np.testing.assert_allclose(
            column(loaded.chart("residuals", data=shuffled), "points", key),
            column(model.chart("residuals"), "points", key),
        )


def test_a_big_table_is_sampled_and_the_chart_says_so(column):
    x = np.random.default_rng(0).normal(size=(70_000, 2))
    y = x @ [1, 2] + np.sin(np.arange(len(x)))
    model = fitline.fit(x, y, cv=0)
    for chart in (model.chart("fit"), model.chart("fit", data=x, target=y)):
        numbers = column(chart, "points", "row")
        assert f"A sample of {len(numbers):,} of 70,000" in chart.caption
        assert len(numbers) <= 5_000 and numbers.min() < 1_000 and numbers.max() > 69_000
        np.testing.assert_allclose(column(chart, "points", "y"), y[numbers - 1], atol=1e-3)


RNG = np.random.default_rng(1)
X = RNG.normal(size=60)
AWKWARD = {
    "two rows": ({"x": [1, 2], "y": [3, 5]}, {}),
    "a perfect fit": ({"x": [1, 2, 3, 4], "y": [1, 3, 5, 7]}, {}),
    "the mean alone": ({"x": X, "y": X**2}, {"formula": "y ~ 1"}),
    "a constant column": ({"x": [5.0] * 60, "y": X}, {}),
    "an aliased column": ({"x": X, "k": X + 273.15, "y": X**3}, {}),
    "timestamps": ({"x": 1.7e9 + np.arange(0, 50, 10), "y": [3, 8, 14, 18, 23]}, {}),
    "tiny numbers": ({"x": X * 1e-60, "y": X**3 * 1e-40}, {}),
    "huge numbers": ({"x": X * 1e60, "y": X**3 * 1e40}, {"degree": 1}),
    "blanks": ({"x": [None, *X[1:]], "g": [None, *"ab" * 29, "c"], "y": X**3}, {}),
    "one category": ({"g": [*"abc" * 20], "y": X}, {}),
    "wide": ({"g": [f"g{n % 700}" for n in range(4200)], "y": RNG.normal(size=4200)}, {}),
    "dates": ({"d": np.datetime64("2020-01-01") + 20 * np.arange(60), "y": X}, {}),
    "weights": ({"x": X, "w": 1 + X**2, "y": X**3}, {"weights": "w"}),
    "no intercept": ({"x": X, "y": X**3}, {"no_intercept": True}),
    "a ratio": ({"a": X, "b": 2 + X**2, "y": X**3}, {"formula": "y ~ I(a / b)"}),
    "only crossed": ({"x": X, "g": [*"abc" * 20], "y": X**3}, {"formula": "y ~ x + x:g"}),
    "one logistic column": ({"x": X, "y": X + RNG.normal(size=60) > 0}, {}),
    "many classes": ({"x": RNG.normal(size=600), "y": [f"c{n % 20}" for n in range(600)]}, {}),
}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_tables_are_drawn(case):
    columns, options = AWKWARD[case]
    model = fitline.fit(pl.DataFrame(columns), "y", **options)
    assert {"fit", "histogram"} <= set(model.charts)
    for name in model.charts:
        chart = model.chart(name)
        json.dumps(chart.spec(), allow_nan=False)
        assert all(any(panel.datasets.values()) for panel in chart.panels)
    assert "NaN" not in model.chart("overview").to_svg()
