"""The parts that charts are made of.

Fields have fixed short keys. A user's text goes only into titles, labels and cells, since Vega
reads a field's name as a path and a category's value as an object's key.
"""

import json
import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fitline.block import Floats, Integers
from fitline.charts.theme import LIGHT, Spec

Rows = list[dict[str, Any]]
Datasets = dict[str, Rows]
Domain = tuple[float, float]

DASHES = [5, 4]
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")
# 2015 has no comma, 250,000 is 250k, and 1,700,000,010 keeps the digits that tell it apart.
_TICK = (
    "datum.label === '' ? ''"
    " : abs(datum.value) >= 1e15 || (abs(datum.value) < 1e-4 && datum.value != 0)"
    " ? format(datum.value, '.9~e')"
    " : abs(datum.value) < {plain:g} ? format(datum.value, '.12~r')"
    " : datum.value % (abs(datum.value) < 1e6 ? 100 : 1e4) == 0"
    " ? replace(format(datum.value, '.12~s'), 'G', 'B') : format(datum.value, ',.15~r')"
)


def printable(text: str) -> str:
    """Control characters are not allowed in SVG."""
    return _UNPRINTABLE.sub(" ", text)


def shortened(text: str, letters: int) -> str:
    """Cut in the middle, since levels of one category differ only at the end."""
    room = int(letters * len(text) / max(1, breadth(text)))
    return text if len(text) <= room else f"{text[: (room - 1) // 2]}…{text[-(room // 2) :]}"


def breadth(text: str) -> int:
    """In Latin letters, of which a Chinese character takes two."""
    return len(text) + sum(character >= "\u2e80" for character in text)


def rows(**columns: ArrayLike) -> Rows:
    """Columns, or single values, as JSON rows. Rows with NaN or infinity are left out."""
    arrays = np.broadcast_arrays(*map(_column, columns.values()))
    finite = np.ones(len(arrays[0]), dtype=bool)
    for array in arrays:
        if array.dtype.kind == "f":
            finite &= np.isfinite(array)
    cells = (_rounded(array[finite]).tolist() for array in arrays)
    return [dict(zip(columns, row, strict=True)) for row in zip(*cells, strict=True)]


def _column(values: ArrayLike) -> Any:
    array = np.atleast_1d(values)
    if array.dtype.kind == "U":
        return np.array([printable(text) for text in array.tolist()], dtype=object)
    return array


def _rounded(values: Any) -> Any:
    """Without the digits that neither a linear nor a log axis could show."""
    if values.dtype.kind != "f" or len(values) < 100:
        return values
    sizes = np.abs(values)
    finest = min(np.ptp(values), 100 * sizes[sizes > 0].min(initial=np.inf))
    decimals = 5 - math.floor(math.log10(finest)) if 0 < finest < math.inf else 99
    return values.round(decimals) if 0 <= decimals <= 20 and sizes.max() < 1e15 else values


def extent(*values: ArrayLike, margin: float = 0.04) -> Domain:
    """The range of the finite values, with some room around it."""
    every = np.concatenate([np.ravel(part) for part in values]).astype(float)
    every = every[np.isfinite(every)]
    low, high = (float(every.min()), float(every.max())) if len(every) else (0.0, 1.0)
    is_flat = high - low <= 1e-13 * abs(high)
    room = (0.1 * abs(high) or 1.0) if is_flat else margin * (high - low)
    return low - room, high + room


def number(
    field: str, title: str | None, domain: Domain | None = None, *, log: bool = False, **axis: Any
) -> Spec:
    """A position channel. Without a domain, it follows the rows."""
    scale: Spec = {"type": "log"} if log else {"zero": False}
    scale |= {"domain": list(domain), "nice": False} if domain else {"nice": False, "padding": 8}
    plain = 1e3 if domain and max(map(abs, domain)) >= 1e4 else 1e4
    labels = {} if "format" in axis else {"labelExpr": _TICK.format(plain=plain)}
    return {
        "field": field,
        "type": "quantitative",
        "scale": scale,
        "axis": {
            "title": title and printable(title),
            "tickCount": 5,
            "labelOverlap": "greedy" if log else True,
            "labelFlush": False,
            **labels,
            **axis,
        },
    }


