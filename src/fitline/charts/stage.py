"""The rows that a run of training is drawn over, while it runs."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np
from numpy.typing import ArrayLike

from fitline.block import Block
from fitline.charts import data
from fitline.charts.chart import Chart, InapplicableError
from fitline.charts.fit import Curve, Picture, picture_of
from fitline.charts.marks import Datasets
from fitline.charts.sample import Sample, find_name
from fitline.charts.surface import Surface, surface_of
from fitline.design.blueprint import Blueprint
from fitline.design.terms import Column, NumberTerm, Target
from fitline.fitting.assembly import chart_rows
from fitline.fitting.study import Study
from fitline.linear import Linear
from fitline.results.result import Predictor
from fitline.tables import Reading

LIVE_POINTS = 2_000
_MOST_COLUMNS = 50
_START_ROOM = 1.2  # in lengths of the axis


@dataclass(frozen=True)
class Stage:
    sample: Sample
    loss: str
    exact: Linear | None  # holds the weights that the surface does not vary
    exact_loss: float | None  # its mean squared error, if that is the loss
    shows_exact: bool = True  # not if it answers to another loss than the run's
    column: str | None = None  # to draw the line along
    start: Predictor | None = None  # a model that the axes should hold

    @staticmethod
    def of_study(study: Study) -> "Stage":
        loss, moments = study.options.model.loss or "mse", study.train
        sample = Sample(study.blueprint, chart_rows(study), moments.rows).thinned(LIVE_POINTS)
        if study.blueprint.target.classes:
            return Stage(sample, loss, None, None)
        exact = study.least_squares.linear()
        error = float(moments.squared_errors(exact)[0] / moments.weight)
        return Stage(sample, loss, exact, error if loss == "mse" else None, loss == "mse")

    @staticmethod
    def of_arrays(X: ArrayLike, y: ArrayLike, features: Sequence[str], target: str) -> "Stage":
        targets = np.ravel(y).astype(float)
        count = len(targets)
        numbers = np.asarray(X, dtype=float).reshape(count, -1)
        blueprint = Blueprint(
            dict.fromkeys([*features, target], Reading("number")),
            Target(target),
            tuple(NumberTerm(name, name, Column(name)) for name in features),
        )
        block = Block(numbers, np.empty((count, 0), dtype=np.intp), targets, np.arange(count))
        means = numbers.mean(axis=0)
        slopes = np.linalg.lstsq(numbers - means, targets - targets.mean())[0]
        exact = Stage.line(slopes, targets.mean() - means @ slopes)
        error = float(np.mean((exact.outputs(block)[:, 0] - targets) ** 2))
        sample = Sample(blueprint, block, count, "row").thinned(LIVE_POINTS)
        return Stage(sample, "mse", exact, error)

    @staticmethod
    def line(w: ArrayLike, b: float) -> Linear:
        return Linear(np.append(b, w)[:, None], np.empty((0, 1)), ())

    @property
    def columns(self) -> list[str]:
        """Those that a line can be drawn along, the most telling first."""
        sample = self.sample
        if len(sample.target.levels) > 2:
            return []
        numbers = (v for v in sample.variables if not v.levels and v.varies)
        return [v.name for v in islice(filter(sample.can_set, numbers), _MOST_COLUMNS)]

    def along(self, column: str) -> "Stage":
        return replace(self, column=find_name(column, self.columns))

    def starting_at(self, predictor: Predictor) -> "Stage":
        return replace(self, start=predictor)

    def fit_chart(self) -> Chart:
        """With no model in it yet: `fit_rows` gives one."""
        chart = self._picture.chart(self.exact if self.shows_exact else None)
        return replace(chart, caption=f"{chart.caption} {self.sample.extent}")

    def fit_rows(self, predictor: Predictor) -> Datasets:
        return self._picture.rows(predictor)

    def data_charts(self) -> list[Chart]:
        """What can be drawn before any model is fitted."""
        charts = []
        for draw in (data.scatter, data.histogram, data.correlations):
            with suppress(InapplicableError):
                charts.append(draw(self.sample))
        return charts

    @cached_property
    def surface(self) -> Surface | None:
        anchor = self.exact
        if (
            anchor is None
            and len(self.sample.target.levels) == self.sample.blueprint.layout.size == 2
        ):
            anchor = self.line([0.0], 0.0)  # with no other weights to hold, any line will do
        return surface_of(self.sample, anchor, self.loss) if anchor else None

    @cached_property
    def _picture(self) -> Picture:
        named = [v for v in self.sample.variables if v.name == self.column]
        picture = Curve(self.sample, named[0]) if named else picture_of(self.sample)
        if self.start is not None:
            picture.take_in(self.start, _START_ROOM)
        return picture
