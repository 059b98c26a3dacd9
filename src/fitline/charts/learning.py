"""How the loss fell, by epoch or by batch, for one run or several."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from fitline.block import Floats
from fitline.charts import marks
from fitline.charts.chart import Chart
from fitline.charts.marks import Datasets, Rows, layer, rows
from fitline.charts.theme import LIGHT, Spec

_MOST_POINTS = 400
_FIRST_POINTS = 20  # never averaged
_LOSS_NAMES = {"mse": "mean squared error", "mae": "mean absolute error", "huber": "Huber loss"}


@dataclass(frozen=True)
class Run:
    label: str
    losses: ArrayLike
    validation: ArrayLike = ()
    steps: ArrayLike | None = None  # the epoch or batch of each loss; by default 1, 2, 3…
    colour: int | None = None  # its place in the palette's series; by default its place in the list


def loss_name(loss: str) -> str:
    return _LOSS_NAMES.get(loss, loss)


def run_colours(labels: Sequence[str] = ()) -> Spec:
    """A run keeps its colour whatever others come and go. Labels, if known, make a legend."""
    return marks.hue(labels) if labels else marks.hue([""] * len(LIGHT.series)) | {"legend": None}


def loss_chart(
    by: str = "epoch", log: bool = True, loss: str = "mse", labels: Sequence[str] = ()
) -> Chart:
    """With no rows yet: `loss_rows` gives them."""
    x = marks.number("x", by, tickMinStep=1)
    y = marks.number("y", loss_name(loss) + (" (log scale)" if log else ""), log=log)
    y["scale"]["padding"] = 20  # room for the label under the exact fit
    line = marks.stroke(strokeWidth=2 if by == "epoch" else 1.3)
    paint = {"color": run_colours(labels), "detail": marks.field("run", "nominal")}
    dot = marks.dots(1) | {"size": 36, "opacity": 1}
    label = {"type": "text", "x": 6, "dy": 10, "align": "left"}
    layers = [
        layer("losses", line, x=x, y=y, **paint),
        layer("validation", line | {"strokeDash": marks.DASHES}, x=x, y=y, **paint),
        layer("exact", marks.guide("rule"), y=y),
        layer("exact", label, y=y, text=marks.field("text", "nominal")),
        layer("ends", dot, x=x, y=y, tooltip=marks.tips(x=by, y="loss"), **paint),
    ]
    caption = "Each point is the mean loss of its rows, each taken before its step."
    return Chart(
        "loss" if by == "epoch" else "batch-loss", f"Loss by {by}", caption, layers, loss_rows([])
    )


def loss_rows(runs: Sequence[Run], exact: float | None = None, log: bool = True) -> Datasets:
    found: Datasets = {"losses": [], "validation": [], "ends": [], "exact": []}
    for index, run in enumerate(runs):
        series = (index if run.colour is None else run.colour) % len(LIGHT.series)
        line = _line(run.losses, run.steps, log, run=index, series=series)
        found["losses"] += line
        found["ends"] += line[-1:]
        found["validation"] += _line(run.validation, run.steps, log, run=index, series=series)
    lowest = min((row["y"] for row in found["losses"]), default=0.0)
    # A perfect fit's loss is 0, or rounding error, which would take up the whole of a log axis.
    if exact is not None and not (log and exact <= 1e-6 * lowest):
        found["exact"] = rows(y=exact, text="exact fit")
    return found


def _line(losses: ArrayLike, steps: ArrayLike | None, log: bool, **tags: int) -> Rows:
    ys = np.asarray(losses, dtype=float)
    xs = np.arange(1.0, len(ys) + 1) if steps is None else np.asarray(steps, float)[: len(ys)]
    if len(ys) > _MOST_POINTS:
        xs, ys = _averaged(xs, ys)
    shown = (ys > 0 if log else ys >= 0) & (ys < 1e300)
    return rows(x=xs[shown], y=ys[shown], **tags)


def _averaged(xs: Floats, ys: Floats) -> tuple[Floats, Floats]:
    """Means of neighbours, and fewer of them at the start, where the loss falls fastest."""
    spaced = np.linspace(0, 1, _MOST_POINTS - _FIRST_POINTS) ** 1.5 * (len(ys) - 1)
    starts = np.union1d(np.arange(_FIRST_POINTS), spaced.astype(int))
    sizes = np.diff(starts, append=len(ys))
    with np.errstate(all="ignore"):
        return xs[starts + sizes - 1], np.add.reduceat(ys, starts) / sizes


def is_averaged(count: int) -> bool:
    return count > _MOST_POINTS
