"""The live view of the selected run: its charts once, then only the datasets that change."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from fitline import losses
from fitline.charts import learning
from fitline.charts.chart import Chart
from fitline.charts.marks import Datasets
from fitline.charts.network import network_chart, network_rows
from fitline.charts.stage import Stage
from fitline.errors import capitalized
from fitline.linear import Linear
from fitline.results.scores import training_loss
from fitline.results.wording import figure
from fitline.studio.record import Moment
from fitline.studio.runs import Run
from fitline.studio.workspace import Workspace


def scene_key(workspace: Workspace) -> str | None:
    """It changes whenever the charts themselves do, and so not on a reset."""
    run = workspace.selected
    if run is None or run.stage is None:
        return None
    has_reference = _needs_reference(run) and workspace.reference(run) is not None
    return f"{run.stage_id} {workspace.view} {has_reference}"


def _needs_reference(run: Run) -> bool:
    """A stage knows the answer of plain least squares by itself."""
    return bool(run.stage and run.stage.loss != "mse") or run.settings.options.model.is_penalized


def compared(workspace: Workspace, run: Run) -> list[Run]:
    """The runs that measure the same loss of the same target, with this one last."""

    def measure(each: Run) -> object:
        return each.stage and (each.stage.sample.blueprint.target, each.stage.loss)

    # A run that diverged would flatten every other curve.
    others = (other for other in workspace.runs if other is not run and not other.error)
    return [*(other for other in others if measure(other) == measure(run)), run]


class Scene:
    def __init__(self, workspace: Workspace, run: Run, key: str) -> None:
        self.key, self._workspace = key, workspace
        self.stage_id = run.stage_id
        self._by, self._log = workspace.view.by, workspace.view.log
        stage = _staged(run, workspace.reference(run))
        columns = stage.columns if len(stage.sample.variables) > 1 else []
        column = workspace.view.column
        if column not in ("", *columns):
            column = next(iter(columns), "")
        self.along = {"columns": columns, "column": column}
        self._stage = stage = stage.along(column) if column else stage
        descent = run.settings.options.descent
        self._is_network = bool(descent and descent.hidden)
        self._surface = None if self._is_network else stage.surface
        self._positions: dict[int, list[tuple[float, float]]] = {}
        loss = learning.loss_chart(self._by, self._log, "loss")  # named in full by the title
        name = learning.loss_name(stage.loss)
        dashes = "The dashed curve is the loss on validation rows." * self._is_network
        caption = "Later points average several batches." if self._by == "batch" else dashes
        self.charts: list[Chart] = [
            stage.fit_chart(),
            replace(loss, name="loss", title=capitalized(name), caption=caption),
            self._surface.chart() if self._surface else network_chart(),
        ]

    def painters(self, run: Run, moment: Moment) -> dict[str, Callable[[], Datasets]]:
        """For each chart, the function that gives its changing datasets."""
        fit, loss, third = (chart.name for chart in self.charts)
        blueprint = self._stage.sample.blueprint
        return {
            fit: lambda: self._stage.fit_rows(moment.predictor()),
            loss: lambda: self._loss_rows(run),
            third: lambda: (
                self._surface_rows(run)
                if self._surface
                else network_rows(moment.predictor(), blueprint)
            ),
        }

    def _loss_rows(self, run: Run) -> Datasets:
        curves = []
        for each in compared(self._workspace, run):
            points = (each.record.epochs if self._by == "epoch" else each.record.batches).points()
            unit = 1
            if each.error and not points:  # it diverged within the first epoch
                points, unit = each.record.batches.points(), each.steps_per_epoch
            checked = [point.validation for point in points if point.validation is not None]
            steps, values = [p.step / unit for p in points], [p.loss for p in points]
            curves.append(learning.Run(each.name, values, checked, steps, each.colour))
        return learning.loss_rows(curves, self._stage.exact_loss, self._log)

    def _surface_rows(self, run: Run) -> Datasets:
        assert self._surface is not None
        names = self._stage.sample.blueprint.names
        lines = [
            each
            for each in compared(self._workspace, run)
            if each.record.path and each.stage and each.stage.sample.blueprint.names == names
        ]
        paths = {each.name: self._path(each) for each in lines}
        return self._surface.rows(paths, colours=[each.colour or 0 for each in lines])

    def _path(self, run: Run) -> list[tuple[float, float]]:
        assert self._surface is not None and run.moment is not None
        path = run.record.path
        known = self._positions.setdefault(run.record.id, [])
        known += map(self._surface.position, path[len(known) :])
        return [*known, self._surface.position(run.moment.predictor())]


def _staged(run: Run, reference: Run | None) -> Stage:
    """The run's stage, with the exact answer to the run's own problem."""
    stage = run.stage
    assert stage is not None
    if not _needs_reference(run):
        return replace(stage)  # a copy, since a surface remembers its view
    sample, result = stage.sample, reference.model.result if reference and reference.model else None
    if result is None or result.blueprint.names != sample.blueprint.names:
        return replace(stage, exact_loss=None, shows_exact=False)
    assert isinstance(result.predictor, Linear)
    loss = training_loss(result)
    if threshold := result.statistics.get("huber_threshold"):
        residuals = result.predictor.outputs(sample.block)[:, 0] - sample.block.target
        loss = float(np.dot(sample.shares, losses.huber(residuals, threshold)))
    return replace(stage, exact=result.predictor, exact_loss=loss, shows_exact=True)


def readout(run: Run, moment: Moment) -> dict[str, Any]:
    """The figures beside the controls."""
    steps, most = moment.steps, run.most_epochs
    epoch = f"{moment.epoch if steps else 0:,}" + (f" / {most:,}" if most else "")
    figures = [
        ["Epoch", epoch],
        ["Batch", f"{steps:,}"],
        ["Loss", _compact(moment.loss)],
    ]
    descent, latest = run.settings.options.descent, run.record.epochs.latest
    if descent and descent.hidden:
        figures.append(["Validation", _compact(latest.validation if latest else None)])
    share = steps / (most * run.steps_per_epoch) if most else float(run.model is not None)
    return {"figures": figures, "share": share, "steps": steps}


def _compact(loss: float | None) -> str:
    """As the loss chart's axis writes it, and never wider than its place."""
    for letter, size in (("M", 1e6), ("B", 1e9)):
        if loss is not None and size <= loss < 999.9 * size:
            return figure(loss / size) + letter
    return figure(loss)
