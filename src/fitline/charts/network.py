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

    def by_size(least: float, most: float) -> marks.Spec:
        scale = {"domain": [0, 1], "range": [least, most]}
        return marks.field("size") | {"scale": scale, "legend": None}

    unit = {"type": "point", "size": 130, "opacity": 1, "strokeWidth": 1.4}
    name = {"color": LIGHT.ink, "limit": 110}
    layers = [
        layer(
            "weights",
            {"type": "rule"},
            x=x,
            y=y,
            x2={"field": "x2"},
            y2={"field": "y2"},
            color=marks.hue(["positive", "negative"], symbolType="stroke", symbolOpacity=1),
            strokeWidth=by_size(0.4, 2.8),
            opacity=by_size(0.06, 0.9),
        ),
        layer("units", unit | {"fill": LIGHT.card, "stroke": LIGHT.ink}, x=x, y=y),
        marks.words("inputs", x, y, align="right", dx=-12, **name),
        marks.words("outputs", x, y, align="left", dx=12, **name),
        marks.words("layers", x, y, lineBreak="|", baseline="top"),
    ]
    caption = (
        "A thicker line is a larger weight within its layer. "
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
    ys = [(len(units) - 1) / 2 - np.arange(len(units)) for units in shown]
    found: Datasets = {name: [] for name in _DATASETS}
    for depth, kind in enumerate(["input", *hidden, "output"]):
        found["units"] += rows(x=xs[depth], y=ys[depth])
        label = _layer_label(kind, len(shown[depth]), len(strengths[depth]))
        found["layers"] += rows(x=xs[depth], y=-max(map(len, shown)) / 2 - 0.2, text=label)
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
    return [names[place] for place in places]


def _layer_label(kind: str, shown: int, count: int) -> str:
    whole = counted(count, kind) if kind in ("input", "output") else f"{count:,} {kind}"
    return whole if shown == count else f"{whole}|{shown} shown"


def _lines(weights: Floats, xs: Floats, starts: Floats, ends: Floats) -> marks.Rows:
    with np.errstate(all="ignore"):
        sizes = (np.abs(weights) / (np.abs(weights).max(initial=0) or 1)).ravel() ** 1.5
    return rows(
        x=xs[0],
        x2=xs[1],
        y=np.repeat(starts, len(ends)),
        y2=np.tile(ends, len(starts)),
        size=sizes.round(3),
        series=(weights < 0).ravel().astype(int),
    )
