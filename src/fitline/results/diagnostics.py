"""Which columns matter, which rows sway the fit, and what the residuals say about the model."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fitline.block import Block, Floats, Integers
from fitline.design.blueprint import Blueprint
from fitline.errors import quoted
from fitline.exact.least_squares import LeastSquares
from fitline.exact.moments import Moments
from fitline.linear import Linear
from fitline.notes import Note
from fitline.results.intervals import Classical
from fitline.results.result import Predictor

_FEWEST_ROWS = 20
_CLEAR_SIGN = 15.0  # a chi-squared of one degree with a p-value near 0.0001


def sources_of(blueprint: Blueprint) -> tuple[list[str], Integers]:
    """The columns behind the terms, and which of them each position of the layout belongs to."""
    names = list(dict.fromkeys(term.source for term in blueprint.terms))
    index = {name: place for place, name in enumerate(names)}
    owners = [-1, *(index[term.source] for term in blueprint.numbers)]
    owners += [index[term.source] for term in blueprint.categories]
    counts = [1] * (1 + len(blueprint.numbers)) + list(blueprint.layout.levels)
    return names, np.repeat(owners, counts)


def importance(
    blueprint: Blueprint, predictor: Predictor, moments: Moments, rows: Block
) -> dict[str, float]:
    """The standard deviation of each column's part in the output, with its terms taken together."""
    names, owners = sources_of(blueprint)
    if isinstance(predictor, Linear):
        variances = _linear_variances(predictor.weights, moments, owners, len(names))
    else:
        variances = _shuffled_variances(predictor, rows, blueprint, owners, len(names))
    sizes = np.sqrt(np.maximum(variances, 0))
    return {names[place]: float(sizes[place]) for place in np.argsort(-sizes, kind="stable")}


def _linear_variances(weights: Floats, moments: Moments, owners: Integers, count: int) -> Floats:
    basis = moments.basis
    dense, groups = weights[basis.dense[1:]], owners[basis.dense[1:]]
    alone = np.square(dense).sum(axis=1) * moments.variances[1:-1]
    variances = np.bincount(groups, alone, count).astype(float)
    for group in np.flatnonzero(np.bincount(groups, minlength=count) > 1):
        own = np.flatnonzero(groups == group)
        variances[group] = (dense[own] * (moments.covariance_of(1 + own) @ dense[own])).sum()
    if basis.absorbed is not None:
        span = basis.absorbed_span
        shares = moments.frequencies[span] / moments.weight
        effects = weights[span] - shares @ weights[span]
        variances[owners[span.start]] += (shares @ np.square(effects)).sum()
    return variances


