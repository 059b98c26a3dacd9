"""The charts that hold still: those of a table before any fit, and those of a finished model."""

from dataclasses import replace
from functools import lru_cache

from fitline.charts import catalogue, names
from fitline.charts.chart import Chart
from fitline.charts.stage import Stage
from fitline.charts.subject import Subject
from fitline.fitting.assembly import Fitted
from fitline.fitting.pipeline import studying
from fitline.fitting.study import Study, Watcher
from fitline.results.diagnostics import importance
from fitline.studio.settings import Form, from_form
from fitline.studio.sources import Source

# The Data view has these.
_OF_THE_TABLE = ("overview", "scatter", "histogram", "correlations")


@lru_cache(maxsize=1)  # a reload or a change of theme reads no rows
def table_charts(source: Source, target: str) -> list[Chart]:
    """Every usable column against the target."""
    form = Form(target, source.profile.usable, {"cv": "0"})
    options = from_form(form, source.profile, source.reading).options
    with (
        source.file.open(source.reading) as table,
        studying(table, target, options, Watcher()) as study,
    ):
        return stage_of(study).data_charts()


def stage_of(study: Study) -> Stage:
    """With the columns in the order that least squares leans on them."""
    stage = Stage.of_study(study)
    if stage.exact is None:
        return stage
    ranked = importance(study.blueprint, stage.exact, study.train, stage.sample.block)
    return replace(stage, sample=replace(stage.sample, leading=tuple(ranked)))


def model_charts(fitted: Fitted) -> list[Chart]:
    wanted = [name for name in names.NAMES if name not in _OF_THE_TABLE]
    return list(catalogue.applicable(Subject.of_fit(fitted), wanted))
