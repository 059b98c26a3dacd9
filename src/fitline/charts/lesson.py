"""A lesson's run in one picture."""

from collections.abc import Sequence
from dataclasses import replace

from numpy.typing import ArrayLike

from fitline.charts.chart import Chart
from fitline.charts.learning import Run, loss_chart, loss_rows
from fitline.charts.stage import Stage


def lesson_chart(
    title: str,
    X: ArrayLike,
    y: ArrayLike,
    features: Sequence[str],
    target: str,
    path: Sequence[tuple[ArrayLike, float]],
    losses: Sequence[float],
    loss_name: str = "MSE",
) -> Chart:
    """The line over the points, the loss, and the path. `path` holds (w, b) from the start on."""
    stage = Stage.of_arrays(X, y, features, target)
    lines = [stage.line(w, b) for w, b in path]
    loss = loss_chart(loss=loss_name).showing(loss_rows([Run("training", losses)]))
    parts = [
        stage.fit_chart().showing(stage.fit_rows(lines[-1])),
        replace(loss, caption="The loss that the lesson logs."),
    ]
    if surface := stage.surface:
        steps = [surface.position(line) for line in lines]
        parts.append(surface.chart().showing(surface.rows({"training": steps})))
    return Chart.of_panels("lesson", title, "", parts)
