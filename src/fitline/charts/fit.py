"""A model over its rows: the line through the points, or predicted against actual."""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np

from fitline.block import Block, Floats
from fitline.charts import marks
from fitline.charts.chart import Chart
from fitline.charts.marks import Datasets, Rows, layer, rows
from fitline.charts.sample import Sample, Variable
from fitline.charts.theme import LIGHT, Spec
from fitline.results.result import Predictor
from fitline.results.scores import probabilities

# Half the width of the band at each of a block's rows, given their predictions.
Margins = Callable[[Block, Floats], Floats]

_CURVE_POINTS = 100
_CALIBRATION_BINS = 10
_BIN_ROWS = 15


class Picture:
    """Its axes are fixed, so that from one moment of training to the next only `rows` change."""

    def __init__(self, sample: Sample) -> None:
        self.sample, self.target = sample, sample.blueprint.target
        self.domain = marks.extent(sample.target.values, margin=0.07)  # of the target's axes

    def predictions(self, predictor: Predictor) -> Floats:
        """Those that are drawn, for a target of numbers."""
        return self.target.restore(outputs_of(predictor, self.sample.block)[:, 0])

    def take_in(self, predictor: Predictor, spans: float = math.inf) -> None:
        """Widen the axes to hold a model's predictions, by at most so many times their length."""
        if not self.target.classes:
            (low, high), found = self.domain, marks.extent(self.predictions(predictor), margin=0.04)
            most = spans * (high - low)
            self.domain = (
                float(np.clip(found[0], low - most, low)),
                float(np.clip(found[1], high, high + most)),
            )

    def chart(self, exact: Predictor | None = None) -> Chart:
        """With no model in it yet."""
        raise NotImplementedError

    def rows(self, predictor: Predictor) -> Datasets:
        raise NotImplementedError


def picture_of(sample: Sample) -> Picture:
    classes, variables = sample.blueprint.target.classes, sample.variables
    if len(variables) == 1 and not variables[0].levels and len(classes) <= 2:
        return Curve(sample, variables[0])
    return Calibration(sample) if classes else Agreement(sample)


def outputs_of(predictor: Predictor, block: Block) -> Floats:
    with np.errstate(all="ignore"):  # a run may be diverging
        return predictor.outputs(block)


class Curve(Picture):
    """The prediction along one column."""

    def __init__(self, sample: Sample, variable: Variable) -> None:
        super().__init__(sample)
        self.variable = variable
        self.xs = np.linspace(*marks.extent(variable.values, margin=0), _CURVE_POINTS)
        self.grid = sample.typical().setting(variable, self.xs)

    def chart(self, exact: Predictor | None = None, band: Rows | None = None) -> Chart:
        sample, name, ys = self.sample, self.variable.name, self.sample.target.values
        x = marks.number("x", name, marks.extent(self.variable.values))
        if self.target.classes:
            y = marks.share("y", chance_of(sample))
            ys = np.abs(ys - 0.03 - marks.jitter(len(ys), 0.03))
            caption = "The curve is the model's probability; each row lies at its own class."
        else:
            ends = [row[end] for row in band or [] for end in ("low", "high")]
            y = marks.number("y", self.target.column, marks.extent(self.domain, ends, margin=0))
            caption = "The line is the model's prediction."
        caption += " Other columns are held at their means." * (len(sample.variables) > 1)
        caption += " The dashed line is the exact fit." * (exact is not None)
        layers = [
            marks.band("band", x, y, LIGHT.contrast, 0.13),
            layer("points", marks.dots(len(sample)), x=x, y=y, tooltip=_tips("x", "y")),
            layer("exact", marks.guide(), x=x, y=y),
            layer("line", marks.stroke(strokeWidth=2.5), x=x, y=y),
        ]
        datasets = {
            "band": band or [],
            "points": rows(x=self.variable.values, y=ys, row=sample.block.rows + 1),
            "exact": self.rows(exact)["line"] if exact else [],
            "line": [],
        }
        return Chart("fit", f"{self.target.column} against {name}", caption, layers, datasets)

    def rows(self, predictor: Predictor) -> Datasets:
        if self.target.classes:
            ys = probabilities(np.nan_to_num(outputs_of(predictor, self.grid)))[:, 1]
        else:
            ys = _within_reach(self.predictions(predictor), self.domain)
        return {"line": rows(x=self.xs, y=ys)}

    def predictions(self, predictor: Predictor) -> Floats:
        return self.target.restore(outputs_of(predictor, self.grid)[:, 0])

    def band(self, predictor: Predictor, margins: Margins) -> Rows:
        middle = outputs_of(predictor, self.grid)[:, 0]
        margin, restore = margins(self.grid, middle), self.target.restore
        return rows(x=self.xs, low=restore(middle - margin), high=restore(middle + margin))


