import numpy as np
import polars as pl
import pytest
from estimators.by_hand import design, figures, kinds, penalized, real, shops
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge

import fitline
from fitline.passes.split import Split


def test_the_convention_on_four_rows():
    model = fitline.fit([-1, -1, 1, 1], [98, 98, 102, 102], penalty="ridge", alpha=1)
    assert_allclose(figures(model), [100, 1], rtol=1e-14)
    assert model.terms["p_value"].null_count() == 2


@pytest.mark.parametrize("name", ["wine", "california"])
@pytest.mark.parametrize("alpha", [1e-8, 1e-3, 2.0])
def test_matches_scikit_learn_on_real_tables(data, name, alpha):
    frame, target = real(data, name)
    model = fitline.fit(frame, target, penalty="ridge", alpha=alpha)
    expected = penalized(Ridge(alpha * len(frame), solver="svd"), frame, target)
    assert_allclose(figures(model), expected, rtol=1e-6 if alpha < 1e-6 else 1e-9)


@pytest.mark.parametrize("levels", [4, 520])
@pytest.mark.parametrize("intercept", [True, False])
def test_narrow_and_wide_categories(levels, intercept):
    frame = shops(1_500, levels)
    model = fitline.fit(frame, "y", penalty="ridge", alpha=0.01, no_intercept=not intercept)
    expected = penalized(Ridge(15, fit_intercept=intercept), frame, "y")
    assert_allclose(figures(model), expected, atol=1e-9)


@pytest.mark.parametrize("columns", [60, 600])
def test_more_columns_than_rows(columns):
    x = np.random.default_rng(0).normal(size=(30, columns))
    frame = pl.DataFrame(x).with_columns(y=x[:, :5].sum(axis=1))
    model = fitline.fit(frame, "y", penalty="ridge")
    expected = penalized(Ridge(30 * model.result.method.alpha), frame, "y")
    assert_allclose(figures(model), expected, atol=1e-8)


@pytest.mark.parametrize("levels", [5, 510])
def test_cross_validation_equals_refitting_each_fold(levels):
    frame = shops(8 * levels + 60, levels)
    model = fitline.fit(frame, "y", penalty="ridge", seed=3)
    alpha, path = model.result.method.alpha, model.result.path
    folds, errors = Split(3, 5).assign(0, len(frame), None), []
    for fold in range(5):
        train, held = frame.filter(folds != fold), frame.filter(folds == fold)
        refitted = fitline.fit(train, "y", penalty="ridge", alpha=alpha, cv=0)
        errors += list(refitted.predict(held) - held["y"].to_numpy())
    assert alpha == path.alphas[np.argmin(path.losses)]
    assert_allclose(path.losses.min(), np.mean(np.square(errors)), rtol=1e-9)
    assert_allclose(model.scores["held_out"]["rmse"] ** 2, path.losses.min(), rtol=1e-9)


def test_units_and_constant_columns_change_nothing():
    frame = shops()
    moved = frame.with_columns(a=pl.col("a") * 1e-9, b=pl.col("b") + 1e6, same=0.1)
    before, after = (fitline.fit(each, "y", penalty="ridge") for each in (frame, moved))
    assert_allclose(after.predict(moved), before.predict(frame), atol=1e-8)


def thin_table():
    x = np.random.default_rng(0).normal(size=(40, 28))
    return pl.DataFrame(x[:, 1:]).with_columns(y=x[:, 0] + x[:, 1:].sum(axis=1) / 5)


def test_a_thin_table_gets_ridge_and_says_so():
    model = fitline.fit(thin_table(), "y")
    assert model.result.method.penalty == "ridge"
    assert "28 terms for 40 rows" in next(n.message for n in model.notes if n.kind == "ridge")


@pytest.mark.parametrize(
    "choice", [{"penalty": "none"}, {"cv": 0}, {"errors": "hc3"}, {"formula": "y ~ ."}]
)
def test_a_choice_of_the_users_keeps_least_squares(choice):
    assert fitline.fit(thin_table(), "y", **choice).result.method.penalty == "none"


def test_a_rare_level_alone_does_not_bring_ridge():
    frame = shops()
    frame[0, "shop"] = "rare"
    model = fitline.fit(frame, "y")
    assert "ridge" not in kinds(model)
    assert len(model.terms) == 1 + design(frame, "y")[0].shape[1]


@pytest.mark.parametrize(
    ("file", "target", "least"),
    [("ames.csv", "SalePrice", 0.86), ("pokemon_go.csv", "cp_new", 0.95)],
)
def test_thin_real_tables_score_well_by_default(data, file, target, least):
    models = [fitline.fit(data / "real" / file, target, seed=seed) for seed in range(3)]
    assert np.mean([model.scores["held_out"]["r2"] for model in models]) >= least


def test_the_path_shows_the_terms_that_matter_before_rare_levels():
    frame = shops()
    frame[0, "shop"], frame[0, "y"] = "rare", 12.0
    names = fitline.fit(frame, "y", penalty="ridge").result.path.names
    assert names.index("a") < names.index("shop[rare]")
