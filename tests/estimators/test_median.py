import numpy as np
import polars as pl
import pytest
from estimators.by_hand import figures, kinds, real, shops, with_constant
from numpy.testing import assert_allclose
from scipy.optimize import linprog
from sklearn.linear_model import QuantileRegressor

import fitline
from fitline.exact import interior
from fitline.fitting.estimators import median
from fitline.passes.split import Split


def by_linear_program(x, y, weights=None):
    bounds = np.outer(np.ones(len(y)) if weights is None else weights, [-1, 1])
    found = linprog(-y, A_eq=x.T, b_eq=np.zeros(x.shape[1]), bounds=bounds, method="highs-ipm")
    return -found.eqlin.marginals


@pytest.mark.parametrize("name", ["wine", "howell"])
def test_matches_scikit_learn_on_real_tables(data, name):
    frame, target = real(data, name)
    peer = QuantileRegressor(alpha=0).fit(frame.drop(target).to_numpy(), frame[target].to_numpy())
    model = fitline.fit(frame, target, loss="mae")
    assert_allclose(figures(model), [peer.intercept_, *peer.coef_], rtol=1e-7)
    assert "not_unique" not in kinds(model)


def test_a_large_real_table_with_a_rare_level(data):
    frame, target = real(data, "california")
    x, y = with_constant(frame, target), frame[target].to_numpy()
    model = fitline.fit(frame, target, loss="mae", cv=0)
    least = np.abs(y - x @ by_linear_program(x, y)).mean()
    assert_allclose(model.scores["train"]["mae"], least, rtol=1e-11)


def awkward(kind, rng, rows):
    x, errors, weights = rng.normal(size=(rows, 3)), rng.normal(size=rows), np.ones(rows)
    if kind == "ties":
        x, errors = rng.integers(3, size=x.shape) * 1.0, rng.integers(-2, 3, rows) * 1.0
    elif kind == "wild":
        x, errors = rng.standard_cauchy(x.shape), rng.standard_cauchy(rows)
    elif kind in ("mostly exact", "exact"):
        errors[rng.random(rows) < (0.7 if kind == "mostly exact" else 1)] = 0
    elif kind == "weighted":
        weights = np.exp(3 * rng.normal(size=rows))
    elif kind == "rare":
        x[:, 1:] = 0
        x[:3, 1] = x[3, 2] = 1
    elif kind == "uneven":
        errors *= np.exp(2 * x[:, 0])
    return x, 3 + x.sum(axis=1) + errors, weights


@pytest.mark.parametrize("rows", [7, 200, 6_000])
@pytest.mark.parametrize(
    "kind", ["plain", "ties", "wild", "mostly exact", "exact", "weighted", "rare", "uneven"]
)
def test_the_least_absolute_error_is_reached(kind, rows):
    x, y, weights = awkward(kind, np.random.default_rng(rows), rows)
    model = fitline.fit(pl.DataFrame(x).with_columns(y=y, w=weights), "y", loss="mae", weights="w")
    x = np.column_stack([np.ones(rows), x])
    ours, theirs = (
        np.average(np.abs(y - x @ each), weights=weights)
        for each in (np.nan_to_num(figures(model)), by_linear_program(x, y, weights))
    )
    assert ours <= theirs + 1e-11
    assert "not_converged" not in kinds(model)


@pytest.mark.parametrize("rows", [101, 6_001])
def test_the_size_of_an_outlier_does_not_matter(rows):
    x, y, _ = awkward("plain", np.random.default_rng(0), rows)
    mild, wild = (fitline.fit(x, np.append(top, y[1:]), loss="mae") for top in (100, 1e15))
    assert_allclose(figures(wild), figures(mild), rtol=1e-10)


def test_levels_get_their_medians_and_ties_are_noted():
    frame = pl.DataFrame({"g": list("aaabbbb"), "y": [1, 2, 40, 5, 7, 9, 100]})
    model = fitline.fit(frame, "y", loss="mae")
    intercept, effect = figures(model)
    assert intercept == pytest.approx(2, rel=1e-12)
    assert 7 <= intercept + effect <= 9
    assert "not_unique" in kinds(model)


def test_far_off_and_aliased_columns():
    time = 1.7e9 + np.arange(0.0, 70, 10)
    frame = pl.DataFrame({"t": time, "twin": 2 * time, "y": [3, 8, 13, 99, 23, 28, 33]})
    model = fitline.fit(frame, "y", loss="mae")
    assert_allclose(figures(model), [-849_999_997, 0.5, np.nan], rtol=1e-13)
    assert "aliased" in kinds(model)


def test_without_an_intercept_and_with_powers():
    frame = shops(201).select("b", "y")
    b, y = frame.to_numpy().T
    powers = np.vander(b, 3, increasing=True)
    for options, x in [({"no_intercept": True}, b[:, None]), ({"degree": 2}, powers)]:
        model = fitline.fit(frame, "y", loss="mae", **options)
        assert_allclose(figures(model), by_linear_program(x, y), rtol=1e-8)


def test_held_out_scores_equal_refitting_each_fold():
    frame = shops(120, 20)
    frame[7, "shop"] = "lone"
    folds, errors = Split(0, 5).assign(0, len(frame), None), []
    for fold in range(5):
        train, held = frame.filter(folds != fold), frame.filter(folds == fold)
        refitted = fitline.fit(train, "y", loss="mae", cv=0)
        errors += list(refitted.predict(held) - held["y"].to_numpy())
    held_out = fitline.fit(frame, "y", loss="mae").scores["held_out"]
    assert_allclose(held_out["mae"], np.abs(errors).mean(), rtol=1e-4)


def test_a_fit_that_did_not_converge_says_so(monkeypatch):
    monkeypatch.setattr(interior, "_MOST_STEPS", 2)
    assert "not_converged" in kinds(fitline.fit(shops(), "y", loss="mae"))


def test_what_is_too_large_is_refused_by_name(monkeypatch):
    with pytest.raises(fitline.FitlineError, match=r"--loss mae .* 'shop' has 501"):
        fitline.fit(shops(2_000, 501), "y", loss="mae")
    monkeypatch.setattr(median, "MAE_CELLS", 1_000)
    with pytest.raises(fitline.FitlineError, match=r"600 rows and 6 terms\. Use --loss huber"):
        fitline.fit(shops(), "y", loss="mae")