def _shuffled_variances(
    predictor: Predictor, rows: Block, blueprint: Blueprint, owners: Integers, count: int
) -> Floats:
    """Half the mean squared change when a column is shuffled: for a line, the same thing."""
    rows = rows.take(slice(None, None, max(1, len(rows) * count // 50_000)))
    shuffled = rows.take(np.random.default_rng(0).permutation(len(rows)))
    of_numbers = owners[blueprint.layout.number_span]
    of_codes = owners[[span.start for span in blueprint.layout.level_spans]]
    before, variances = predictor.outputs(rows), np.zeros(count)
    for group in range(count):
        mixed = replace(
            rows,
            numbers=np.where(of_numbers == group, shuffled.numbers, rows.numbers),
            codes=np.where(of_codes == group, shuffled.codes, rows.codes),
        )
        variances[group] = np.square(predictor.outputs(mixed) - before).sum() / (2 * len(rows))
    return variances


def variance_inflation(blueprint: Blueprint, fit: LeastSquares) -> dict[str, float]:
    """Of each term with a coefficient, but for absorbed levels and shifted powers."""
    moments = fit.moments
    if not blueprint.intercept:
        return {}
    dense = moments.basis.dense
    factors = fit.covariance.variances()[dense] * moments.variances[:-1] * moments.weight
    powered = {term.source for term in blueprint.numbers if term.shift}
    shown = fit.estimated.copy()
    shown[0] = False
    shown[blueprint.layout.number_span] &= [
        t.source not in powered for t in blueprint.numbers
    ] or True
    pairs = zip(dense.tolist(), factors.tolist(), strict=True)
    return {blueprint.names[position]: factor for position, factor in pairs if shown[position]}


def cooks_distances(
    classical: Classical, rows: Block, residuals: Floats, rank: int
) -> tuple[Floats, Floats]:
    """Each training row's leverage and Cook's distance, which is NaN where it is undefined."""
    weights = 1.0 if rows.weights is None else rows.weights
    leverage = classical.leverage(rows) * weights
    room = np.where(leverage < 1 - 1e-9, 1 - leverage, np.nan)
    scale = rank * classical.residual_sd**2 or np.nan
    return leverage, weights * residuals**2 * leverage / (scale * room**2)


def leakage_notes(
    r2: float | None, fitted: Floats, actual: Floats, leading: list[str], terms: int
) -> Iterator[Note]:
    rows = len(actual)
    if rows < _FEWEST_ROWS:
        return
    if r2 is not None and r2 > 0.9999 and rows > 2 * terms and leading:
        message = (
            f"The fit is almost perfect, mostly through {' and '.join(map(quoted, leading[:2]))}. "
            "If the target is computed from them, or known before them, that is leakage: "
            "leave them out with --drop."
        )
        yield Note("leakage", leading[0], message)
    # Equal rows have equal predictions. Pairing each with a distant row's target shows how many
    # would be equal by chance, as in a table of few distinct values.
    repeats = _repeats(fitted, actual)
    if repeats > rows / 10:
        by_chance = _repeats(fitted, np.random.default_rng(0).permutation(actual))
        if repeats - by_chance > rows / 10 and by_chance < rows / 10:
            message = (
                f"About {repeats / rows:.0%} of the rows repeat another. Copies on both sides of a "
                "split are leakage, which flatters held-out scores: remove any that are not real."
            )
            yield Note("duplicates", None, message)


def _repeats(fitted: Floats, actual: Floats) -> int:
    keys = np.sort(fitted + np.pi * actual)
    return int(np.count_nonzero(keys[1:] == keys[:-1]))


def residual_notes(
    blueprint: Blueprint, rows: Block, fitted: Floats, has_robust_errors: bool
) -> Iterator[Note]:
    """Plain words on uneven variance and on curvature, when they are both clear and large."""
    residuals = (rows.target - fitted) * (1.0 if rows.weights is None else np.sqrt(rows.weights))
    if len(rows) < 2 * _FEWEST_ROWS or residuals.std() <= 1e-9 * rows.target.std():
        return
    order = np.argsort(fitted)
    third = len(order) // 3
    lowest, highest = (np.abs(residuals[part]).mean() for part in (order[:third], order[-third:]))
    ratio = max(lowest, highest) / max(min(lowest, highest), 1e-300)
    # The log of a ratio of two mean absolute normal errors has a variance of 1.14 / rows.
    if ratio > 1.5 and np.log(ratio) ** 2 * third / 1.14 > _CLEAR_SIGN and not has_robust_errors:
        side = "high" if highest > lowest else "low"
        message = (
            f"Errors are {min(ratio, 999):.1f} times as large for {side} predictions, so classical "
            "standard errors may mislead. Try --errors hc3, or the target's log in a --formula."
        )
        yield Note("uneven_variance", None, message)
    shares = _curvature(np.column_stack([rows.numbers, fitted]), residuals)
    worst = int(np.argmax(shares[:-1])) if shares[:-1].max(initial=0) > shares[-1] / 2 else -1
    if shares[worst] > max(0.02, (_CLEAR_SIGN + 2 * np.log(len(shares))) / len(rows)):
        term = blueprint.numbers[worst] if worst >= 0 else None
        message = (
            f"The errors bend with {quoted(term.name) if term else 'the prediction'}, so the model "
            "misses a curve. Try a higher --degree, a --formula, or --hidden 64,32."
        )
        yield Note("curvature", term.source if term else None, message)


def _curvature(columns: Floats, residuals: Floats) -> Floats:
    """The share of the residuals' variance that each column's square would explain."""
    rows = len(columns)
    with np.errstate(all="ignore"):
        centred = columns - np.ones(rows) @ columns / rows
        centred /= np.sqrt(np.einsum("ij,ij->j", centred, centred) / rows)
        squares, errors = centred * centred, residuals - residuals.mean()
        skew = np.einsum("ij,ij->j", squares, centred) / rows
        bend = np.einsum("ij,ij->j", squares, squares) / rows - 1 - skew**2
        along = (errors @ squares - skew * (errors @ centred)) / rows
        return np.asarray(np.nan_to_num(np.where(bend > 1e-6, along**2 / bend, 0) / errors.var()))
