"""A result on the screen."""

import re
import shlex
from collections.abc import Iterable

from rich.cells import cell_len
from rich.text import Text

from fitline.cli.terminal import console, plain
from fitline.errors import capitalized, counted
from fitline.results import wording
from fitline.results.result import Result, Scores
from fitline.results.wording import TextTable, figure

_CONFUSION_CLASSES = 6
_SHORTEST_NAMES = 16
_AFTER_COMMA, _BEFORE_SIGN = r"(?<=,) ", r" (?=[+-] )"


class Screen:
    def __init__(self) -> None:
        self.console = console()

    def say(self, text: str = "", style: str = "", bullet: str = "") -> None:
        lines = Text(plain(text), style).wrap(
            self.console, max(20, self.console.width - len(bullet))
        )
        for index, line in enumerate(lines):
            line.rstrip()
            self.console.print(Text(" " * len(bullet) if index else bullet) + line, soft_wrap=True)

    def phrases(self, text: str, between: str, style: str = "", indent: str = "") -> None:
        """Break lines only at the spaces that the pattern `between` matches."""
        lines: list[str] = []
        for phrase in re.split(between, plain(text)):
            if lines and cell_len(f"{indent}{lines[-1]} {phrase}") <= self.console.width:
                lines[-1] += f" {phrase}"
            else:
                lines.append(phrase)
        for line in lines:
            self.say(line, style, bullet=indent)

    def heading(self, text: str) -> None:
        self.say()
        self.say(text, "bold")

    def table(self, table: TextTable) -> None:
        """Laid out here, since Rich takes a millisecond a row and cuts figures short to fit."""
        rows = [[plain(cell) for cell in row] for row in (table.headings, *table.rows)]
        widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
        room = self.console.width - sum(widths[1:]) - 2 * len(widths)
        widths[0] = min(widths[0], max(room, _SHORTEST_NAMES))

        def line(name: str, *figures: str) -> str:
            # A name that is too long gets a line of its own, and so is never cut.
            gap = widths[0] - cell_len(name)
            start = name + " " * gap if gap >= 0 else f"{name}\n  {' ' * widths[0]}"
            cells = (" " * (w - cell_len(c)) + c for c, w in zip(figures, widths[1:], strict=True))
            return "  ".join(["", start, *cells]).rstrip()

        self.console.print(Text(line(*rows[0]), "dim"), soft_wrap=True)
        self.console.file.write("".join(f"{line(*row)}\n" for row in rows[1:]))

    def notes(self, messages: Iterable[str]) -> None:
        for index, message in enumerate(messages):
            if not index:
                self.heading("Notes")
            self.say(message, bullet="  • ")


def print_summary(result: Result, saved_as: str | None) -> None:
    """One screen, however wide the model is."""
    screen, terms = Screen(), len(result.terms.names)
    _opening(screen, result, _CONFUSION_CLASSES, wording.EQUATION_TERMS)
    if 0 < terms <= wording.TABLE_TERMS:
        screen.say()
        screen.table(wording.term_table(result))
        if len(leading := list(result.diagnostics.importance.items())[:3]) > 1:
            effects = ", ".join(f"{name} (± {figure(size)})" for name, size in leading)
            screen.say()
            screen.say(f"Largest typical effects: {effects}")
    else:
        screen.heading("The columns that matter most")
        screen.table(wording.importance_table(result, wording.LEADING_COLUMNS))
    if line := wording.statistics_line(result):
        screen.phrases(capitalized(line), _AFTER_COMMA, "dim")
    screen.notes(wording.grouped_notes(result.notes))
    screen.say()
    if saved_as:
        screen.say(
            f"Saved. To see every term and note: fitline show {shlex.quote(saved_as)}", "dim"
        )
    else:
        screen.say("To see more, add --out model.json, then run: fitline show model.json", "dim")


def print_everything(result: Result) -> None:
    screen, found = Screen(), result.diagnostics
    _opening(screen, result, len(result.blueprint.target.classes), 4 * wording.EQUATION_TERMS)
    if result.terms.names:
        screen.heading("Terms")
        screen.table(wording.term_table(result))
    if line := wording.statistics_line(result):
        screen.heading("Statistics")
        screen.phrases(line, _AFTER_COMMA, indent="  ")
    if found.importance:
        screen.heading("Columns, by how much they move the prediction")
        screen.table(wording.importance_table(result))
    if len(found.variance_inflation) > 1:
        screen.heading("Variance inflation (over 10, other terms nearly determine this one)")
        screen.table(wording.inflation_table(result))
    if found.influential_rows:
        screen.heading(wording.influence_heading(result))
        screen.table(wording.influence_table(result))
    screen.notes(note.message for note in result.notes)


def print_evaluation(result: Result, scores: Scores) -> None:
    screen, (read, used) = Screen(), scores["rows"].values()
    screen.say(wording.title(result), "bold")
    sets = {f"On {counted(used, 'row')} of this table": scores}
    if held_out := result.scores["held_out"]:
        sets["Held out when it was fitted"] = held_out
    screen.say()
    screen.table(wording.scores_as_table(sets))
    if "confusion" in scores:
        screen.say()
        screen.table(wording.confusion_table(result.blueprint.target.classes, scores))
    messages = [note["message"] for note in scores["notes"]]
    if read > used:
        messages.append(f"Left out {counted(read - used, 'row')} with no target or no prediction.")
    screen.notes(messages)


def _opening(screen: Screen, result: Result, most_classes: int, most_terms: int) -> None:
    classes = result.blueprint.target.classes
    screen.say(wording.title(result), "bold")
    screen.say(wording.extent(result), "dim")
    screen.say()
    screen.table(wording.score_table(result))
    scores = result.leading_scores
    if "confusion" in scores and len(classes) <= most_classes:
        screen.say()
        screen.table(wording.confusion_table(classes, scores))
    if text := wording.short_equation(result, most_terms):
        screen.say()
        screen.phrases(text, _BEFORE_SIGN, "cyan", indent="  ")
