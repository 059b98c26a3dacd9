import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from estimators.by_hand import design, figures, kinds, penalized, real, shops
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import ElasticNet

import fitline
from fitline.exact import lasso
from fitline.passes.split import Split


def peer(alpha, l1_ratio=1.0, **options):
    return ElasticNet(alpha, l1_ratio=l1_ratio, tol=1e-13, max_iter=100_000, **options)


def test_one_column_is_soft_thresholded():
    x, y = [-1, -1, 1, 1], [98, 98, 102, 102]
    for options, slope in [
        ({"penalty": "lasso", "alpha": 0.5}, 1.5),
        ({"penalty": "lasso", "alpha": 2.5}, 0),
        ({"penalty": "elastic-net", "alpha": 1}, 1),
        ({"penalty": "elastic-net", "alpha": 3, "l1_ratio": 0}, 0.5),
    ]:
        assert_allclose(figures(fitline.fit(x, y, **options)), [100, slope], rtol=1e-12)


@pytest.mark.parametrize(
    ("name", "alpha", "l1_ratio"),
    [("wine", 0.02, 1), ("wine", 0.03, 0.3), ("california", 500, 1), ("california", 0.05, 0.9)],
)
def test_matches_scikit_learn_on_real_tables(data, name, alpha, l1_ratio):
    frame, target = real(data, name)
    model = fitline.fit(frame, target, penalty="elastic-net", alpha=alpha, l1_ratio=l1_ratio)
    expected = penalized(peer(alpha, l1_ratio, precompute=True), frame, target)
    assert_allclose(figures(model), expected, rtol=1e-7)
    assert model.statistics["nonzero_terms"] == np.count_nonzero(expected[1:])


def test_without_an_intercept():
    frame = shops()
    model = fitline.fit(frame, "y", penalty="lasso", alpha=0.05, no_intercept=True)
    assert_allclose(figures(model), penalized(peer(0.05, fit_intercept=False), frame, "y"), 1e-7)


@pytest.mark.parametrize("columns", [8, 150])
@pytest.mark.parametrize("penalty", ["lasso", "elastic-net"])
def test_cross_validation_equals_refitting_each_fold(columns, penalty):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(60, columns))
    frame = pl.DataFrame(x).with_columns(y=x[:, :3] @ [3, -2, 1] + rng.normal(size=60))
    model = fitline.fit(frame, "y", penalty=penalty)
    method, folds, errors = model.result.method, Split(0, 5).assign(0, 60, None), []
    for fold in range(5):
        found = penalized(peer(method.alpha, method.l1_ratio), frame.filter(folds != fold), "y")
        errors += list((found[0] + x @ found[1:] - frame["y"].to_numpy())[folds == fold])
    assert_allclose(model.result.path.losses.min(), np.mean(np.square(errors)), rtol=1e-7)
    expected = penalized(peer(method.alpha, method.l1_ratio), frame, "y")
    assert_allclose(figures(model), expected, atol=1e-8)
    assert_array_equal(figures(model) == 0, expected == 0)


@pytest.mark.parametrize(("noise", "strengths"), [(3, 66), (1e-4, 100)])
def test_a_short_table_tries_the_weakest_strengths_only_if_they_may_win(noise, strengths):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(60, 150))
    model = fitline.fit(x, x[:, :3] @ [3, -2, 1] + noise * rng.normal(size=60), penalty="lasso")
    assert len(model.result.path.alphas) == strengths
    assert (model.result.method.alpha == model.result.path.alphas[-1]) == (noise < 1)


def awkward_columns(kind, rng, rows, columns):
    x = rng.normal(size=(rows, columns))
    if kind == "alike":
        return rng.normal(size=(rows, 1)) + x * 10.0 ** -rng.integers(1, 7)
    if kind == "copies":
        x[:, columns // 2 :] = x[:, : columns // 2] * rng.choice([-1, 1], columns // 2)
    if kind == "levels":
        return np.eye(columns)[rng.integers(columns, size=rows)]
    if kind == "powers":
        x = rng.uniform(1, 2, (rows, 1)) ** np.arange(1, columns + 1)
        return x / x.std(axis=0)
    return x


@pytest.mark.parametrize("kind", ["plain", "alike", "copies", "levels", "powers"])
def test_every_strength_meets_the_optimality_conditions(kind):
    for seed in range(16):
        rng = np.random.default_rng(seed)
        rows, l1_ratio = rng.choice([6, 30, 400]), rng.choice([1, 1, 0.5, 0.999])
        x = awkward_columns(kind, rng, rows, rng.choice([2, 10, 60]))
        x -= x.mean(axis=0)
        y = x[:, 0] + rng.normal(size=rows) * rng.choice([0, 0.01, 1])
        gram, pull = x.T @ x / rows, x.T @ y / rows
        alphas = lasso.lasso_alphas(pull, l1_ratio, rows)[-1 if seed % 3 == 0 else 0 :]
        start = rng.normal(size=len(pull)) if seed % 6 == 0 else None
        slopes, converged = lasso.solve_lasso(gram, pull, alphas, l1_ratio, start)
        forces = pull[:, None] - gram @ slopes - alphas * (1 - l1_ratio) * slopes
        limit = alphas * l1_ratio
        excess = np.where(slopes, np.abs(forces - limit * np.sign(slopes)), np.abs(forces) - limit)
        assert converged
        assert excess.max() <= 1e-9 * np.abs(pull).max()


def test_a_copied_column_changes_no_prediction():
    frame = shops()
    copied = frame.with_columns(twin=-3 * pl.col("a"))
    once, twice = (fitline.fit(each, "y", penalty="lasso", alpha=0.02) for each in (frame, copied))
    assert_allclose(twice.predict(copied), once.predict(frame), atol=1e-8)


@pytest.mark.parametrize("penalty", ["lasso", "elastic-net"])
@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_the_strengths_tried_suit_any_unit_of_the_target(penalty, unit):
    frame = shops()
    exact = fitline.fit(frame, "y").scores["held_out"]["r2"]
    model = fitline.fit(frame.with_columns(pl.col("y") * unit), "y", penalty=penalty)
    assert model.scores["held_out"]["r2"] > exact - 1e-3


def test_nothing_to_explain():
    frame = shops().with_columns(y=4.5)
    slopes = [0] * design(frame, "y", every_level=True)[0].shape[1]
    assert_allclose(figures(fitline.fit(frame, "y", penalty="lasso")), [4.5, *slopes], atol=1e-14)


def test_a_fit_that_did_not_converge_says_so(monkeypatch):
    assert "not_converged" not in kinds(fitline.fit(shops(), "y", penalty="lasso"))
    monkeypatch.setattr(lasso, "_MOST_SOLVES", -1_000)
    assert "not_converged" in kinds(fitline.fit(shops(), "y", penalty="lasso"))


def test_a_wide_category_is_refused_by_name():
    with pytest.raises(fitline.FitlineError, match=r"lasso .* 'shop' has 501\. .*--penalty ridge"):
        fitline.fit(shops(2_000, 501), "y", penalty="lasso")


def test_no_compiler_is_loaded():
    script = (
        "import sys, fitline; x, y = [1, 2, 3, 5, 8, 9], [2, 3, 5, 9, 15, 19];"
        "fitline.fit(x, y, penalty='lasso'); fitline.fit(x, y, loss='mae');"
        "sys.exit('numba' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
