import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from estimators.by_hand import design, figures, kinds, real, shops, with_constant
from estimators.reweighted_peers import (
    FROM_R,
    HOUSE_OPTIONS,
    HOUSES,
    folds_of,
    message,
    with_classes,
)
from numpy.testing import assert_allclose
from scipy.optimize import linprog
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

import fitline
from fitline import FitlineError
from fitline.exact.reweighted import newton

SALES = with_classes(shops())


def outcomes(frame):
    return (frame["y"] == frame["y"].max()).to_numpy().astype(float)


def glm(frame, **options):
    model = sm.GLM(outcomes(frame), with_constant(frame, "y"), sm.families.Binomial())
    return model.fit(start_params=model.fit(tol=1e-12).params, **options)


def chances(model, frame):
    return model.predict_table(frame)[:, -2].to_numpy()


def assert_matches_statsmodels(frame, tolerance):
    model, peer = fitline.fit(frame, "y", cv=0), glm(frame)
    assert_allclose(figures(model), peer.params, rtol=1e-8, atol=1e-10)
    assert_allclose(figures(model, "std_error"), peer.bse, rtol=tolerance)
    assert_allclose(figures(model, "p_value"), peer.pvalues, atol=10 * tolerance)
    assert_allclose(figures(model, "odds_ratio"), np.exp(peer.params), rtol=1e-7)
    assert_allclose(model.statistics["aic"], peer.aic, rtol=1e-10)


@pytest.mark.parametrize("name", HOUSE_OPTIONS)
def test_matches_glm(name):
    model = fitline.fit(HOUSES, "garden", **HOUSE_OPTIONS[name])
    for figure, expected in FROM_R[f"logistic_{name}"].items():
        found = model.statistics.get(figure) or figures(model, figure)
        assert_allclose(found, expected, rtol=1e-8)


@pytest.mark.parametrize("name", ["wine", "howell", "california"])
def test_matches_statsmodels_on_real_tables(data, name):
    frame, target = real(data, name)
    if name == "california":
        frame = frame.filter(pl.col("ocean_proximity") != "ISLAND")
    frame = frame.with_columns(y=pl.col(target) >= pl.col(target).median()).drop(target)
    assert_matches_statsmodels(frame, 1e-7)


def test_a_large_table_matches_statsmodels():
    assert_matches_statsmodels(with_classes(shops(70_000)), 2e-6)


def test_a_wide_category_is_eliminated(monkeypatch):
    monkeypatch.setattr("fitline.exact.moments.DENSE_LEVELS", 10)
    frame = with_classes(shops(2_000, 20))
    assert_matches_statsmodels(frame, 1e-8)
    assert_is_optimal(fitline.fit(frame, "y", penalty="ridge"), frame)
    with pytest.raises(FitlineError, match=r"--penalty lasso.*'shop'"):
        fitline.fit(frame, "y", penalty="lasso")


def test_clustered_errors_match_statsmodels():
    firms = np.arange(len(SALES)) % 40
    model = fitline.fit(SALES.with_columns(firm=firms), "y", cluster="firm")
    peer = glm(SALES, cov_type="cluster", cov_kwds={"groups": firms})
    assert_allclose(figures(model, "std_error"), peer.bse, rtol=1e-2)


def test_held_out_scores_are_those_of_separate_fits():
    losses = [
        log_loss(outcomes(held), glm(train).predict(with_constant(held, "y")))
        for train, held in folds_of(SALES)
    ]
    assert_allclose(fitline.fit(SALES, "y").scores["held_out"]["log_loss"], np.mean(losses), 1e-8)


def test_offsets_collinearity_and_aliased_terms_leave_the_fit_alone():
    plain = fitline.fit(SALES, "y")
    far = SALES.with_columns(pl.col("a") * 1e-9, pl.col("b") + 1.7e9)
    tangled = SALES.with_columns(b=pl.col("a") + 1e-8 * pl.col("b"), twice=2 * pl.col("a"))
    for frame in (far, tangled):
        model = fitline.fit(frame, "y")
        assert_allclose(chances(model, frame), chances(plain, SALES), atol=1e-6)
        assert_allclose(figures(model, "statistic")[2:6], figures(plain, "statistic")[2:], 1e-5)
        assert_allclose(*(m.scores["held_out"]["log_loss"] for m in (model, plain)), rtol=1e-6)
    assert model.terms.filter(term="twice")["estimate"].item() is None
    assert model.statistics["df_residual"] == plain.statistics["df_residual"]


