import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from estimators.by_hand import figures, penalized, real, shops, with_constant
from numpy.testing import assert_allclose
from sklearn.linear_model import ElasticNet, Ridge

import fitline

MODELS = [
    {},
    {"penalty": "ridge", "alpha": 0.1},
    {"penalty": "elastic-net", "alpha": 0.05},
    {"loss": "mae"},
]


def weights_for(frame):
    return np.random.default_rng(0).uniform(0.1, 5, len(frame))


def weighted(frame, target, weights, **options):
    return fitline.fit(frame.with_columns(w=weights), target, weights="w", **options)


@pytest.mark.parametrize("name", ["wine", "howell", "california"])
def test_least_squares_matches_statsmodels(data, name):
    frame, target = real(data, name)
    weights = weights_for(frame)
    model = weighted(frame, target, weights, penalty="none")
    peer = sm.WLS(frame[target].to_numpy(), with_constant(frame, target), weights).fit()
    assert_allclose(figures(model), peer.params, rtol=1e-8)
    assert_allclose(figures(model, "std_error"), peer.bse, rtol=1e-8)
    found = [model.statistics[name] for name in ("adjusted_r2", "f", "aic", "df_residual")]
    # As in R, the residual variance counts as a parameter of the AIC.
    assert_allclose(found, [peer.rsquared_adj, peer.fvalue, peer.aic + 2, peer.df_resid], 1e-9)


def test_penalties_match_scikit_learn(data):
    frame, target = real(data, "wine")
    weights = weights_for(frame)
    for options, peer in [
        ({"penalty": "ridge"}, Ridge(0.02 * weights.sum())),
        ({"penalty": "lasso"}, ElasticNet(0.02, l1_ratio=1, tol=1e-13)),
    ]:
        model = weighted(frame, target, weights, alpha=0.02, **options)
        assert_allclose(figures(model), penalized(peer, frame, target, weights), rtol=1e-8)


@pytest.mark.parametrize("options", MODELS, ids=str)
def test_whole_weights_give_the_estimates_of_repeated_rows(options):
    frame = shops(151).drop("shop")
    counts = np.random.default_rng(0).integers(4, size=len(frame))
    repeated = fitline.fit(frame[np.repeat(np.arange(len(frame)), counts)], "y", **options)
    assert_allclose(figures(weighted(frame, "y", counts, **options)), figures(repeated), rtol=1e-9)


@pytest.mark.parametrize("options", [*MODELS, {"errors": "hc3"}, {"cluster": "shop"}], ids=str)
@pytest.mark.parametrize("unit", [1e-12, 1e12])
def test_neither_their_unit_nor_rows_of_no_weight_matter(options, unit):
    frame = shops()
    weights = weights_for(frame)
    padded = pl.concat([frame, frame[:9].with_columns(y=1e9, shop=pl.lit("unused"))])
    found = weighted(padded, "y", np.append(weights * unit, np.zeros(9)), **options)
    expected = weighted(frame, "y", weights, **options)
    assert found.result.rows["used"] == len(frame)
    for name in ("estimate", "std_error"):
        assert_allclose(figures(found, name), figures(expected, name), rtol=1e-8)


def test_a_negative_weight_is_refused():
    frame = shops(10)
    with pytest.raises(fitline.FitlineError, match="'w'"):
        weighted(frame, "y", np.arange(10.0) - 1)
