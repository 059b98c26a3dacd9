"""Where a model is right and wrong: its fit, residuals, influence and confusion."""

from dataclasses import replace
from functools import partial

import numpy as np

from fitline.block import Floats
from fitline.charts import marks
from fitline.charts.chart import Chart, InapplicableError
from fitline.charts.fit import Curve, outputs_of, picture_of
from fitline.charts.marks import layer, rows
from fitline.charts.subject import Subject
from fitline.exact.moments import DENSE_LEVELS
from fitline.results.diagnostics import cooks_distances
from fitline.results.prediction import choose_interval, margins
from fitline.results.scores import tally
from fitline.results.wording import figure

_NAMED_ROWS = 3
_QQ_POINTS = 400
_TREND_ROWS = 60  # in each step of the residuals' trend
_MOST_CLASSES = 12


def fit(subject: Subject) -> Chart:
    result, picture = subject.result, picture_of(subject.sample)
    predictor, remark = result.predictor, ""
    picture.take_in(predictor)
    if isinstance(picture, Curve) and not result.blueprint.target.classes:
        interval = choose_interval(result, None, None)
        band = picture.band(predictor, partial(margins, result, interval))
        chart = picture.chart(band=band)
        remark = f" The band should hold 95% of new rows ({interval.kind})." * bool(band)
    else:
        chart = picture.chart()
    chart = chart.showing(picture.rows(predictor))
    return replace(chart, caption=f"{chart.caption}{remark} {subject.sample.extent}")


def _errors(subject: Subject) -> tuple[Floats, Floats]:
    """Predictions and residuals, on the scale that was fitted."""
    if subject.result.blueprint.target.classes:
        raise InapplicableError("it predicts classes, which have no residuals")
    block = subject.sample.block
    fitted = outputs_of(subject.result.predictor, block)[:, 0]
    return fitted, block.target - fitted


def _weighted(subject: Subject, errors: Floats) -> tuple[Floats, str]:
    """Residuals that should be alike in size, and what to call them."""
    if subject.sample.block.weights is None:
        return errors, "residual"
    return errors * np.sqrt(subject.sample.shares * len(errors)), "weighted residual"


def residuals(subject: Subject) -> Chart:
    (fitted, errors), sample = _errors(subject), subject.sample
    errors, noun = _weighted(subject, errors)
    x = marks.number("x", f"predicted {sample.blueprint.target.name}", marks.extent(fitted))
    y = marks.number("y", f"{noun} (actual − predicted)", marks.extent(errors, 0, margin=0.07))
    tooltip = marks.tips(row="row", x="predicted", y="residual")
    layers = [
        layer("points", marks.dots(len(sample)), x=x, y=y, tooltip=tooltip),
        layer("zero", marks.guide("rule"), y=y),
        layer("trend", marks.stroke(interpolate="monotone"), x=x, y=y),
        *marks.callouts(x, y),
    ]
    numbers = sample.block.rows + 1
    datasets = {
        "points": rows(x=fitted, y=errors, row=numbers),
        "zero": rows(y=0),
        "trend": _trend(fitted, errors),
        **marks.callout_rows(fitted, errors, numbers, np.abs(errors), _NAMED_ROWS),
    }
    caption = (
        "A good fit leaves an even band around zero: a bend is a missed curve, and a funnel is "
        f"uneven error.{' The line is the local mean.' * bool(datasets['trend'])} {sample.extent}"
    )
    return Chart("residuals", "Residuals", caption, layers, datasets)


