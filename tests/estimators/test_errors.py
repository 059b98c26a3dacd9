import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from estimators.by_hand import figures, kinds, real, shops, with_constant
from numpy.testing import assert_allclose

import fitline
from fitline.exact import sandwich

KINDS = ["hc1", "hc3", "cluster"]


def both(frame, target, kind, clusters=None, weights=None, x=None, **options):
    """The fits of fitline and of statsmodels."""
    x = with_constant(frame, target) if x is None else x
    extra = {}
    if kind == "cluster":
        if clusters is None:
            clusters = np.random.default_rng(0).integers(40, size=len(frame))
        frame, extra = frame.with_columns(site=clusters), {"groups": clusters}
    options |= {"cluster": "site"} if extra else {"errors": kind}
    roots = np.ones(len(frame))
    if weights is not None:
        frame, roots, options["weights"] = frame.with_columns(w=weights), np.sqrt(weights), "w"
    peer = sm.OLS(frame[target].to_numpy() * roots, x * roots[:, None])
    return fitline.fit(frame, target, **options), peer.fit(
        cov_type=kind, cov_kwds=extra, use_t=True
    )


def assert_same_table(model, peer, rtol=1e-8):
    assert_allclose(figures(model, "std_error"), peer.bse, rtol=rtol)
    assert_allclose(figures(model, "p_value"), peer.pvalues, rtol=1e3 * rtol, atol=1e-100)
    assert_allclose(figures(model, "low"), peer.conf_int()[:, 0], rtol=1e3 * rtol)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", ["wine", "howell", "california"])
def test_matches_statsmodels_on_real_tables(data, name, kind):
    model, peer = both(*real(data, name), kind)
    assert_same_table(model, peer, 1e-6)
    assert_allclose(model.statistics["f"], peer.fvalue, rtol=1e-6)
    assert model.to_dict()["errors"] == kind


@pytest.mark.parametrize("kind", KINDS)
def test_weights_and_the_joint_test(kind):
    frame = shops(120).with_columns(pl.col("y").shuffle(0))
    weights = np.random.default_rng(1).uniform(0.1, 9, 120)
    model, peer = both(frame, "y", kind, weights=weights)
    assert_same_table(model, peer)
    joint = peer.f_test(np.eye(6)[1:])
    found = model.statistics["f"], model.statistics["f_p_value"]
    assert_allclose(found, [joint.fvalue, joint.pvalue], rtol=1e-8)


@pytest.mark.parametrize("kind", KINDS)
def test_many_blocks(kind):
    frame = shops(300_000)
    clusters = np.random.default_rng(0).integers(100_000, size=len(frame))
    assert_same_table(*both(frame, "y", kind, clusters))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("intercept", [True, False])
def test_a_wide_category(kind, intercept):
    frame = shops(1_600, 505)
    x = with_constant(frame, "y")
    if not intercept:
        x = np.column_stack([x[:, 1:3], 1 - x[:, 3:].sum(axis=1), x[:, 3:]])
    weights = np.random.default_rng(1).uniform(0.5, 2, len(frame))
    model, peer = both(frame, "y", kind, weights=weights, x=x, no_intercept=not intercept, cv=0)
    assert_same_table(model, peer)
    assert model.statistics["f"] is None


@pytest.mark.parametrize("kind", KINDS)
def test_aliased_terms_and_far_off_columns_change_nothing(kind):
    frame = shops().with_columns(pl.col("b").round())
    _, peer = both(frame, "y", kind)
    moved = frame.with_columns(pl.col("b") + 1.7e9, twin=2 * pl.col("a") + 1)
    model, _ = both(moved, "y", kind, x=peer.model.exog)
    assert_allclose(figures(model, "std_error")[1:], [*peer.bse[1:], np.nan], rtol=1e-6)
    assert_allclose(model.statistics["f"], peer.fvalue, rtol=1e-6)


@pytest.mark.parametrize("kind", KINDS)
def test_powers(kind):
    frame = shops().select(pl.col("b") / 10, "y")
    model, peer = both(frame, "y", kind, x=np.vander(frame["b"], 4, increasing=True), degree=3)
    assert_same_table(model, peer, 1e-7)
    assert_allclose(model.statistics["f"], peer.fvalue, rtol=1e-7)


def test_test_rows_are_left_out():
    from fitline.passes.split import Split

    frame = shops()
    train = frame.filter(Split(0, 5, 0.25, len(frame)).assign(0, len(frame), None) < 5)
    assert_same_table(
        fitline.fit(frame, "y", errors="hc3", test_size=0.25), both(train, "y", "hc3")[1]
    )


def test_hc3_gives_no_error_for_a_level_with_one_row():
    frame = pl.DataFrame({"g": list("aaabbbc"), "y": [1, 2, 4, 5, 7, 8, 20]})
    model = fitline.fit(frame, "y", errors="hc3")
    assert_allclose(figures(model, "std_error"), [(7 / 6) ** 0.5, (7 / 3) ** 0.5, np.nan])
    assert model.statistics["f"] is None
    assert "'g[c]'" in next(note.message for note in model.notes if note.kind == "leverage")
    assert "leverage" in kinds(fitline.fit(frame, "y", errors="hc1"))


@pytest.mark.parametrize("levels", [5, 505])
@pytest.mark.parametrize("lone", ["a first", "z last"])
def test_a_lone_row_spoils_only_the_terms_that_rest_on_it(levels, lone):
    frame = shops(2_000, levels)
    extra = pl.concat([frame, frame[:1].with_columns(shop=pl.lit(lone))])
    without, found = (
        figures(fitline.fit(f, "y", errors="hc3"), "std_error") for f in (frame, extra)
    )
    if lone == "z last":
        assert_allclose(found, [*without, np.nan], rtol=1e-9)
    else:  # it is the reference, so every contrast rests on it
        assert_allclose(found, [np.nan, *without[1:3], *[np.nan] * levels], rtol=1e-9)


@pytest.mark.parametrize("levels", [35, 505])
def test_levels_that_are_the_clusters(levels):
    frame = shops(1_600, levels)
    model, peer = both(frame, "y", "cluster", frame["shop"].rank("dense").to_numpy().astype(int))
    assert_allclose(figures(model, "std_error")[1:3], peer.bse[1:3], rtol=1e-8)
    assert "cluster_rank" in kinds(model)
    assert model.statistics["f"] is None
    alone = fitline.fit(frame.select("shop", "y", site="shop"), "y", cluster="site")
    assert alone.terms["p_value"].null_count() == levels


def test_few_clusters_are_noted_and_one_is_refused():
    frame = shops()
    model = fitline.fit(frame, "y", cluster="shop")
    assert model.statistics["clusters"] == 4
    assert "few_clusters" in kinds(model)
    with pytest.raises(fitline.FitlineError, match="at least two clusters"):
        fitline.fit(frame.with_columns(shop=pl.lit("s")), "y", cluster="shop")


def test_too_many_cluster_sums_are_refused(monkeypatch):
    monkeypatch.setattr(sandwich, "CLUSTER_SUMS", 100)
    with pytest.raises(fitline.FitlineError, match="coarser column"):
        fitline.fit(shops(600, 50), "y", cluster="shop")


def test_a_saturated_fit_has_no_errors():
    model = fitline.fit([1, 2], [3, 7], errors="hc3")
    assert model.terms["std_error"].null_count() == 2