def share(field: str, title: str) -> Spec:
    return number(field, title, (-0.04, 1.04), format=".0%")


def named(
    field: str, names: Sequence[str], title: str | None = None, letters: int = 28, **axis: Any
) -> Spec:
    """A position channel whose rows hold a place among the names; the first is left, or on top."""
    count = len(names)
    labels = {
        "values": list(range(count)),
        "labelExpr": _lookup(names, letters),
        "labelOverlap": False,
    }
    channel = number(field, title, (-0.5, count - 0.5), **{**labels, "grid": False, **axis})
    channel["axis"]["tickCount"] = 2 * count
    channel["scale"]["reverse"] = field == "y"
    return channel


def headings(names: Sequence[str], title: str | None = None) -> Spec:
    """Names along the bottom, slanted if they would touch."""
    is_crowded = len(names) * max(map(breadth, names)) > 50
    slant = {"labelAngle": -35, "labelAlign": "right"} if is_crowded else {}
    return named("x", names, title, 18, **slant)


def hue(names: Sequence[str], letters: int = 22, **legend: Any) -> Spec:
    """A colour channel whose rows hold, as `series`, a place among the names."""
    shown = {"title": None, "labelExpr": _lookup(names, letters), "columns": 4, **legend}
    return {
        "field": "series",
        "type": "nominal",
        "scale": {"domain": list(range(len(names)))},
        "legend": shown if len(names) > 1 else None,
    }


def _lookup(names: Sequence[str], letters: int) -> str:
    # Vega's parser takes the string "if" for its keyword, so each name is given a trailing space.
    return (
        json.dumps([shortened(printable(name), letters) + " " for name in names]) + "[datum.value]"
    )


def layer(dataset: str, mark: Spec, **encoding: Spec) -> Spec:
    return {"data": {"name": dataset}, "mark": mark, "encoding": encoding}


def field(name: str, kind: str = "quantitative") -> Spec:
    return {"field": name, "type": kind}


def tips(**titles: str) -> Any:
    """Tooltips, by field. Their titles are ours, since Vega-Lite does not escape them."""
    return [
        {**field(key), "title": title, "format": ",.7~r" if key != "row" else ",d"}
        for key, title in titles.items()
    ]


def dots(count: int) -> Spec:
    """The more points there are, the smaller and fainter each is."""
    size = float(np.interp(math.log10(max(count, 1)), [1, 2, 3, 3.7], [70, 36, 18, 11]))
    opacity = float(np.interp(math.log10(max(count, 1)), [1, 2, 3, 3.7], [0.9, 0.65, 0.42, 0.28]))
    look = {"size": round(size), "opacity": round(opacity, 2), "color": LIGHT.accent}
    return {"type": "circle", **look}


def stroke(colour: str = LIGHT.contrast, **more: Any) -> Spec:
    return {"type": "line", "color": colour, "clip": True, **more}


def guide(kind: str = "line") -> Spec:
    """A dashed reference."""
    return stroke(LIGHT.muted, strokeWidth=1.2, strokeDash=DASHES) | {"type": kind}


def band(dataset: str, x: Spec, y: Spec, colour: str, opacity: float = 0.16) -> Spec:
    mark = {"type": "area", "color": colour, "opacity": opacity, "clip": True}
    return layer(dataset, mark, x=x, y=y | {"field": "low"}, y2={"field": "high"})


def whiskers(dataset: str, x: Spec, y: Spec, **more: Spec) -> Spec:
    mark = {"type": "rule", "color": LIGHT.accent, "strokeWidth": 2, "opacity": 0.55}
    return layer(dataset, mark, x=x | {"field": "low"}, x2={"field": "high"}, y=y, **more)


def words(dataset: str, x: Spec, y: Spec, **mark: Any) -> Spec:
    return layer(dataset, {"type": "text", **mark}, x=x, y=y, text=field("text", "nominal"))