def _trend(xs: Floats, ys: Floats) -> marks.Rows:
    steps = min(10, len(xs) // _TREND_ROWS)
    if steps < 3:
        return []
    # Cut by value, since rows with one prediction belong together.
    cuts = np.unique(np.quantile(xs, np.arange(1, steps) / steps))
    groups = np.unique(np.searchsorted(cuts, xs), return_inverse=True)[1]
    counts = np.bincount(groups)
    return rows(x=np.bincount(groups, xs) / counts, y=np.bincount(groups, ys) / counts)


def qq(subject: Subject) -> Chart:
    from scipy.special import ndtri

    (errors, noun), sample = _weighted(subject, _errors(subject)[1]), subject.sample
    _refuse_perfect(subject, errors)
    count = len(errors)
    expected, found = ndtri((np.arange(count) + 0.5) / count), np.sort(errors) / errors.std(ddof=1)
    # The middle is a solid line long before the tails are, so it is thinned.
    cells = np.floor(expected * _QQ_POINTS / 8)
    shown = np.flatnonzero(np.diff(cells, prepend=-np.inf))
    quartiles, ends = np.quantile(found, [0.25, 0.75]), np.array(marks.extent(expected))
    line = quartiles.mean() + np.ptp(quartiles) / (2 * ndtri(0.75)) * ends
    x = marks.number("x", "expected of a normal distribution", marks.extent(expected))
    y = marks.number("y", f"{noun}, in standard deviations", marks.extent(found, line))
    layers = [
        layer("normal", marks.guide(), x=x, y=y),
        layer(
            "points", marks.dots(len(shown)), x=x, y=y, tooltip=marks.tips(x="expected", y="found")
        ),
    ]
    datasets = {"normal": rows(x=ends, y=line), "points": rows(x=expected[shown], y=found[shown])}
    caption = (
        "Normal errors follow the dashed line. Ends that bend away from it mean more large errors "
        f"than classical intervals allow for, or fewer. {sample.extent}"
    )
    return Chart("qq", "Q-Q plot of the residuals", caption, layers, datasets)


def _refuse_perfect(subject: Subject, errors: Floats) -> None:
    target = subject.sample.block.target
    if len(errors) < 3:
        raise InapplicableError("there are fewer than three rows")
    if errors.std() <= max(1e-10 * target.std(), 1e-15 * np.abs(target).max()):
        raise InapplicableError("it fits every row exactly")


def influence(subject: Subject) -> Chart:
    classical = subject.result.classical
    if classical is None:
        raise InapplicableError(
            "leverage needs an exact least-squares fit with no penalty, rows to spare, and no "
            f"category of over {DENSE_LEVELS} levels"
        )
    errors, sample = _errors(subject)[1], subject.sample
    _refuse_perfect(subject, errors)
    rank = classical.whitener.weights.shape[1]
    leverage, distances = cooks_distances(classical, sample.block, errors, rank)
    with np.errstate(all="ignore"):
        standard = np.sign(errors) * np.sqrt(distances * rank * (1 - leverage) / leverage)
    x = marks.number("x", "leverage", marks.extent(leverage[np.isfinite(standard)], 0))
    y = marks.number("y", "standardized residual", marks.extent(standard, 0, margin=0.07))
    tooltip = marks.tips(row="row", x="leverage", y="residual", cook="Cook's distance")
    layers = [
        layer("points", marks.dots(len(sample)), x=x, y=y, tooltip=tooltip),
        layer("zero", marks.guide("rule"), y=y),
        *marks.callouts(x, y),
    ]
    numbers = sample.block.rows + 1
    datasets = {
        "points": rows(x=leverage, y=standard, row=numbers, cook=distances),
        "zero": rows(y=0),
        **marks.callout_rows(leverage, standard, numbers, distances, _NAMED_ROWS),
    }
    undrawn, largest = int(np.isnan(distances).sum()), figure(np.nan_to_num(distances).max(), 2)
    caption = (
        "A row sways the fit if it is both unusual (right) and badly predicted (top or bottom). "
        f"Those marked have the largest Cook's distance, up to {largest}. "
        + f"Not drawn: {undrawn:,} with a leverage of 1 or more. " * bool(undrawn)
        + sample.extent
    )
    return Chart("influence", "Influential rows", caption, layers, datasets)


def confusion(subject: Subject) -> Chart:
    classes = subject.result.blueprint.target.classes
    if not classes:
        raise InapplicableError("it predicts a number, not a class")
    counts, basis = _confusion_counts(subject)
    totals = counts.sum(axis=1)
    shown = np.sort(np.argsort(-totals, kind="stable")[:_MOST_CLASSES])
    counts, names = counts[np.ix_(shown, shown)], [classes[code] for code in shown]
    down, across = np.indices(counts.shape).reshape(2, -1)
    shares = (counts / np.where(totals > 0, totals, 1)[shown, None]).ravel()
    texts = [figure(int(n) if n % 1 == 0 else n, 3) for n in counts.ravel().tolist()]
    cells = marks.cell_rows(across, down, np.where(down == across, shares, -shares), texts)
    x = marks.headings(names, "predicted")
    layers = marks.cells(
        x, marks.named("y", names, "actual", letters=17), 15 if len(names) < 5 else 11
    )
    left_out = f"The {len(shown)} commonest of {len(classes)} classes. " * (
        len(shown) < len(classes)
    )
    caption = f"Blue cells are right, and shade is the share of the actual class. {left_out}{basis}"
    height = max(340, 110 + 28 * len(shown))
    return Chart("confusion", "Confusion matrix", caption, layers, {"cells": cells}, height)


def _confusion_counts(subject: Subject) -> tuple[Floats, str]:
    result = subject.result
    if subject.source is not None:
        block = subject.sample.block
        outputs = outputs_of(result.predictor, block)
        scores = tally(result.blueprint.target, outputs, block.target, block.weights).scores()
        return np.array(scores["confusion"]), subject.sample.extent
    held = result.scores["held_out"]
    basis = f"Held-out rows ({result.method.validation})" if held else "Training rows"
    return np.array(result.leading_scores["confusion"]), f"{basis}."
