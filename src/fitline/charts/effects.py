"""How the prediction moves with one column, averaged over the rows' other columns."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fitline.block import Block, Floats
from fitline.charts import data, marks
from fitline.charts.chart import Chart, InapplicableError
from fitline.charts.fit import chance_of, charted_classes, classes_left_out, outputs_of
from fitline.charts.marks import layer, rows
from fitline.charts.sample import Sample, Variable, mean_row
from fitline.charts.subject import Subject
from fitline.charts.theme import LIGHT
from fitline.results.result import Result
from fitline.results.scores import probabilities

_STEPS = 40
_ROWS = 1_000
_CELLS = 1_000_000  # of the rows at every step, taken together


@dataclass(frozen=True)
class Effect:
    variable: Variable
    settings: Any  # numbers, or codes of levels
    means: Floats  # (series, settings)
    low: Floats  # NaN without an interval
    high: Floats


def effect(subject: Subject, column: str | None = None) -> Chart:
    sample = subject.sample
    among = sample.variables if column is None else sample.find(column, sample.variables)
    settable = [variable for variable in among if sample.can_set(variable)]
    if among and not settable:
        raise InapplicableError(
            "its formula crosses columns that have no term of their own, so none can vary alone"
        )
    variables, left_out = data.chosen(sample, [v for v in settable if v.varies], None)
    few = sample.thinned(
        int(np.clip(_CELLS / _STEPS / max(1, len(sample.blueprint.terms)), 10, _ROWS))
    )
    effects = [_effect(subject.result, sample, few, variable) for variable in variables]
    domain = marks.extent(*(part for e in effects for part in (e.means, e.low, e.high)))
    parts = [_panel(sample, each, domain, len(effects) == 1) for each in effects]
    has_interval = any(np.isfinite(each.low).any() for each in effects)
    caption = (
        "The mean prediction as one column is varied and the others are left as they are. It "
        "describes the model, and need not be a cause."
        + " With 95% confidence intervals." * has_interval
        + f"{classes_left_out(sample)} {left_out}{few.extent}"
    )
    title = f"The effect of {variables[0].name if len(parts) == 1 else 'each column'}"
    return Chart.of_panels("effect", title, caption, parts)


def _settings(variable: Variable) -> Any:
    if variable.levels:
        return variable.commonest(data.MOST_LEVELS)
    known = variable.values[np.isfinite(variable.values)]
    low, high = np.quantile(known, [0.005, 0.995], method="nearest")  # a stray row sets no axis
    return np.linspace(*((low, high) if low < high else (known.min(), known.max())), _STEPS)


def _effect(result: Result, sample: Sample, few: Sample, variable: Variable) -> Effect:
    settings, target = _settings(variable), result.blueprint.target
    block = few.setting(variable, settings)
    outputs = outputs_of(result.predictor, block)
    if target.classes:
        outputs = probabilities(outputs)[:, charted_classes(sample)]
    means = (few.shares @ outputs.reshape(len(settings), len(few), -1)).T
    margins = _margins(result, few, block)
    low, high = target.restore(means[0] - margins), target.restore(means[0] + margins)
    return Effect(variable, settings, target.restore(means), low, high)


def _margins(result: Result, few: Sample, block: Block) -> Floats:
    """The mean prediction of a line is its prediction for the mean row, whose error is known."""
    classical, starts = result.classical, range(0, len(block), len(few))
    if classical is None or result.method.errors != "classical":
        return np.full(len(starts), np.nan)
    from scipy.special import stdtrit

    parts = (block.take(slice(start, start + len(few))) for start in starts)
    means = np.array([mean_row(few.blueprint.layout, part, few.shares) for part in parts])
    errors = classical.residual_sd * np.linalg.norm(means @ classical.whitener.weights, axis=1)
    return np.asarray(stdtrit(classical.df, 0.975) * errors)


def _panel(sample: Sample, found: Effect, domain: marks.Domain, alone: bool) -> Chart:
    variable, classes = found.variable, sample.target.levels
    title = chance_of(sample) if classes else f"predicted {sample.target.name}"
    colour = marks.hue(
        [classes[code] for code in charted_classes(sample)] if classes else [""],
        columns=3,
        letters=10,
    )
    labels = {"format": "~%"} if classes else {}
    if variable.levels:
        x, y = (
            marks.number("x", title, domain, log=False, **labels),
            data.level_axis(variable, found.settings),
        )
        y["axis"]["grid"], places = True, np.arange(len(found.settings))
        dots = marks.dots(1) | {"size": 55, "opacity": 1}
        layers = [marks.whiskers("band", x, y), layer("means", dots, x=x, y=y, color=colour)]
        along, across = "y", "x"
    else:
        x = marks.number("x", variable.name, marks.extent(found.settings, margin=0.02))
        y, places = marks.number("y", title, domain, log=False, **labels), found.settings
        line = layer("means", marks.stroke(), x=x, y=y, color=colour)
        layers = [marks.band("band", x, y, LIGHT.accent), line]
        along, across = "x", "y"
    datasets = {
        "band": rows(**{along: places}, low=found.low, high=found.high),
        "means": [
            row
            for series, means in enumerate(found.means)
            for row in rows(**{along: places, across: means}, series=series)
        ],
    }
    return data.panel(variable, layers, datasets, alone)
