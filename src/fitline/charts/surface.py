"""The path of a line's slope and intercept over the contours of its loss."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from fitline import losses
from fitline.block import Floats
from fitline.charts import marks
from fitline.charts.chart import Chart
from fitline.charts.learning import loss_name, run_colours
from fitline.charts.marks import Datasets, Rows, layer, rows
from fitline.charts.sample import Sample, mean_row
from fitline.charts.theme import LIGHT, Spec
from fitline.linear import Linear
from fitline.results.result import Predictor

_CONTOURS = 11
_MOST_STEPS = 200
_ANGLES = np.linspace(0, 2 * np.pi, 96, endpoint=False)
_COMPASS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
# With x this many deviations from 0, as years are, the valley would be too thin to see.
_FAR_FROM_ZERO = 8
_FARTHEST = 1e12  # from the lowest point, in units of the target's spread


def surface_of(
    sample: Sample, anchor: Predictor, loss: str, threshold: float | None = None
) -> "Surface | None":
    """Of the term that moves the anchor's predictions most. None if there is no w and b."""
    blueprint, numbers = sample.blueprint, sample.block.numbers
    if not isinstance(anchor, Linear) or anchor.weights.shape[1] > 1 or not blueprint.intercept:
        return None
    spreads, powered = numbers.std(axis=0), {t.source for t in blueprint.numbers if t.power > 1}
    varying = np.flatnonzero(np.ptp(numbers, axis=0) > 0).tolist()
    plain = [place for place in varying if blueprint.numbers[place].source not in powered]
    if not plain:
        return None
    term = max(plain, key=lambda place: abs(anchor.weights[1 + place, 0]) * spreads[place])
    return Surface(sample, anchor, term, loss, threshold)


