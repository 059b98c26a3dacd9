"""The coefficient table and the statistics of a fit, in the data's own units."""

import math

import numpy as np

from fitline import twofold
from fitline.block import Floats, Mask
from fitline.design.blueprint import Blueprint
from fitline.exact.least_squares import Covariance, LeastSquares
from fitline.results.result import TERM_FIGURES, Terms, defined


def in_raw_powers(blueprint: Blueprint, weights: Floats) -> Floats:
    """A stack of weights on shifted powers, (parts, positions, any), as weights on raw powers."""
    shifted = [(i, term) for i, term in enumerate(blueprint.numbers, start=1) if term.shift]
    if not shifted:
        return weights
    raw = np.zeros((2, *weights.shape[1:]))
    raw[: len(weights)] = weights
    for position, term in shifted:
        # (x - shift)**k = sum of C(k, j) (-shift)**(k - j) x**j, and x**j stands k - j places back.
        scaled = raw[:, position].copy()
        for j in range(term.power - 1, -1, -1):
            scaled = twofold.multiply(scaled, np.array([[-term.shift]]))
            part = twofold.multiply(scaled, np.array([[float(math.comb(term.power, j))]]))
            place = position - (term.power - j) if j else 0
            raw[:, place] = twofold.add(raw[:, place], part)
    return raw


def tabulate_terms(
    blueprint: Blueprint,
    coefficients: Floats,
    shown: Mask,
    estimated: Mask,
    covariance: Covariance | None,
    df: float,
) -> Terms:
    """`coefficients` is a stack of (positions, outputs). With infinite `df`, t is normal.

    For several outputs, the covariance runs over the positions of each output in turn.
    """
    estimates = in_raw_powers(blueprint, coefficients)[0].T
    figures = np.full((*estimates.shape, len(TERM_FIGURES)), np.nan)
    figures[..., 0] = estimates
    if covariance is not None and df > 0:
        factors = covariance.factor.reshape(*estimates.shape, -1)
        raw = [in_raw_powers(blueprint, factor[None])[0] for factor in factors]
        factor = raw[0] if len(raw) == 1 else np.concatenate(raw)
        errors = np.sqrt(Covariance(factor, covariance.diagonal).variances())
        figures[..., 1:] = _tests(estimates, errors.reshape(estimates.shape), df)
    figures[:, ~estimated] = np.nan
    order = np.array(blueprint.layout.order)
    positions = order[shown[order]].tolist()
    names = tuple(blueprint.names[position] for position in positions)
    outputs = len(estimates)
    classes = tuple(c for c in blueprint.target.classes for _ in names) if outputs > 1 else ()
    rows = figures[:, positions].reshape(-1, len(TERM_FIGURES))
    return Terms(names * outputs, tuple(positions) * outputs, rows, classes)


def _tests(estimates: Floats, errors: Floats, df: float) -> Floats:
    from scipy.special import stdtr, stdtrit

    # A perfect fit has no error to test against.
    statistics = estimates / np.where(errors > 0, errors, np.nan)
    margins = stdtrit(df, 0.975) * errors
    p_values = 2 * stdtr(df, -np.abs(statistics))
    return np.stack([errors, statistics, p_values, estimates - margins, estimates + margins], -1)


def least_squares_statistics(fit: LeastSquares) -> dict[str, int | float | None]:
    """As R's `summary.lm` and `AIC` give them. With no intercept, F compares with zero."""
    from scipy.special import fdtrc

    moments, intercept = fit.moments, fit.moments.basis.layout.intercept
    rows, residual = moments.rows, np.float64(fit.squared_error)
    df_model, df_residual = fit.rank - intercept, rows - fit.rank
    total = moments.variances[-1] * moments.weight if intercept else moments.cross[0, -1, -1]
    with np.errstate(all="ignore"):
        variance = residual / df_residual if df_residual else np.float64("nan")
        f = max(total - residual, 0) / np.float64(df_model) / variance if df_model else np.nan
        deviance = rows * (np.log(2 * np.pi * residual / rows) + 1) - moments.log_weights
        figures = {
            "residual_sd": np.sqrt(variance),
            "adjusted_r2": 1 - variance * (rows - intercept) / total,
            "f": f,
            "f_p_value": fdtrc(df_model, df_residual, f),
            "aic": deviance + 2 * (fit.rank + 1),
            "bic": deviance + np.log(rows) * (fit.rank + 1),
        }
        if not intercept:
            figures["uncentred_r2"] = 1 - residual / total
    named = {name: defined(value) for name, value in figures.items()}
    return {"df_residual": df_residual, "df_model": df_model, **named}
