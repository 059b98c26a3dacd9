"""How a finished model was trained: the live charts, filled in from its record."""

from dataclasses import replace

import numpy as np

from fitline.charts.chart import Chart, InapplicableError
from fitline.charts.learning import Run, is_averaged, loss_chart, loss_rows
from fitline.charts.network import network_chart, network_rows
from fitline.charts.stage import LIVE_POINTS
from fitline.charts.subject import Subject
from fitline.charts.surface import surface_of
from fitline.results.trace import Trace


def _refuse_exact(subject: Subject) -> None:
    if not subject.result.history:
        raise InapplicableError("it was fitted exactly, in no steps (--optimizer fits by descent)")


def _trace(subject: Subject) -> Trace:
    _refuse_exact(subject)
    if subject.trace is None:
        raise InapplicableError("a model's file keeps the loss of each epoch, but not each step")
    return subject.trace


def _losses(subject: Subject, by: str, runs: list[Run], log: bool, remark: str) -> Chart:
    result = subject.result
    rmse = result.statistics.get("exact_rmse")
    labels = [run.label for run in runs]
    log = log and bool(np.max(runs[0].losses, initial=0) > 0)
    chart = loss_chart(by, log, result.method.loss, labels)
    chart = chart.showing(loss_rows(runs, None if rmse is None else rmse**2, log))
    return replace(chart, caption=chart.caption + remark)


def loss(subject: Subject, log: bool = True) -> Chart:
    _refuse_exact(subject)
    history, best = subject.result.history, subject.result.statistics.get("best_epoch")
    runs = [
        Run(label, np.array([epoch[key] for epoch in history], dtype=float))
        for label, key in (("training", "loss"), ("validation", "validation_loss"))
        if key == "loss" or history[0][key] is not None
    ]
    remark = " Neighbouring epochs are averaged." * is_averaged(len(history))
    remark += f" The model keeps the weights of epoch {best:,}." if best else ""
    return _losses(subject, "epoch", runs, log, remark)


def batch_loss(subject: Subject, log: bool = True) -> Chart:
    trace = _trace(subject)
    count = len(trace.steps)
    is_smoothed = is_averaged(count) or (count > 0 and trace.steps[-1] > count)
    runs = [Run("training", trace.batch_losses, steps=trace.steps)]
    return _losses(
        subject, "batch", runs, log, " Neighbouring batches are averaged." * bool(is_smoothed)
    )


def surface(subject: Subject) -> Chart:
    result, lines = subject.result, _trace(subject).lines
    sample, threshold = (
        subject.sample.thinned(LIVE_POINTS),
        result.statistics.get("huber_threshold"),
    )
    found = surface_of(sample, result.predictor, result.method.loss, threshold) if lines else None
    if found is None:
        raise InapplicableError(
            "w and b need one line, of an intercept, a plain slope and at most 200 terms"
        )
    path = [found.position(line) for line in (*lines, result.predictor)]
    chart = found.chart().showing(found.rows({"training": path}))
    remark = " The rings leave out the penalty." * (result.method.penalty != "none")
    return replace(chart, caption=chart.caption + remark)


def network(subject: Subject) -> Chart:
    result = subject.result
    if not result.method.hidden:
        raise InapplicableError("it has no hidden layers")
    chart = network_chart().showing(network_rows(result.predictor, result.blueprint, True))
    return replace(
        chart,
        caption=f"{chart.caption} Of a wide layer, the strongest units are shown.",
        height=380,
    )