class Surface:
    """The loss as one slope and the intercept vary, with any other weights held at the anchor's.

    It is worked out where squared error is a round bowl: at (slope × SD of x, mean prediction).
    """

    def __init__(
        self, sample: Sample, anchor: Linear, term: int, loss: str, threshold: float | None
    ) -> None:
        block = sample.block
        self.sample, self.term, self.loss, self.threshold = sample, term, loss, threshold
        self.shares, x = sample.shares, block.numbers[:, term]
        self.mean = float(self.shares @ x)
        self.sd = float(np.sqrt(self.shares @ (x - self.mean) ** 2))
        self.origin = self.mean if abs(self.mean) > _FAR_FROM_ZERO * self.sd else 0.0
        self.inputs = np.stack([(x - self.mean) / self.sd, np.ones(len(x))])
        self.start = self._to_bowl(np.array(self.position(anchor)))
        self.held = anchor.outputs(block)[:, 0] - self.start @ self.inputs
        self.unit = 1.0 if loss == "cross-entropy" else float(block.target.std()) or 1.0
        self._view: Floats | None = None  # the lowest and the highest (w, b) that are shown
        self._contours: Rows = []

    def position(self, line: Predictor) -> tuple[float, float]:
        """w and b."""
        assert isinstance(line, Linear)
        with np.errstate(all="ignore"):
            w, middle = line.weights[1 + self.term, 0], self._mean_row @ line.weights[:, 0]
            return float(w), float(middle - w * (self.mean - self.origin))

    def chart(self, labels: Sequence[str] = ()) -> Chart:
        """With no path yet: `rows` gives it."""
        blueprint = self.sample.blueprint
        name, has_others = blueprint.numbers[self.term].name, blueprint.layout.size > 2
        x = marks.number("x", f"w, the slope of {name}", grid=False)
        y = marks.number("y", f"b, at the mean {name}" if self.origin else "b, the intercept")
        y["axis"]["grid"], x["scale"]["padding"], y["scale"]["padding"] = False, 0, 0
        ring: Spec = {"type": "line", "interpolate": "linear-closed", "stroke": LIGHT.rule}
        ring |= {"strokeWidth": 0.7, "fill": LIGHT.accent, "fillOpacity": 0.024}
        order, paint = marks.field("step"), run_colours(labels)
        by_run, dot = marks.field("run", "nominal"), marks.dots(1) | {"opacity": 1}
        cross = {"type": "point", "shape": "cross", "angle": 45, "filled": True, "size": 90}
        tooltip = marks.tips(x="w", y="b")
        layers = [
            layer("contours", ring, x=x, y=y, order=order, detail=marks.field("level", "nominal")),
            layer(
                "path",
                marks.stroke(strokeWidth=1.6),
                x=x,
                y=y,
                order=order,
                color=paint,
                detail=by_run,
            ),
            layer("path", dot | {"size": 18}, x=x, y=y, color=paint, tooltip=tooltip),
            layer("ends", dot, x=x, y=y, color=paint, tooltip=tooltip),
            layer("lowest", cross | {"color": LIGHT.ink, "opacity": 1}, x=x, y=y, tooltip=tooltip),
        ]
        held = " Other weights are held, and b takes in their mean effect." * has_others
        caption = (
            f"Rings join lines of equal {loss_name(self.loss)}, which is lowest at the cross. "
            f"The path ends at the large dot.{held} {self.sample.extent}"
        )
        datasets = self.rows({}, whole=True)
        self._view = None  # the first path will choose it
        return Chart("surface", "The path down the loss surface", caption, layers, datasets)

    def rows(
        self, paths: Mapping[str, ArrayLike], whole: bool = False, colours: Sequence[int] = ()
    ) -> Datasets:
        """A path is a list of positions. Contours come only with a new view, or if `whole`."""
        found: Datasets = {"path": [], "ends": []}
        seen = [self._from_bowl(self.lowest[None])]
        for index, path in enumerate(paths.values()):
            points = self._drawable(np.asarray(path, dtype=float).reshape(-1, 2))
            series = (colours[index] if colours else index) % len(LIGHT.series)
            steps = rows(
                x=points[:, 0],
                y=points[:, 1],
                step=np.arange(len(points)),
                run=index,
                series=series,
            )
            found["path"] += steps
            found["ends"] += steps[-1:]
            seen.append(points)
        if self._reframe(np.concatenate(seen)) or whole:
            found |= {"contours": self._contours, "lowest": rows(x=seen[0][:, 0], y=seen[0][:, 1])}
        return found

    @cached_property
    def lowest(self) -> Floats:
        """In the bowl. Each loss is convex, so a search that only ever goes downhill finds it."""
        if self.loss == "mse":
            return np.asarray(self.inputs @ (self.shares * (self.sample.block.target - self.held)))
        best, reach = self.start, self.unit
        for _ in range(60):  # bounded, since classes that separate have no lowest point
            tried = best + reach * np.vstack([[0, 0], _COMPASS[::8]])
            choice = int(np.argmin(self._losses(tried)))
            best, reach = tried[choice], reach if choice else reach / 2
            if reach < 1e-4 * self.unit:
                break
        return best

    @cached_property
    def _mean_row(self) -> Floats:
        return mean_row(self.sample.blueprint.layout, self.sample.block, self.shares)

    @cached_property
    def _row_loss(self) -> Callable[[Floats], Floats]:
        target = self.sample.block.target
        if self.loss == "cross-entropy":
            return lambda outputs: losses.logistic(outputs, target)
        if self.loss == "mae":
            return lambda outputs: losses.absolute(outputs - target)
        # Until training has settled on Huber's threshold: the usual multiple of a robust SD.
        typical = (
            np.median(np.abs(self.held + self.start @ self.inputs - target)) / losses.NORMAL_MAD
        )
        threshold = self.threshold or losses.HUBER_SCALES * float(typical) or self.unit
        return lambda outputs: losses.huber(outputs - target, threshold)

    def _losses(self, points: Floats) -> Floats:
        return np.asarray(self._row_loss(points @ self.inputs + self.held) @ self.shares)

    def _to_bowl(self, points: Floats) -> Floats:
        return np.asarray(points @ [[self.sd, self.mean - self.origin], [0, 1]])

    def _from_bowl(self, points: Floats) -> Floats:
        return np.asarray(points @ [[1 / self.sd, (self.origin - self.mean) / self.sd], [0, 1]])

    def _drawable(self, points: Floats) -> Floats:
        if len(points) > _MOST_STEPS:  # the early steps are the long ones
            spaced = np.linspace(0, 1, _MOST_STEPS) ** 2 * (len(points) - 1)
            points = points[np.unique(spaced.round().astype(int))]
        with np.errstate(all="ignore"):
            distances = np.abs(self._to_bowl(points) - self.lowest).max(axis=1, initial=0)
        return np.asarray(points[distances < _FARTHEST * self.unit])

    def _reframe(self, points: Floats) -> bool:
        """Choose a new view if the points have left this one, or are lost in it."""
        low, high = points.min(axis=0), points.max(axis=0)
        reach = float(np.linalg.norm(self._to_bowl(points) - self.lowest, axis=1).max())
        least = (reach if reach > 1e-9 * self.unit else 4 * self.unit) / np.array(
            [10 * self.sd, 10]
        )
        room = 0.18 * (high - low) + least
        view, old = np.stack([low - room, high + room]), self._view
        if old is not None:
            fits = (old[0] < low).all() and (high < old[1]).all()
            if fits and (np.ptp(old, axis=0) < 3 * np.ptp(view, axis=0)).all():
                return False
        self._view, self._contours = view, []
        corners = np.array([[w, b] for w in view[:, 0] for b in view[:, 1]])
        farthest = np.linalg.norm(self._to_bowl(corners) - self.lowest, axis=1).max()
        rings = [
            self._from_bowl(self.lowest + r[:, None] * _COMPASS) for r in self._radii(farthest)
        ]
        for level, ring in enumerate([*rings, corners[[0, 1, 3, 2]]]):
            w, b = _clipped(ring, view).T
            self._contours += rows(x=w, y=b, step=np.arange(len(w)), level=level)
        return True

    def _radii(self, farthest: float) -> Floats:
        """How far each contour lies from the lowest point, in each direction."""
        wanted = farthest * (np.arange(1, _CONTOURS + 1) / (_CONTOURS + 1)) ** 2
        if self.loss == "mse":
            return np.outer(wanted, np.ones(len(_COMPASS)))
        tried = np.append(0, np.geomspace(wanted[0] / 3, 6 * farthest, 36))
        heights = np.array([self._losses(self.lowest + radius * _COMPASS) for radius in tried])
        heights = np.sqrt(np.maximum.accumulate(heights) - heights[0])
        levels = np.interp(wanted, tried, np.median(heights, axis=1))
        return np.array([np.interp(levels, ray, tried) for ray in heights.T]).T


def _clipped(polygon: Floats, view: Floats) -> Floats:
    """The part of a convex polygon within a box, cut by each side in turn."""
    for axis, side, sign in ((0, 0, 1), (0, 1, -1), (1, 0, 1), (1, 1, -1)):
        depth = sign * (polygon[:, axis] - view[side, axis])
        following, next_depth = np.roll(polygon, -1, axis=0), np.roll(depth, -1)
        crosses = (depth >= 0) != (next_depth >= 0)
        along = depth / np.where(crosses, depth - next_depth, 1)
        both = np.stack([polygon, polygon + along[:, None] * (following - polygon)], axis=1)
        polygon = both[np.column_stack([depth >= 0, crosses])]
    return polygon