@pytest.mark.parametrize("cv", [0, 5])
def test_separation_is_explained_and_ridge_goes_on(cv):
    table = {"x": [0, 0, 0, 1, 1, 1], "y": [0, 1, 0, 1, 1, 1]}
    model = fitline.fit(pl.DataFrame(table), "y", cv=cv)
    assert "'x' separates the classes" in message(model, "separation")
    assert model.to_dict()["penalty"] == "ridge"
    assert model.terms["p_value"].is_null().all()
    assert_is_optimal(model, pl.DataFrame(table))
    for options in ({"penalty": "none"}, {"errors": "hc1"}):
        with pytest.raises(FitlineError, match=r"'x' separates.*no finite estimate.*ridge"):
            fitline.fit(pl.DataFrame(table), "y", cv=cv, **options)


def test_a_level_of_one_class_is_named():
    frame = SALES.with_columns(y=pl.when(shop="s0002").then(pl.lit("c1")).otherwise("y"))
    assert "no row of 'shop[s0002]' is 'c0'" in message(fitline.fit(frame, "y"), "separation")


def test_separation_by_a_sum_names_only_its_terms():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(5_000, 4)).round()
    y = x[:, 0] + x[:, 2] + rng.uniform(-0.5, 0.5, len(x)) > 0  # only ties are in doubt
    with pytest.raises(FitlineError, match=r"^'x[13]' and 'x[13]' together separate"):
        fitline.fit(x, y, penalty="none")


@pytest.mark.parametrize("seed", range(40))
def test_separation_agrees_with_linear_programming(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(25, 3)).round(seed % 3)
    y = x.sum(axis=1) + 0.4 * rng.logistic(size=25) > 0
    margins = np.column_stack([np.ones(25), x]) * np.where(y, 1, -1)[:, None]
    best = linprog(-margins.sum(axis=0), -margins, np.zeros(25), bounds=(-1, 1))
    assert ("separation" in kinds(fitline.fit(x, y, cv=0))) == (-best.fun > 1e-7)


@pytest.mark.parametrize("huge", [1e6, 1e9])
def test_one_huge_value_is_not_separation(huge):
    frame = with_classes(shops(3_000))
    row = int(np.argmax(outcomes(frame)))
    is_row = pl.int_range(pl.len()) == row
    model = fitline.fit(frame.with_columns(a=pl.when(is_row).then(huge).otherwise("a")), "y", cv=0)
    assert_allclose(figures(model), glm(frame.filter(~is_row)).params, rtol=1e-6)


def test_a_separated_fold_is_scored_and_noted():
    rare = np.zeros(len(SALES))
    rare[[np.argmax(outcomes(SALES)), np.argmin(outcomes(SALES))]] = 1
    model = fitline.fit(SALES.with_columns(rare=rare), "y")
    assert "In 2 of 5 folds" in message(model, "fold_separation")
    plain = fitline.fit(SALES, "y").scores["held_out"]["log_loss"]
    assert_allclose(model.scores["held_out"]["log_loss"], plain, atol=0.03)
    assert model.terms["p_value"].is_not_null().all()


def test_a_thin_table_takes_ridge_only_if_that_scores_better():
    frame = with_classes(shops(60, 15).with_columns(pl.col("y") / 10))
    frame = frame.sort("shop").with_columns(y=pl.Series(["c0", "c1"] * 30))
    assert "thin" in message(fitline.fit(frame, "y"), "ridge")
    assert fitline.fit(frame, "y", penalty="none").terms["p_value"].is_not_null().all()
    few = SALES.head(4).with_columns(shop=pl.lit("s9"), y=pl.Series(["c0", "c1"] * 2))
    assert fitline.fit(pl.concat([SALES, few]), "y").to_dict()["penalty"] == "none"


