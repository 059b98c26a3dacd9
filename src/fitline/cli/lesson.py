"""`fitline lesson`."""

from fitline.cli.outputs import check_outputs, check_report
from fitline.errors import FitlineError, listed
from fitline.files import replacing


def lesson(name: str | None, source: bool, plot: str | None, report: str | None) -> None:
    """Run one of four short lessons in gradient descent.

    Examples:
      fitline lesson
      fitline lesson first-line --plot first-line.png
      fitline lesson from-scratch --source
    """
    from fitline import lessons

    options = {"--source": source or None, "--plot": plot, "--report": report}
    given = [flag for flag, value in options.items() if value is not None]
    if name is None and given:
        raise FitlineError(
            f"{given[0]} needs a lesson's name. Choose from {listed(lessons.LESSONS)}."
        )
    if source and given[1:]:
        raise FitlineError(f"--source runs nothing, so {given[1]} cannot apply. Leave one out.")
    if name is None:
        width = max(map(len, lessons.LESSONS))
        for each in lessons.LESSONS.values():
            print(f"  {each.name:<{width}}  {each.title}")
        print("\nRun one with: fitline lesson NAME")
    elif source:
        print(lessons.find(name).source, end="")
    else:
        _run(name, plot, report)


def _run(name: str, plot: str | None, report: str | None) -> None:
    from fitline.charts.export import check_picture
    from fitline.cli.summary import Screen
    from fitline.lessons import find, showing

    taught = find(name)
    if plot is not None:
        check_picture(plot)
    check_report(report)
    check_outputs({"--plot": plot, "--report": report}, [])
    outcome, screen = taught.run(), Screen()
    screen.say(f"{taught.name}: {taught.title}", "bold")
    screen.say(showing.setting(taught), "dim")
    for table in (showing.log_table(outcome), showing.results_table(outcome)):
        screen.say()
        screen.table(table)
    if plot is not None:
        showing.chart(outcome).save(plot)
    if report is not None:
        with replacing(report) as file:
            file.write(showing.page(outcome).encode())
