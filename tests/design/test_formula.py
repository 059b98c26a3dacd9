import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import fitline
from fitline import FitlineError


@pytest.fixture(scope="module")
def table(houses):
    return pd.read_csv(houses)


@pytest.mark.parametrize(
    "formula",
    [
        "price ~ log(area) + rooms * age",
        "price ~ area * district",
        "price ~ area:district",
        "price ~ district * garden + sqrt(area)",
        "price ~ district + district:garden",
        "price ~ (area + age + garden)**2 - area:age",
        "price ~ C(rooms) + I(age / area) + exp(-age / 50)",
        "price ~ area + I(area**2) + I(age**3)",
        "price ~ 0 + district + area",
        "price ~ area + age - 1",
        "log(price) ~ log(area) + garden",
        "price ~ 1",
    ],
)
def test_formulas_match_statsmodels(table, formula):
    reference = smf.ols(re.sub("log|sqrt|exp", r"np.\g<0>", formula), table).fit()
    model = fitline.fit(table, formula=formula)
    assert_allclose(np.sort(model.terms["estimate"]), np.sort(reference.params), 1e-7)
    assert_allclose(np.sort(model.terms["std_error"]), np.sort(reference.bse), 1e-7)
    restore = np.exp if formula.startswith("log") else np.asarray
    assert_allclose(model.predict(table), restore(reference.fittedvalues), 1e-8)


@pytest.mark.parametrize(
    ("formula", "names"),
    [
        ("price ~ . - district - age", ["area", "rooms", "garden[yes]"]),
        ("price ~ age:area + log( area )", ["log(area)", "age:area"]),
        ("price ~ area + area^2", ["area", "I(area^2)"]),
        ("price～area＊garden", ["area", "garden[yes]", "area:garden[yes]"]),
    ],
)
def test_terms_are_named_and_ordered_as_in_r(table, formula, names):
    assert fitline.fit(table, formula=formula).terms["term"].to_list() == ["intercept", *names]


def test_any_name_works_in_back_quotes(table):
    renamed = table.rename(columns={"area": "floor area (m²)", "age": "房龄", "price": "a+b"})
    model = fitline.fit(renamed, formula="log(`a+b`) ~ log(`floor area (m²)`) + 房龄")
    plain = fitline.fit(table, formula="log(price) ~ log(area) + age")
    assert_allclose(model.terms["estimate"], plain.terms["estimate"])


def test_a_transformed_target_is_scored_in_its_own_units(table):
    model = fitline.fit(table, formula="log(price) ~ log(area) + district")
    rmse = np.sqrt(np.mean((model.predict(table) - table["price"]) ** 2))
    assert model.scores["train"]["rmse"] == pytest.approx(rmse)
    assert model.evaluate(table)["rmse"] == pytest.approx(rmse)
    rows = model.predict_table(table)
    assert 0.93 < ((rows["low"] < rows["price"]) & (rows["price"] < rows["high"])).mean() < 0.97


def test_a_blank_under_a_log_is_filled_with_a_log(table):
    gapped = table.assign(area=table["area"].where(table.index % 10 > 0))
    model = fitline.fit(gapped, formula="price ~ log(area) + rooms")
    logged = fitline.fit(gapped.assign(area=np.log(gapped["area"])), formula="price ~ area + rooms")
    assert_allclose(model.terms["estimate"], logged.terms["estimate"])


@pytest.mark.parametrize("formula", ["y ~ year * b", "y ~ b + year:b", "y ~ log(year) * b"])
def test_a_new_blank_takes_its_mean_in_interactions_too(formula):
    year, b = np.mgrid[2000:2021, 1:5].reshape(2, -1)
    model = fitline.fit({"year": year, "b": b, "y": 100 + (year - 2010) * b}, formula=formula)
    assert model.predict({"year": [None], "b": [1]}).item() == pytest.approx(100, abs=0.01)


def test_with_no_intercept_an_interaction_keeps_the_first_level(table):
    names = fitline.fit(table, formula="price ~ area:age + area:garden - 1").terms["term"]
    assert names.to_list() == ["area:age", "area:garden[no]", "area:garden[yes]"]


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("price", "needs ~"),
        ("price ~ area +", "needs a column's name at its end"),
        ("price ~ log(area", "closing bracket"),
        ("price ~ floor area", "back quotes"),
        ("price ~ aera", "Did you mean 'area'"),
        ("price ~ area / rooms", r"write I\(area/rooms\)"),
        ("price ~ log(district)", "'district' holds categories"),
        ("price ~ log(age - 10)", "no finite value in row"),
        ("price ~ rooms + C(rooms)", "both inside C"),
        ("price / area ~ age", "cannot be turned back"),
        ("price ~ log(price)", "is the target"),
        ("price ~ 0", "no terms"),
        ("price ~ 2 * area", "names no column"),
        ("price ~ " + "(" * 500 + "area" + ")" * 500, "nests"),
        ("price ~ I(" + "+".join(["area"] * 2000) + ")", "parts"),
        ("price ~ C(area) * C(age) * district * C(rooms)", "limit"),
        ("price ~ print(area)", "no function 'print'"),
        ("price ~ I(area.__class__)", "no column"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_formula_names_the_cause(table, formula, words):
    with pytest.raises(FitlineError, match=words):
        fitline.fit(table, formula=formula)


WORDS = [*"+-*/:^().~`,01", "area", "garden", "age", "price", "log(", "I(", "C(", "2", "1e999"]


@settings(max_examples=200)
@given(st.lists(st.sampled_from(WORDS), max_size=7))
def test_any_text_is_fitted_or_refused(table, words):
    try:
        model = fitline.fit(table[:40], formula=f"price ~ {' '.join(words)}", cv=0)
    except FitlineError as error:
        assert str(error).endswith((".", "?"))
    else:
        assert np.isfinite(model.predict(table[:40])).all()
