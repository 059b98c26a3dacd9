"""The table itself: each column against the target, histograms, and correlations."""

import math
from typing import Any

import numpy as np

from fitline.block import Floats
from fitline.charts import marks
from fitline.charts.chart import Chart, InapplicableError
from fitline.charts.marks import layer, rows
from fitline.charts.sample import Sample, Variable
from fitline.charts.theme import LIGHT, Spec

PANELS = 6
PANEL_HEIGHT = 240
MOST_LEVELS = 12
_PANEL_POINTS = 1_000
_MOST_CORRELATED = 10
_WHOLE_TABLE = 5


def chosen(
    sample: Sample, among: list[Variable], column: str | None, most: int = PANELS
) -> tuple[list[Variable], str]:
    """The variables to draw, and a sentence if some are left out."""
    found = among if column is None else sample.find(column, among)
    if not found:
        raise InapplicableError("it has no column to draw")
    return found[:most], f"The leading {most} of {len(found):,} columns. " * (len(found) > most)


def panel(variable: Variable, layers: list[Spec], datasets: marks.Datasets, alone: bool) -> Chart:
    height = PANEL_HEIGHT + 100 * alone
    return Chart(variable.name, "", "", layers, datasets, height)


def level_axis(variable: Variable, codes: Any) -> Spec:
    """Levels run down the side, where their names have room."""
    count, title = len(variable.levels), variable.name
    if len(codes) < count:
        title += f" ({len(codes)} of {count:,} levels)"
    names = [variable.levels[code] for code in codes]
    return marks.named("y", names, title, letters=15, titleLimit=200)


def scatter(sample: Sample, column: str | None = None) -> Chart:
    variables, left_out = chosen(sample, sample.variables, column)
    alone = len(variables) == 1
    few = sample if alone else sample.thinned(_PANEL_POINTS)
    by_name = {variable.name: variable for variable in few.variables}
    parts = [_scatter_panel(few, by_name[variable.name], alone) for variable in variables]
    has_blanks = any(np.isnan(variable.values).any() for variable in variables)
    caption = f"{left_out}{'Blank cells are not drawn. ' * has_blanks}{few.extent}"
    title = f"{sample.target.name} against {variables[0].name if alone else 'each column'}"
    return Chart.of_panels("scatter", title, caption, parts)


def _scatter_panel(sample: Sample, variable: Variable, alone: bool) -> Chart:
    target = sample.target
    across, down = (target, variable) if variable.levels else (variable, target)
    (x, xs), (y, ys) = _placed("x", across, 0), _placed("y", down, 1)
    dots = marks.dots(len(sample) * (1 if alone else 3))
    points = layer("points", dots, x=x, y=y, tooltip=marks.tips(row="row"))
    datasets = {"points": rows(x=xs, y=ys, row=sample.block.rows + 1)}
    return panel(variable, [points], datasets, alone)


