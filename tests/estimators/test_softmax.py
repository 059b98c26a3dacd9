import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from estimators.by_hand import design, figures, kinds, real, shops, with_constant
from estimators.reweighted_peers import folds_of, message, with_classes
from numpy.testing import assert_allclose
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression

import fitline
from fitline import FitlineError
from fitline.exact.reweighted import inverses

GRADES = with_classes(shops(), 4)


def chances(model, frame):
    return model.predict_table(frame).select("^probability_.*$").to_numpy()


def assert_matches_mnlogit(frame):
    model, x = fitline.fit(frame, "y", cv=0), with_constant(frame, "y")
    peer = sm.MNLogit(frame["y"].rank("dense").to_numpy(), x).fit(disp=0)
    # statsmodels holds the first class at 0, where fitline's classes sum to 0.
    classes = frame["y"].n_unique()
    centring = np.kron(np.eye(classes)[:, 1:] - 1 / classes, np.eye(x.shape[1]))
    errors = np.sqrt(np.diagonal(centring @ peer.cov_params() @ centring.T))
    assert_allclose(figures(model), centring @ peer.params.T.ravel(), rtol=1e-7)
    assert_allclose(figures(model, "std_error"), errors, rtol=1e-6)
    assert_allclose(model.statistics["aic"], peer.aic, rtol=1e-10)
    assert_allclose(chances(model, frame), peer.predict(x), atol=1e-9)


def assert_matches_ridge(model, frame):
    x, is_number = design(frame, "y", every_level=True)
    x = (x - x.mean(axis=0)) / np.where(is_number, x.std(axis=0), 1)
    strength = 1 / (model.result.method.alpha * len(x))
    peer = LogisticRegression(C=strength, solver="newton-cholesky", tol=1e-12)
    assert_allclose(chances(model, frame), peer.fit(x, frame["y"]).predict_proba(x), atol=1e-8)


def test_matches_statsmodels():
    assert_matches_mnlogit(GRADES)


def test_matches_the_peers_on_a_real_table(data):
    frame, target = real(data, "wine")
    frame = frame.with_columns(y="q" + pl.col(target).clip(4, 7).cast(pl.String)).drop(target)
    assert_matches_mnlogit(frame)
    assert_matches_ridge(fitline.fit(frame, "y", penalty="ridge"), frame)


@pytest.mark.parametrize("options", [{}, {"alpha": 0.01}])
def test_ridge_matches_scikit_learn(options):
    assert_matches_ridge(fitline.fit(GRADES, "y", penalty="ridge", **options), GRADES)


def test_iris_is_separated_and_takes_ridge():
    x, y = load_iris(return_X_y=True)
    frame = pl.DataFrame(x).with_columns(y=np.array(["a", "b", "c"])[y])
    model = fitline.fit(frame, "y")
    assert "'column_2' and 'column_3' each separate" in message(model, "separation")
    assert_matches_ridge(model, frame)
    with pytest.raises(FitlineError, match="no finite estimate"):
        fitline.fit(frame, "y", penalty="none")


def test_too_many_coefficients_to_couple(monkeypatch):
    monkeypatch.setattr(inverses, "COUPLED_COEFFICIENTS", 5)
    model = fitline.fit(GRADES, "y")
    assert "coefficients" in message(model, "ridge")
    assert_matches_ridge(model, GRADES)


def test_held_out_scores_are_those_of_separate_fits():
    each = [fitline.fit(train, "y", cv=0).evaluate(held) for train, held in folds_of(GRADES)]
    expected = np.mean([scores["log_loss"] for scores in each])
    assert_allclose(fitline.fit(GRADES, "y").scores["held_out"]["log_loss"], expected, rtol=1e-7)


def test_a_class_of_one_row_still_gives_held_out_scores():
    model = fitline.fit(pl.concat([GRADES, GRADES.head(1).with_columns(y=pl.lit("lone"))]), "y")
    plain = fitline.fit(GRADES, "y").scores["held_out"]["log_loss"]
    assert_allclose(model.scores["held_out"]["log_loss"], plain, atol=0.03)
    assert "not_converged" not in kinds(model)


@pytest.mark.parametrize("rows", [12, 600])
def test_whole_weights_are_repeated_rows(rows):
    frame, counts = GRADES.head(rows), 1 + np.arange(rows) % 3
    weighted = fitline.fit(frame.with_columns(w=counts), "y", weights="w", cv=0)
    repeated = fitline.fit(frame[np.repeat(np.arange(rows), counts)], "y", cv=0)
    assert_allclose(chances(weighted, frame), chances(repeated, frame), atol=1e-9)


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"penalty": "lasso"}, "--penalty lasso"),
        ({"penalty": "elastic-net"}, "--penalty elastic-net"),
        ({"errors": "hc3"}, "--errors hc3"),
        ({"cluster": "shop"}, "--cluster"),
    ],
)
def test_what_softmax_cannot_take_is_refused_by_name(options, named):
    with pytest.raises(FitlineError, match=f"{named} applies to two classes, and 'y' has 4"):
        fitline.fit(GRADES, "y", **options)


def test_a_wide_category_is_refused_by_name():
    with pytest.raises(FitlineError, match=r"Softmax.*'shop' has 600"):
        fitline.fit(with_classes(shops(3_000, 600), 3), "y")