class Agreement(Picture):
    """Predicted against actual."""

    def chart(self, exact: Predictor | None = None) -> Chart:
        name = self.target.column
        x = marks.number("x", f"predicted {name}", self.domain)
        y = marks.number("y", f"actual {name}", self.domain)
        points = marks.dots(len(self.sample)) | {"clip": True}
        layers = [
            layer("points", points, x=x, y=y, tooltip=_tips("predicted", "actual")),
            layer("ideal", marks.guide(), x=x, y=y),
        ]
        datasets = {"points": [], "ideal": rows(x=self.domain, y=self.domain)}
        caption = "A perfect prediction lies on the dashed line."
        return Chart("fit", "Predicted against actual", caption, layers, datasets)

    def rows(self, predictor: Predictor) -> Datasets:
        xs, sample = _within_reach(self.predictions(predictor), self.domain), self.sample
        return {"points": rows(x=xs, y=sample.target.values, row=sample.block.rows + 1)}


class Calibration(Picture):
    """For classes: the predicted probability against how often it came true."""

    @cached_property
    def classes(self) -> list[int]:
        return charted_classes(self.sample)

    def chart(self, exact: Predictor | None = None) -> Chart:
        x = marks.share("x", f"predicted {chance_of(self.sample)}")
        y = marks.share("y", "share that came true")
        colour = marks.hue([self.target.classes[code] for code in self.classes])
        tooltip = marks.tips(x="predicted", y="observed", count="rows")
        dots = marks.dots(10) | {"size": 45, "opacity": 1}
        layers = [
            layer("ideal", marks.guide(), x=x, y=y),
            layer("line", marks.stroke(strokeWidth=1.5), x=x, y=y, color=colour),
            layer("line", dots, x=x, y=y, color=colour, tooltip=tooltip),
        ]
        caption = (
            "Rows are grouped by their predicted probability. Probabilities that can be taken at "
            f"their word lie on the dashed line.{classes_left_out(self.sample)}"
        )
        datasets = {"ideal": rows(x=[0, 1], y=[0, 1]), "line": []}
        return Chart("fit", "Predicted against actual", caption, layers, datasets)

    def rows(self, predictor: Predictor) -> Datasets:
        block, line = self.sample.block, []
        with np.errstate(all="ignore"):
            chances = np.nan_to_num(probabilities(predictor.outputs(block)))
        weights = self.sample.shares
        bins = int(np.clip(len(block) // _BIN_ROWS, 2, _CALIBRATION_BINS))
        for series, code in enumerate(self.classes):
            groups = np.minimum(chances[:, code] * bins, bins - 1).astype(np.intp)
            counts, came_true = np.bincount(groups), block.target == code
            with np.errstate(invalid="ignore"):
                xs, ys = (
                    np.bincount(groups, weights * values) / np.bincount(groups, weights)
                    for values in (chances[:, code], came_true)
                )
            # A share of a few rows says nothing, unless a few are all there are.
            ys[counts < min(5, len(block) // 20)] = np.nan
            line += rows(x=xs, y=ys, count=counts, series=series)
        return {"line": line}


def charted_classes(sample: Sample) -> list[int]:
    """Of two, the one that is modelled; of more, as many as there are colours."""
    is_pair = len(sample.target.levels) == 2
    return [1] if is_pair else sample.target.commonest(len(LIGHT.series)).tolist()


def classes_left_out(sample: Sample) -> str:
    count, most = len(sample.target.levels), len(LIGHT.series)
    return f" The {most} commonest of {count} classes." if count > most else ""


def chance_of(sample: Sample) -> str:
    name, classes = sample.target.name, sample.target.levels
    return f"probability of {name} = {classes[1]}" if len(classes) == 2 else "probability"


def _within_reach(values: Floats, domain: marks.Domain) -> Floats:
    """A renderer gives up on a path that runs millions of pixels off the chart."""
    reach = 100 * (domain[1] - domain[0])
    return np.clip(values, domain[0] - reach, domain[1] + reach)


def _tips(x: str, y: str) -> Spec:
    tips: Spec = marks.tips(row="row", x=x, y=y)
    return tips
