"""Puts HC1, HC3 or clustered standard errors in the place of a fit's classical ones."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from msgspec import structs

from fitline.errors import FitlineError, counted, listed, quoted
from fitline.exact.least_squares import Covariance
from fitline.exact.sandwich import Derivatives, Sandwich, sandwich
from fitline.fitting.study import Estimate, Study
from fitline.linear import Linear
from fitline.notes import Note
from fitline.results.result import defined

_FEW_CLUSTERS = 30


def with_robust_errors(
    study: Study, estimate: Estimate, bread: Covariance, derivatives: Derivatives
) -> Estimate:
    """`bread` is the inverse of the loss's summed curvature, and `derivatives` must pickle."""
    column, estimated = study.options.columns.cluster, estimate.estimated
    kind = "cluster" if column else study.options.model.errors or "classical"
    if kind == "classical":
        return estimate
    model = estimate.predictor
    assert isinstance(model, Linear) and estimated is not None
    estimate = replace(estimate, method=structs.replace(estimate.method, errors=kind))
    if study.train.rows <= estimated.sum():
        return estimate  # a saturated fit has no standard errors of any kind
    found = sandwich(study.passes, kind, study.train, model, estimated, bread, derivatives)
    if found.clusters == 1:
        raise FitlineError(
            f"--cluster {quoted(column)} has one value in every row, and needs at least two "
            "clusters. Choose another column, or use --errors hc1."
        )
    df, statistics = estimate.df, dict(estimate.statistics)
    if column:
        statistics["clusters"] = found.clusters
        df = found.clusters - 1 if math.isfinite(df) else df
    if "f" in statistics:
        from scipy.special import fdtrc

        terms = int(estimated[1:].sum())
        f = found.wald / max(terms, 1)
        statistics |= {"f": defined(f), "f_p_value": defined(float(fdtrc(terms, df, f)))}
    covariance = found.covariance
    if kind != "hc1":
        diagonal = np.where(found.unmeasured, np.nan, covariance.diagonal)
        covariance = Covariance(covariance.factor, diagonal)
    unmeasured = [study.blueprint.names[i] for i in np.flatnonzero(found.unmeasured & estimated)]
    notes = _cluster_notes(found, column, unmeasured) if column else _notes(found, kind, unmeasured)
    return replace(
        estimate,
        covariance=covariance,
        df=df,
        statistics=statistics,
        notes=[*estimate.notes, *notes],
    )


def _notes(found: Sandwich, kind: str, unmeasured: list[str]) -> Iterator[Note]:
    if unmeasured:
        outcome = "gives no standard error" if kind == "hc3" else "understates the standard error"
        message = (
            f"The model fits {counted(found.lone_rows, 'row')} exactly, as it does a level's only "
            f"row, which hides their error. So {kind.upper()} {outcome} for "
            f"{listed(unmeasured, 4)}. Merge rare levels, or use --errors classical."
        )
        yield Note("leverage", None, message)


def _cluster_notes(found: Sandwich, column: str, unmeasured: list[str]) -> Iterator[Note]:
    if found.clusters < _FEW_CLUSTERS:
        message = (
            f"{quoted(column)} has only {found.clusters} clusters. With under {_FEW_CLUSTERS}, "
            "clustered standard errors tend to be too small: compare them with --errors hc3."
        )
        yield Note("few_clusters", column, message)
    if found.is_singular:
        message = (
            "There are too few clusters for the terms, or some term belongs to one cluster alone. "
            "Such a term's standard error is too small, and the terms cannot all be tested "
            "together. Cluster by a finer column, or use fewer terms."
        )
        if unmeasured:
            message += f" There is no standard error for {listed(unmeasured, 4)}."
        yield Note("cluster_rank", column, message)