def callouts(x: Spec, y: Spec) -> list[Spec]:
    """Rings around a few points, with their rows' numbers. The rows come from `callout_rows`."""
    ring = {"type": "point", "size": 70, "color": LIGHT.contrast, "opacity": 1, "strokeWidth": 1.5}
    return [
        layer("callouts", ring, x=x, y=y),
        words("callouts_left", x, y, align="left", dx=8),
        words("callouts_right", x, y, align="right", dx=-8),
    ]


def callout_rows(xs: Floats, ys: Floats, numbers: Integers, sizes: Floats, most: int) -> Datasets:
    """Each label points inward, and one that would cover another is left off."""
    found: Datasets = {"callouts": [], "callouts_left": [], "callouts_right": []}
    (left, right), (low, high) = extent(xs[np.isfinite(ys)]), extent(ys)
    for index in np.argsort(-np.nan_to_num(sizes), kind="stable")[:most]:
        x, y = xs[index], ys[index]
        is_clear = all(
            abs(x - other["x"]) > 0.2 * (right - left) or abs(y - other["y"]) > 0.045 * (high - low)
            for other in found["callouts"]
        )
        row = rows(x=x, y=y, text=f"row {numbers[index]:,}")
        found["callouts"] += row
        found["callouts_left" if x < (left + right) / 2 else "callouts_right"] += row * is_clear
    return found


def bars(dataset: str, x: Spec, y: Spec, colour: str = LIGHT.accent) -> Spec:
    """Level bars, whose rows come from `bar_rows`."""
    mark = {"type": "rect", "color": colour, "opacity": 0.85, "cornerRadius": 2}
    return layer(
        dataset, mark, x=x, x2={"datum": 0}, y=y, y2={"field": "y2"}, tooltip=tips(x="value")
    )


def bar_rows(lengths: Sequence[float] | NDArray[Any]) -> Rows:
    places, half = np.arange(len(lengths)), min(0.36, 0.09 * len(lengths))
    return rows(x=lengths, y=places - half, y2=places + half)


def cells(x: Spec, y: Spec, text_size: int = 11) -> list[Spec]:
    """A table, whose rows come from `cell_rows`. Its shading is opacity, to suit any theme."""
    shade = field("shade") | {"scale": {"domain": [0, 1], "range": [0.04, 0.62]}, "legend": None}
    tiles = layer(
        "cells",
        {"type": "rect", "cornerRadius": 3},
        x=x | {"field": "left"},
        x2={"field": "right"},
        y=y | {"field": "top"},
        y2={"field": "bottom"},
        color=hue(["", ""]) | {"legend": None},
        opacity=shade,
    )
    return [tiles, words("cells", x, y, color=LIGHT.ink, fontSize=text_size)]


def cell_rows(xs: NDArray[Any], ys: NDArray[Any], shades: NDArray[Any], texts: list[str]) -> Rows:
    """A shade runs from -1, in the contrasting colour, to 1."""
    sides = {"left": xs - 0.48, "right": xs + 0.48, "top": ys - 0.47, "bottom": ys + 0.47}
    return rows(x=xs, y=ys, **sides, shade=abs(shades), series=(shades < 0) * 1, text=texts)


def jitter(count: int, reach: float = 0.28, turn: int = 0) -> Floats:
    """Evenly spread offsets, the same every time. Those of two turns are unrelated."""
    step = (0.7548776662, 0.5698402910)[turn]
    return np.asarray(reach * (2 * (np.arange(count) * step % 1) - 1))


def round_step(size: float) -> float:
    """The nearest of 1, 2, 5, 10, 20 and so on, by ratio."""
    if not 0 < size < math.inf:
        return 1.0
    power = math.floor(math.log10(size))
    steps = (float(f"{digit}e{power}") for digit in (1, 2, 5, 10))
    return min(steps, key=lambda step: abs(math.log(step / size)))


def list_height(count: int) -> int:
    """The height of a chart that has a row for each name."""
    return 22 * count + 80
