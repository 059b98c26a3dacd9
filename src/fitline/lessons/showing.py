"""A lesson's outcome as tables, a picture and a page."""

from typing import TYPE_CHECKING

from fitline.lessons import Lesson, Outcome
from fitline.results.wording import TextTable

if TYPE_CHECKING:
    from fitline.charts.chart import Chart


def setting(lesson: Lesson) -> str:
    return f"{len(lesson.rows[1]):,} rows; {lesson.training}; {lesson.epochs:,} epochs"


def log_table(outcome: Outcome) -> TextTable:
    count = len(outcome.lesson.features)
    slopes = ["w"] if count == 1 else [f"w{number + 1}" for number in range(count)]
    rows = [
        [str(point.epoch), f"{point.loss:.7g}", *(f"{value:.6f}" for value in (*point.w, point.b))]
        for point in outcome.log
    ]
    return TextTable(["Epoch", outcome.lesson.loss_name, *slopes, "b"], rows)


def results_table(outcome: Outcome) -> TextTable:
    rows = [
        [each.label, f"{each.value:.7g}", f"{each.expected:.7g}", "yes" if each.agrees else "NO"]
        for each in outcome.findings
    ]
    return TextTable(["Result", "Found", "Expected", "Agrees"], rows)


def chart(outcome: Outcome) -> "Chart":
    from fitline.charts.lesson import lesson_chart

    lesson, path = outcome.lesson, [(point.w, point.b) for point in outcome.path]
    names = lesson.features, lesson.target
    return lesson_chart(lesson.title, *lesson.rows, *names, path, outcome.losses, lesson.loss_name)


def page(outcome: Outcome) -> str:
    """One HTML file with the result, the charts, the log and the script."""
    from fitline.charts import markup, report

    lesson = outcome.lesson
    sections = {
        "Result": markup.card("Found and expected", markup.table(results_table(outcome))),
        "Charts": markup.figures([chart(outcome)]),
        "Log": markup.card("Loss and line by epoch", markup.table(log_table(outcome))),
        "Script": markup.card("The whole lesson", markup.tag("pre", lesson.source)),
    }
    return report.page(f"Lesson: {lesson.name}", f"{lesson.title} {setting(lesson)}.", sections)
