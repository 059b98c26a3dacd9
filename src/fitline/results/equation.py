"""A linear model written out, with enough digits to reproduce its predictions."""

import math
from collections.abc import Iterable

import numpy as np

from fitline.results.result import Result


def equation(result: Result) -> str | None:
    """None for a network, or for more than two classes."""
    terms, blueprint = result.terms, result.blueprint
    if not terms.names or terms.classes:
        return None
    target = blueprint.target
    left = f"log-odds({target.column} = {target.classes[1]})" if target.classes else target.name
    scores = result.scores["train"] or {}
    # A thousandth of the usual error, or of a unit where the fit is on some other scale.
    usual = 0.01 if target.classes or target.transform else scores.get("rmse") or 0.0
    estimates = np.nan_to_num(terms.figures[:, 0])
    reach = _reach(result)[list(terms.positions)]
    slack = max(1e-3 * usual, 1e-12 * float(np.abs(estimates * reach).max())) or 1e-12
    parts = (
        (rounded(estimate, slack / far), "" if position == 0 else name)
        for estimate, far, name, position in zip(
            estimates.tolist(), reach.tolist(), terms.names, terms.positions, strict=True
        )
    )
    return f"{left} = {linear_sum(parts)}"


def _reach(result: Result) -> np.ndarray[tuple[int], np.dtype[np.float64]]:
    """A bound on the size of each term in training."""
    blueprint, reach = result.blueprint, np.ones(result.blueprint.layout.size)
    assert blueprint.spread is not None
    sizes = np.maximum(np.abs(blueprint.spread.low), np.abs(blueprint.spread.high))
    for index, term in enumerate(blueprint.numbers):
        reach[1 + index] = sizes[index - term.power + 1] ** term.power or 1
    return reach


def rounded(value: float, slack: float) -> float:
    """The value to within `slack`, keeping four digits unless it is all slack."""
    if abs(value) < slack:
        return 0.0
    digits = max(4, math.floor(math.log10(abs(value))) - math.floor(math.log10(slack)) + 1)
    return float(f"{value:.{digits}g}")


def linear_sum(parts: Iterable[tuple[float, str]]) -> str:
    """As in `3 + 2 × area - age`. An empty name is the constant."""
    text = ""
    for weight, name in parts:
        if weight:
            size = repr(abs(weight)).removesuffix(".0")
            term = size if not name else name if size == "1" else f"{size} × {name}"
            sign = "-" if weight < 0 else "+"
            text += f" {sign} {term}" if text else f"{sign.strip('+')}{term}"
    return text or "0"