def standardized(frame, weights=None):
    x, is_number = design(frame, "y", every_level=True)
    spread = np.sqrt(np.atleast_2d(np.cov(x.T, aweights=weights, bias=True)).diagonal())
    scales = np.where(is_number, spread, 1)
    return x / scales, scales


def assert_is_optimal(model, frame, weights=None):
    """The conditions that define the least of the documented objective."""
    method, (x, scales) = model.result.method, standardized(frame, weights)
    shares = np.ones(len(x)) if weights is None else weights
    errors = (chances(model, frame) - outcomes(frame)) * shares / shares.sum()
    slopes, l1 = figures(model)[-len(scales) :] * scales, method.alpha * method.l1_ratio
    forces = errors @ x + (method.alpha - l1) * slopes
    assert_allclose(forces[slopes != 0], -l1 * np.sign(slopes[slopes != 0]), atol=1e-9)
    assert (np.abs(forces[slopes == 0]) <= l1 + 1e-9).all()
    assert len(model.terms) == len(scales) or abs(errors.sum()) < 1e-9


@pytest.mark.parametrize(
    ("penalty", "l1_ratio"), [("ridge", 0), ("lasso", 1), ("elastic-net", 0.5)]
)
def test_penalties_match_scikit_learn(data, penalty, l1_ratio):
    frame, target = real(data, "wine")
    frame = frame.with_columns(y=pl.col(target) > 5).drop(target)
    x, scales = standardized(frame)
    options = {"C": 1 / (0.01 * len(x)), "solver": "saga", "tol": 1e-11, "max_iter": 10_000}
    peer = LogisticRegression(l1_ratio=l1_ratio, random_state=0, **options)
    peer.fit(x - x.mean(axis=0), outcomes(frame))
    slopes = figures(fitline.fit(frame, "y", penalty=penalty, alpha=0.01))[1:]
    assert_allclose(slopes * scales, peer.coef_[0], atol=1e-7)
    assert ((slopes == 0) == (peer.coef_[0] == 0)).all()


@pytest.mark.parametrize("penalty", ["ridge", "lasso", "elastic-net"])
@pytest.mark.parametrize("options", [{}, {"weights": "w"}, {"no_intercept": True, "alpha": 0.01}])
def test_penalized_fits_are_optimal(penalty, options):
    weights = np.random.default_rng(0).lognormal(size=len(SALES)) if "weights" in options else None
    table = SALES if weights is None else SALES.with_columns(w=weights)
    assert_is_optimal(fitline.fit(table, "y", penalty=penalty, **options), SALES, weights)


@pytest.mark.parametrize("penalty", ["ridge", "lasso"])
def test_the_path_holds_the_held_out_losses_of_separate_fits(penalty):
    def held_out(alpha):
        fits = (
            fitline.fit(train, "y", penalty=penalty, alpha=alpha, cv=0).evaluate(held)
            for train, held in folds_of(SALES)
        )
        return np.mean([scores["log_loss"] for scores in fits])

    model = fitline.fit(SALES, "y", penalty=penalty)
    path, alpha = model.result.path, model.result.method.alpha
    assert alpha == path.alphas[np.argmin(path.losses)]
    assert_allclose(model.scores["held_out"]["log_loss"], held_out(alpha), rtol=1e-7)
    assert_allclose(path.losses[::12], list(map(held_out, path.alphas[::12])), rtol=1e-3)


@pytest.mark.parametrize("penalty", ["auto", "lasso"])
def test_more_columns_than_rows(penalty):
    x = np.random.default_rng(0).normal(size=(60, 150))
    frame = pl.DataFrame(x).with_columns(y=x[:, 0] > x[:, 1])
    assert_is_optimal(fitline.fit(frame, "y", penalty=penalty), frame)


def test_a_fit_that_did_not_converge_says_so(monkeypatch):
    monkeypatch.setattr(newton, "MOST_PASSES", 2)
    model = fitline.fit(SALES, "y")
    assert "not_converged" in kinds(model)
    assert model.terms["p_value"].is_null().all()
    assert "not_converged" in kinds(fitline.fit(SALES, "y", penalty="ridge", alpha=1e-4))
