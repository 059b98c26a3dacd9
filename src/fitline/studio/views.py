"""The workspace as the page shows it: plain data, with every figure already in words."""

from contextlib import suppress
from typing import Any

from fitline.charts.chart import Chart
from fitline.charts.theme import PALETTES
from fitline.errors import FitlineError, counted
from fitline.lessons import LESSONS
from fitline.results import wording
from fitline.results.scores import training_loss
from fitline.studio import limits
from fitline.studio.form import FIELDS
from fitline.studio.pace import SPEEDS
from fitline.studio.runs import Run
from fitline.studio.scene import Scene, compared, scene_key
from fitline.studio.settings import Form
from fitline.studio.sources import Source
from fitline.studio.uploads import TOO_LARGE
from fitline.studio.workspace import Workspace

View = dict[str, Any]


def setup_view() -> View:
    return {
        "fields": FIELDS,
        "speeds": [[key, name] for key, (name, _) in SPEEDS.items()],
        "lessons": [{"name": name, "title": lesson.title} for name, lesson in LESSONS.items()],
        "colours": {theme: palette.series for theme, palette in PALETTES.items()},
        "upload_bytes": limits.UPLOAD_BYTES,
        "too_large": TOO_LARGE,
    }


def state_stamp(workspace: Workspace) -> object:
    """Cheap to take, and different whenever `state_view` would be."""
    runs = [(run.id, run.status, run.pace.paused) for run in workspace.runs]
    return workspace.source, workspace.selected, workspace.speed, scene_key(workspace), runs


def state_view(workspace: Workspace) -> View:
    selected = workspace.selected
    return {
        "table": workspace.table.id,
        "runs": [_run_view(run) for run in workspace.runs],
        "selected": selected and selected.id,
        "compared": [run.id for run in compared(workspace, selected)] if selected else [],
        "speed": workspace.speed,
        "view": workspace.view,
        "scene": scene_key(workspace),
        "awaits_viewer": workspace.unseen is not None,
    }


def _run_view(run: Run) -> View:
    ended, form = run.ended.is_set(), None
    with suppress(FitlineError):  # a formula may be past reading, and the run then says why
        form = run.settings.form(run.source.profile)
    result = run.model.result if ended and run.model else None
    loss = training_loss(result) if result else None
    if result and loss is None and run.record.epochs.latest:
        loss = run.record.epochs.latest.loss
    held_out = result.scores["held_out"] if result else None
    scores = wording.scores_as_table({"": held_out}) if held_out else None
    return {
        "id": run.id,
        "name": run.name,
        "kind": run.kind,
        "label": run.label,
        "columns": _columns_of(form) if form else "",
        "form": form,
        "colour": run.colour,
        "status": run.status,
        "paused": run.pace.paused,
        "ended": ended,
        "has_model": result is not None,
        "problem": str(run.error) if ended and run.error else None,
        "epochs": wording.figure(len(result.history) if result and result.history else None),
        "loss": wording.figure(loss, 5),
        "score": f"{scores.headings[1]} {scores.rows[0][1]}" if scores else wording.BLANK,
    }


def _columns_of(form: Form) -> str:
    count = len(form.features)
    features = ", ".join(form.features) if 0 < count <= 3 else counted(count, "column")
    return f"{form.target} from {features}"


def table_view(source: Source) -> View:
    found, lesson = source.profile, source.lesson
    is_whole = len(found.preview) == found.rows
    return {
        "id": source.id,
        "name": source.file.name,
        "size": f"{counted(found.rows, 'row')}, {counted(len(found.columns), 'column')}",
        "shown": "" if is_whole else f"The first {len(found.preview):,} of {found.rows:,} rows",
        "columns": found.columns,
        "preview": found.preview,
        "notes": found.notes,
        "reading": source.reading,
        "form": Form(found.likely_target, found.usable),
        "lesson": lesson
        and {"name": lesson.name, "title": lesson.title, "training": lesson.training},
    }


def chart_view(chart: Chart, theme: str) -> View:
    panels = [
        {
            "title": panel.title,
            "caption": panel.caption,
            "height": panel.height,
            "spec": panel.spec(theme, "container", "container", titled=False),
        }
        for panel in chart.panels
    ]
    return {"name": chart.name, "title": chart.title, "caption": chart.caption, "panels": panels}


def scene_view(scene: Scene | None, theme: str) -> View:
    if scene is None:
        return {"scene": None, "charts": []}
    charts = [chart_view(c, theme) | {"overlay": _overlay(c, theme)} for c in scene.charts]
    return {"scene": scene.key, "charts": charts, "along": scene.along}


def _overlay(chart: Chart, theme: str) -> View | None:
    """An empty copy with unseen axes. A line moves on it without the points being drawn again."""
    if not chart.datasets.get("points"):
        return None
    spec = chart.spec(theme, "container", "container", titled=False, filled=False)
    spec["config"]["axis"] |= {"gridOpacity": 0, "labelOpacity": 0, "titleOpacity": 0}
    return spec
