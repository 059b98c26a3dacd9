"""Predictions for levels that training never saw."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import fitline


@pytest.mark.parametrize("estates", [20, 520])
@pytest.mark.parametrize("columns", [["estate", "district"], ["district", "estate"]])
@pytest.mark.parametrize("options", [{}, {"loss": "huber"}])
def test_a_new_estate_still_has_its_district(estates, columns, options):
    generator, estate = np.random.default_rng(0), np.arange(6 * estates) % estates
    y = 300 + 600 * (estate % 2) + 20 * np.sin(estate) + generator.normal(size=len(estate))
    table = pl.DataFrame({"estate": [f"e{e}" for e in estate], "y": y})
    table = table.with_columns(district=pl.Series(["east", "west"]).gather(estate % 2))
    model = fitline.fit(table.select(*columns, "y"), "y", **options)
    predicted = model.predict({"estate": ["new", "new"], "district": ["east", "west"]})
    assert_allclose(predicted, [y[::2].mean(), y[1::2].mean()], atol=0.2)
    assert model.evaluate(table)["rmse"] == pytest.approx(model.scores["train"]["rmse"])
    assert next(iter(model.diagnostics["importance"])) == "district"


@pytest.mark.parametrize("late", ["a", "c"])
def test_a_level_of_held_out_rows_is_unseen_in_interactions_too(late):
    generator, time = np.random.default_rng(0), np.arange(50) + 5
    group = np.where(time >= 45, late, np.where(time % 2, "b", "b2"))
    x = generator.normal(100, 10, 50)
    y = np.where(group == "b", 1, 3) * x + generator.normal(size=50)
    table = pl.DataFrame({"time": time, "g": group, "x": x, "y": y})
    model = fitline.fit(table, formula="y ~ x * g", order_by="time", test_size=0.2)
    earlier = fitline.fit(table[:40], formula="y ~ x * g")
    assert_allclose(model.predict(table), earlier.predict(table))
    expected = earlier.evaluate(table[40:])["rmse"]
    assert model.scores["held_out"]["rmse"] == pytest.approx(expected)
    assert "not seen in training" in model.predict_table(table)["note"][-1]


def test_a_blank_is_the_level_na_but_not_namibia():
    def for_a_blank(levels):
        model = fitline.fit({"g": levels * 2, "y": [90, 3, 6, 90, 3, 6]}, "y")
        return model.predict_table({"g": [None, levels[1]]})["prediction", "note"].row(0)

    assert for_a_blank(["NA", "Gd", "TA"]) == (90, "g is blank, taken as the level NA")
    assert for_a_blank(["NA", "DE", "FR"]) == (33, "g is blank, given the mean effect")
