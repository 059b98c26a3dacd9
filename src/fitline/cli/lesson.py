"""`fitline lesson`."""

from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from fitline.lessons import Outcome


def lesson(
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="Leave it out to list the lessons.")
    ] = None,
    source: Annotated[
        bool, typer.Option("--source", help="Print the lesson's script instead of running it.")
    ] = False,
) -> None:
    """Run one of four short lessons in gradient descent.

    \b
    Examples:
      fitline lesson
      fitline lesson first-line
      fitline lesson from-scratch --source
    """
    from fitline import lessons
    from fitline.errors import FitlineError, listed

    if name is None and source:
        raise FitlineError(
            f"--source needs a lesson's name. Choose from {listed(lessons.LESSONS)}."
        )
    if name is None:
        width = max(map(len, lessons.LESSONS))
        for each in lessons.LESSONS.values():
            print(f"  {each.name:<{width}}  {each.title}")
        print("\nRun one with: fitline lesson NAME")
    elif source:
        print(lessons.find(name).source, end="")
    else:
        print_outcome(lessons.find(name).run())


def print_outcome(outcome: "Outcome") -> None:
    from fitline.cli.summary import Screen
    from fitline.results.wording import TextTable

    screen, taught = Screen(), outcome.lesson
    screen.say(f"{taught.name}: {taught.title}", "bold")
    screen.say(f"{len(taught.rows[1]):,} rows; {taught.training}; {taught.epochs:,} epochs", "dim")
    screen.say()
    slopes = (
        ["w"] if len(taught.features) == 1 else [f"w{i + 1}" for i in range(len(taught.features))]
    )
    log = [
        [str(point.epoch), f"{point.loss:.7g}", *(f"{value:.6f}" for value in (*point.w, point.b))]
        for point in outcome.log
    ]
    screen.table(TextTable(["Epoch", taught.loss_name, *slopes, "b"], log))
    screen.say()
    results = [
        [
            found.label,
            f"{found.value:.7g}",
            f"{found.expected:.7g}",
            "yes" if found.agrees else "NO",
        ]
        for found in outcome.findings
    ]
    screen.table(TextTable(["Result", "Found", "Expected", "Agrees"], results))
