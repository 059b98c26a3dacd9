"""A model's layers, with a line for each weight."""

from collections.abc import Sequence

import numpy as np

from fitline.block import Floats, Integers
from fitline.charts import marks
from fitline.charts.chart import Chart
from fitline.charts.marks import Datasets, layer, rows
from fitline.charts.sample import term_spreads
from fitline.charts.theme import LIGHT
from fitline.design.blueprint import Blueprint
from fitline.errors import counted
from fitline.linear import Linear
from fitline.results.result import Predictor

_MOST_UNITS = 12
_DATASETS = ("weights", "units", "inputs", "outputs", "layers")


def network_chart() -> Chart:
    """With no rows yet: `network_rows` gives them."""
    x = marks.number("x", None, (-0.03, 1.03)) | {"axis": None}
    y = marks.number("y", None, (-_MOST_UNITS / 2 - 1.2, _MOST_UNITS / 2)) | {"axis": None}
    unit = {"type": "point", "size": 130, "opacity": 1, "strokeWidth": 1.4}
    layers = [
        layer(
            "weights",
            {"type": "rule"},
            x=x,
            y=y,
            x2={"field": "x2"},
            y2={"field": "y2"},
            color=marks.hue(["", ""]) | {"legend": None},
            strokeWidth=marks.field("width") | {"scale": None},
            opacity=marks.field("shade") | {"scale": None},
        ),
        layer("units", unit | {"fill": LIGHT.card, "stroke": LIGHT.ink}, x=x, y=y),
        marks.words("inputs", x, y, align="right", dx=-12, color=LIGHT.ink),
        marks.words("outputs", x, y, align="left", dx=12, color=LIGHT.ink),
        marks.words("layers", x, y, lineBreak="|", baseline="top"),
    ]
    caption = (
        "Blue weights are positive and orange ones negative; thicker is larger, within a layer. "
        "An input's weights are per standard deviation of that input."
    )
    return Chart("network", "Layers and weights", caption, layers, {name: [] for name in _DATASETS})


def network_rows(predictor: Predictor, blueprint: Blueprint, strongest: bool = False) -> Datasets:
    """Of a wide layer, the first units, which hold still in training, or else the strongest."""
    first = predictor if isinstance(predictor, Linear) else predictor.first
    matrices = [(first.weights * term_spreads(blueprint)[:, None])[1:]]
    hidden = []
    if not isinstance(predictor, Linear):
        matrices += [weights.T for weights in predictor.rest[::2]]
        hidden = [predictor.activation.replace("none", "linear")] * (len(matrices) - 1)
    strengths = [*(np.abs(m).sum(axis=1) for m in matrices), np.abs(matrices[-1]).sum(axis=0)]
    shown = [_chosen(strength, strongest) for strength in strengths]
    xs = np.linspace(0, 1, len(shown))
    tallest = max(map(len, shown))
    gap = min(2.5, (_MOST_UNITS - 1) / max(1, tallest - 1))
    ys: list[Floats] = [gap * np.linspace(len(u) - 1, 1 - len(u), len(u)) / 2 for u in shown]
    found: Datasets = {name: [] for name in _DATASETS}
    for depth, kind in enumerate(["input", *hidden, "output"]):
        found["units"] += rows(x=xs[depth], y=ys[depth])
        label = _layer_label(kind, len(shown[depth]), len(strengths[depth]))
        found["layers"] += rows(x=xs[depth], y=-gap * (tallest - 1) / 2 - 0.7, text=label)
    for depth, matrix in enumerate(matrices):
        weights = matrix[np.ix_(shown[depth], shown[depth + 1])]
        found["weights"] += _lines(weights, xs[depth : depth + 2], ys[depth], ys[depth + 1])
    target = blueprint.target
    ends = target.classes if target.classes[2:] else [target.name]
    found["inputs"] = rows(x=0, y=ys[0], text=_picked(blueprint.names[1:], shown[0]))
    found["outputs"] = rows(x=1, y=ys[-1], text=_picked(ends, shown[-1]))
    return found


def _chosen(strengths: Floats, strongest: bool) -> Integers:
    order = np.argsort(-strengths, kind="stable") if strongest else np.arange(len(strengths))
    return np.sort(order[:_MOST_UNITS])


def _picked(names: Sequence[str], places: Integers) -> list[str]:
    return [marks.shortened(names[place], 22) for place in places]


def _layer_label(kind: str, shown: int, count: int) -> str:
    whole = counted(count, kind) if kind in ("input", "output") else f"{count:,} {kind}"
    return whole if shown == count else f"{whole}|{shown} shown"


def _lines(weights: Floats, xs: Floats, starts: Floats, ends: Floats) -> marks.Rows:
    with np.errstate(all="ignore"):
        sizes = (np.abs(weights) / (np.abs(weights).max(initial=0) or 1)).ravel() ** 1.2
    return rows(
        x=xs[0],
        x2=xs[1],
        y=np.repeat(starts, len(ends)),
        y2=np.tile(ends, len(starts)),
        width=(0.4 + 2.4 * sizes).round(2),
        shade=(0.06 + 0.84 * sizes).round(2),
        series=(weights < 0).ravel().astype(int),
    )