def _placed(channel: str, variable: Variable, turn: int) -> tuple[Spec, Floats]:
    """An axis, and where each row lies on it. The rows of one level are spread a little."""
    if not variable.levels:
        return marks.number(channel, variable.name, marks.extent(variable.values)), variable.values
    codes = variable.commonest(MOST_LEVELS if channel == "y" else PANELS)
    places = np.full(len(variable.levels) + 1, np.nan)  # the last is for unseen levels
    places[codes] = np.arange(len(codes))
    spread = places[variable.values] + marks.jitter(len(variable.values), turn=turn)
    if channel == "y":
        return level_axis(variable, codes), spread
    names = [variable.levels[code] for code in codes]
    title = variable.name + f" (the {len(codes)} commonest)" * (len(codes) < len(variable.levels))
    return marks.named("x", names, title, letters=42 // max(1, len(codes))), spread


def histogram(sample: Sample, column: str | None = None) -> Chart:
    variables, left_out = chosen(sample, [sample.target, *sample.variables], column)
    alone = len(variables) == 1
    parts = [
        (_level_bars if variable.levels else _number_bars)(
            variable, LIGHT.contrast if variable is sample.target else LIGHT.accent, alone
        )
        for variable in variables
    ]
    title = f"How {variables[0].name if alone else 'each column'} is spread"
    return Chart.of_panels("histogram", title, left_out + sample.extent, parts)


def _number_bars(variable: Variable, colour: str, alone: bool) -> Chart:
    values = variable.values[np.isfinite(variable.values)]
    edges = _edges(values)
    step = edges[1] - edges[0]
    # 0.6 belongs to the bin that starts there, though 0.6 / 0.2 falls just short of 3.
    places = np.clip(np.floor((values - edges[0]) / step + 1e-6), 0, len(edges) - 2)
    counts, gap = np.bincount(places.astype(np.intp), minlength=len(edges) - 1), 0.05 * step
    bars = layer(
        "bars",
        {"type": "rect", "color": colour, "opacity": 0.85},
        x=marks.number("x", variable.name, marks.extent(edges, margin=0.01), grid=False),
        x2={"field": "x2"},
        y=marks.number("y", "rows", (0, 1.05 * max(1, int(counts.max()))), tickMinStep=1),
        y2={"datum": 0},
        tooltip=marks.tips(y="rows"),
    )
    datasets = {"bars": rows(x=edges[:-1] + gap, x2=edges[1:] - gap, y=counts)}
    return panel(variable, [bars], datasets, alone)


def _edges(values: Floats) -> Floats:
    """Bins of a round width. Few whole numbers get a bin each."""
    low, high = marks.extent(values, margin=0)
    step = marks.round_step((high - low) / np.clip(2 * len(values) ** (1 / 3), 5, 30))
    if (values % 1 == 0).all() and (step <= 1 or high - low <= 30):
        return np.arange(math.floor(low) - 0.5, math.ceil(high) + 1)
    first, last = (math.floor(end / step + 1e-6) for end in (low, high))
    return step * (first + np.arange(last - first + 2.0))


def _level_bars(variable: Variable, colour: str, alone: bool) -> Chart:
    codes = variable.commonest(MOST_LEVELS)
    counts = np.bincount(variable.values[variable.values >= 0])[codes]
    x = marks.number("x", "rows", (0, 1.05 * int(counts.max(initial=1))), tickMinStep=1)
    bars = marks.bars("bars", x, level_axis(variable, codes), colour)
    return panel(variable, [bars], {"bars": marks.bar_rows(counts)}, alone)


def correlations(sample: Sample) -> Chart:
    target = sample.target
    every = [variable for variable in sample.variables if not variable.levels]
    every = [target] * (len(target.levels) <= 2) + every
    varying = [variable for variable in every if variable.varies]
    if len(varying) < 2:
        raise InapplicableError("it has fewer than two columns of numbers that vary")
    shown, left_out = chosen(sample, varying, None, _MOST_CORRELATED)
    names = [f"{v.name} = {v.levels[1]}" if v.levels else v.name for v in shown]
    # Half of the table says it all, but half of a small one looks broken.
    skip = int(len(shown) > _WHOLE_TABLE)
    pairs = (
        np.tril_indices(len(shown), -1) if skip else np.indices((len(shown),) * 2).reshape(2, -1)
    )
    down, across = pairs
    found = np.array([_pearson(shown[i], shown[j]) for i, j in zip(down, across, strict=True)])
    x, y = marks.headings(names[: len(names) - skip]), marks.named("y", names[skip:], letters=20)
    texts = [f"{value:.2f}".replace("-0.00", "0.00").replace("-", "−") for value in found]
    cells = marks.cell_rows(across, down - skip, found, texts)
    caption = f"Pearson's r: blue is positive, and orange negative. {left_out}{sample.extent}"
    height = max(250, 80 + 32 * len(shown))
    return Chart(
        "correlations", "Correlations", caption, marks.cells(x, y), {"cells": cells}, height
    )


def _pearson(first: Variable, second: Variable) -> float:
    """Over the rows that have both."""
    pair = np.array([first.values, second.values], dtype=float)
    pair = pair[:, np.isfinite(pair).all(axis=0)]
    if pair.shape[1] < 2 or not np.ptp(pair, axis=1).all():
        return math.nan
    return float(np.corrcoef(pair / np.ptp(pair, axis=1, keepdims=True))[0, 1])
