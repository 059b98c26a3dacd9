import numpy as np
import polars as pl
import pytest
from estimators.by_hand import figures, kinds, real, shops, with_constant
from estimators.reweighted_peers import FROM_R, HOUSE_OPTIONS, HOUSES, folds_of
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import fitline
from fitline.exact.reweighted import newton
from fitline.exact.reweighted.histogram import Histogram


def huber(*arguments, **options):
    return fitline.fit(*arguments, loss="huber", **options)


def assert_matches_r(model, name):
    expected = FROM_R[f"huber_{name}"]
    assert_allclose(figures(model), expected["estimate"], rtol=1e-7)
    assert_allclose(model.statistics["robust_scale"], expected["robust_scale"][0], rtol=1e-8)
    assert "not_converged" not in kinds(model)


def assert_solves_its_equations(model, frame):
    residuals = frame["y"].to_numpy() - model.predict(frame)
    threshold = 1.345 * np.median(np.abs(residuals)) / 0.6745
    assert_allclose(model.statistics["huber_threshold"], threshold, rtol=1e-7)
    assert model.statistics["downweighted_rows"] == (np.abs(residuals) > threshold).sum()
    x = with_constant(frame, "y")
    pulls = np.clip(residuals / threshold, -1, 1) @ x / np.abs(x).sum(axis=0)
    assert_allclose(pulls, 0, atol=1e-7)


@pytest.mark.parametrize("name", HOUSE_OPTIONS)
def test_matches_rlm(name):
    assert_matches_r(huber(HOUSES, "price", **HOUSE_OPTIONS[name]), name)


@pytest.mark.parametrize("name", ["wine", "howell", "california"])
def test_matches_rlm_on_real_tables(data, name):
    assert_matches_r(huber(*real(data, name), cv=0), name)


def test_held_out_scores_are_those_of_separate_fits():
    frame = shops()
    errors = [held["y"] - huber(train, "y", cv=0).predict(held) for train, held in folds_of(frame)]
    rmse = np.sqrt(np.mean(np.concatenate(errors) ** 2))
    assert_allclose(huber(frame, "y").scores["held_out"]["rmse"], rmse, rtol=1e-7)


@pytest.mark.parametrize(("rows", "levels"), [(70_000, 4), (6_001, 600), (15, 2)])
def test_line_and_threshold_agree_at_any_size(rows, levels):
    frame = shops(rows, levels)
    assert_solves_its_equations(huber(frame, "y", cv=0), frame)


@pytest.mark.parametrize("wild", [1e6, 1e15, 1e60])
def test_the_size_of_a_wild_target_does_not_matter(wild):
    def fitted(size):
        spoiled = pl.when(pl.int_range(pl.len()) < 3).then(size).otherwise("y").alias("y")
        return huber(shops(3_000).with_columns(spoiled), "y")

    assert_allclose(figures(fitted(wild)), figures(fitted(1e3)), rtol=1e-7)


def test_units_and_offsets_do_not_matter():
    frame = shops()
    moved = frame.with_columns(pl.col("a") * 1e-9, pl.col("b") + 1.7e9, pl.col("y") * 1e12)
    assert_allclose(
        huber(moved, "y").predict(moved) / 1e12, huber(frame, "y").predict(frame), atol=1e-5
    )


def test_nearly_collinear_and_aliased_columns():
    frame = shops()
    tangled = frame.with_columns(b=pl.col("a") + 1e-8 * pl.col("b"), twice=2 * pl.col("a"))
    model = huber(tangled, "y")
    assert_allclose(model.predict(tangled), huber(frame, "y").predict(frame), atol=1e-5)
    assert model.terms.filter(term="twice")["estimate"].item() is None
    assert "aliased" in kinds(model)


@pytest.mark.parametrize("spoiled", [0, 20])
def test_a_line_through_most_rows_is_found_and_noted(spoiled):
    rng = np.random.default_rng(0)
    x = rng.normal(size=100)
    y = 3 + 2 * x
    y[:spoiled] += rng.normal(size=spoiled)
    model = huber(x, y)
    assert_allclose(figures(model), [3, 2], atol=1e-8)
    assert model.statistics["robust_scale"] == 0
    assert "robust_scale" in kinds(model)


def test_a_fit_that_did_not_converge_says_so(monkeypatch):
    monkeypatch.setattr(newton, "MOST_PASSES", 2)
    assert "not_converged" in kinds(huber(shops(), "y"))


@given(st.integers(1, 3_000), st.floats(-12, 12), st.sampled_from([1, 16]), st.integers(0, 99))
def test_a_histogram_fed_its_own_median_makes_it_exact(count, power, digits, seed):
    sizes = 0.1 + np.random.default_rng(seed).lognormal(size=count).round(digits)
    guess = 10**power
    for _ in range(20):
        first, second = (Histogram.of(part, guess) for part in np.split(sizes, [count // 3]))
        guess = (first + second).median()
    assert_allclose(guess, np.median(sizes), rtol=1e-13)
