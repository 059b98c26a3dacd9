"""Every chart of a finished model, by name."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from fitline.charts import checks, data, effects, terms, training
from fitline.charts.chart import Chart, InapplicableError
from fitline.charts.names import NAMES, check_name
from fitline.charts.subject import NeedsRowsError, Subject
from fitline.errors import FitlineError, quoted
from fitline.results import wording

_OVERVIEW = ("fit", "confusion", "loss", "residuals", "coefficients", "importance", "qq", "network")
_OVERVIEW_PANELS = 4


def _overview(subject: Subject) -> Chart:
    result = subject.result
    single = (chart for chart in applicable(subject, _OVERVIEW) if not chart.parts)
    parts = list(islice(single, _OVERVIEW_PANELS))
    if not parts:
        raise NeedsRowsError("a model's file holds no rows")
    height = max(part.height for part in parts)
    title = wording.title(result)
    if len(parts) == 1:
        return replace(parts[0], name="overview")
    parts = [replace(part, height=min(height, 400)) for part in parts]
    return Chart.of_panels("overview", title, wording.extent(result), parts)


_CHARTS: dict[str, Callable[..., Chart]] = {
    "overview": _overview,
    "fit": checks.fit,
    "confusion": checks.confusion,
    "residuals": checks.residuals,
    "qq": checks.qq,
    "influence": checks.influence,
    "importance": terms.importance,
    "coefficients": terms.coefficients,
    "effect": effects.effect,
    "penalty-path": terms.penalty_path,
    "loss": training.loss,
    "batch-loss": training.batch_loss,
    "surface": training.surface,
    "network": training.network,
    "scatter": lambda subject, **options: data.scatter(subject.sample, **options),
    "histogram": lambda subject, **options: data.histogram(subject.sample, **options),
    "correlations": lambda subject: data.correlations(subject.sample),
}


def draw(subject: Subject, name: str, column: str | None = None, log: bool | None = None) -> Chart:
    check_name(name, column, log)
    given = {key: value for key, value in (("column", column), ("log", log)) if value is not None}
    try:
        return _CHARTS[name](subject, **given)
    except NeedsRowsError as cause:
        raise FitlineError(
            f"The chart {quoted(name)} needs rows, and {cause}. Pass a table as data=, or run "
            "fitline evaluate MODEL DATA --plot FILE."
        ) from None
    except InapplicableError as cause:
        raise FitlineError(
            f"The chart {quoted(name)} does not apply to this model: {cause}. "
            f"Choose from {', '.join(available(subject)) or 'none'}."
        ) from None


def applicable(subject: Subject, names: Iterable[str] = NAMES[1:]) -> Iterator[Chart]:
    for name in names:
        with suppress(InapplicableError):
            yield _CHARTS[name](subject)


def available(subject: Subject) -> list[str]:
    """In the report's order. The overview, which only gathers some of them, is not listed."""
    return [chart.name for chart in applicable(subject)]
