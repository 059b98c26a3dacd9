"""A finished run in words: its results, and the prediction for a row that was typed in."""

from collections.abc import Iterator, Mapping
from typing import Any

from fitline.api import Model
from fitline.design.terms import BLANK_LEVEL
from fitline.errors import FitlineError, capitalized
from fitline.lessons.showing import results_table
from fitline.results import wording
from fitline.results.prediction import choose_interval
from fitline.results.result import Result
from fitline.results.wording import TextTable, figure
from fitline.studio.runs import LessonRun, Run
from fitline.studio.sources import File
from fitline.tables import typed_in

View = dict[str, Any]

_MOST_TERMS = 500
_MOST_CHOICES = 500
_CONFUSION_CLASSES = 12
_CHANCES = 8
_MOST_NOTES = 5


def results_view(run: Run) -> View:
    model = Model(run.finished())
    result, file = model.result, run.source.file
    is_lesson = isinstance(run, LessonRun)
    hints = [
        f"Run it in the folder that holds {file.name}." if file.folder and not is_lesson else "",
        "It trains to the end, and this run was stopped early." if run.pace.stopping else "",
    ]
    return {
        "title": wording.title(result),
        "extent": f"{run.name} · {wording.extent(result)}",
        "target": result.blueprint.target.column,
        "tiles": list(_tiles(result)),
        "equation": wording.short_equation(result),
        "tables": [*_findings(run), *_tables(result)],
        "notes": wording.grouped_notes(result.notes),
        "command": run.command,
        "command_hint": " ".join(hints).strip(),
        "script": run.lesson.source if isinstance(run, LessonRun) else None,
        "inputs": [_input(run, result, name) for name in result.blueprint.features],
        "has_interval": not result.blueprint.target.classes,
    }


def _tiles(result: Result) -> Iterator[View]:
    """The first line of the table of scores, with the baseline's beneath it."""
    table = wording.score_table(result)
    is_held_out = bool(result.scores["held_out"])
    first = table.rows[0 if is_held_out else -1]
    for place, heading in enumerate(table.headings[1:], start=1):
        detail = ""
        if is_held_out and result.scores["baseline"] and table.rows[1][place] != wording.BLANK:
            detail = f"{table.rows[1][place]} with no features"
        where = "held out" if is_held_out else "on the training rows"
        yield {"label": f"{heading}, {where}", "value": first[place], "detail": detail}


def _titled(title: str, table: TextTable, footnote: str = "") -> View:
    return {"title": title, "headings": table.headings, "rows": table.rows, "footnote": footnote}


def _findings(run: Run) -> Iterator[View]:
    if isinstance(run, LessonRun) and run.outcome:
        yield _titled("The lesson's result", results_table(run.outcome))


def _tables(result: Result) -> Iterator[View]:
    line, classes = wording.statistics_line(result), result.blueprint.target.classes
    if result.terms.names:
        terms = wording.term_table(result)
        cut = f"The first {_MOST_TERMS} terms. " * (len(terms.rows) > _MOST_TERMS)
        shown = TextTable(terms.headings, terms.rows[:_MOST_TERMS])
        yield _titled("Terms", shown, cut + capitalized(line))
    if not 0 < len(result.terms.names) <= wording.EQUATION_TERMS:
        leading = wording.importance_table(result, wording.LEADING_COLUMNS)
        yield _titled("The columns that matter most", leading)
    if result.scores["held_out"]:
        yield _titled("Scores", wording.score_table(result))
    scores = result.leading_scores
    if "confusion" in scores and len(classes) <= _CONFUSION_CLASSES:
        yield _titled("Confusion matrix", wording.confusion_table(classes, scores))


def _input(run: Run, result: Result, name: str) -> View:
    """A field for one feature, which starts at a typical value."""
    blueprint = result.blueprint
    column = next(column for column in run.source.profile.columns if column.name == name)
    if blueprint.readings[name].kind != "category":
        return {"name": name, "value": column.typical, "hint": column.summary}
    term = blueprint.coded[name]
    levels = ["" if level == BLANK_LEVEL else level for level in term.levels]
    commonest = levels[term.counts.index(max(term.counts))]
    choices = levels if len(levels) <= _MOST_CHOICES else None
    return {"name": name, "value": commonest, "hint": "", "levels": choices}


def prediction_view(run: Run, values: Mapping[str, str], level: float) -> View:
    model = Model(run.finished())
    target = model.result.blueprint.target
    wanted = None if target.classes else level
    row = model.predict_table(typed_in(values or {"": ""}), wanted).row(0, named=True)
    view: View = {"note": row["note"], "chances": [], "interval": None}
    if target.classes:
        shares = {name: row[f"probability_{name}"] or 0.0 for name in target.classes}
        likeliest = sorted(shares, key=lambda name: -shares[name])[:_CHANCES]
        chances = [{"name": n, "share": shares[n], "text": f"{shares[n]:.1%}"} for n in likeliest]
        return view | {"value": row["prediction"] or wording.BLANK, "chances": chances}
    if row["low"] is not None and row["high"] is not None:
        kind = choose_interval(model.result, None, level).kind
        view["interval"] = {
            "range": f"{figure(row['low'], 5)} to {figure(row['high'], 5)}",
            "meaning": f"{level:.0%} of such rows should fall in this range (a {kind} interval).",
        }
    return view | {"value": figure(row["prediction"], 5)}


def write_predictions(run: Run, given: File, out: File, level: str) -> tuple[int, list[str]]:
    """Returns the number of rows, and the first notes on how the file was read."""
    model = Model(run.finished())
    try:
        wanted = None if model.result.blueprint.target.classes else float(level)
    except ValueError:
        raise FitlineError("The interval's level must be a number, as in 0.95.") from None
    with given.open({}) as table:
        rows = model.write_predictions(table, out.path, wanted)
        return rows, wording.grouped_notes(table.notes)[:_MOST_NOTES]
