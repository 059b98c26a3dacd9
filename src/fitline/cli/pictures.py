"""`--report`, `--plot` and `--chart`, for each command that has a model in hand."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from fitline.cli.arguments import check_outputs, option
from fitline.errors import FitlineError

if TYPE_CHECKING:
    from fitline.api import Model

Report = Annotated[str | None, option("Output", "Write a report, as in report.html.", "FILE")]
Plot = Annotated[str | None, option("Output", "Draw a chart, as in fit.png or fit.svg.", "FILE")]
ChartName = Annotated[
    str | None, option("Output", "What --plot draws, as in residuals or effect:area.", "NAME")
]


@dataclass(frozen=True)
class Pictures:
    report: str | None
    plot: str | None
    chart: str | None

    def check(self, other_files: list[str | None]) -> None:
        """Refuse what can be refused before the work."""
        check_outputs({"--report": self.report, "--plot": self.plot}, other_files)
        if self.chart is not None and self.plot is None:
            raise FitlineError("--chart chooses what --plot draws. Add --plot, or leave it out.")
        if self.plot is not None:
            from fitline.charts.export import check_picture
            from fitline.charts.names import check_name

            check_picture(self.plot)
            check_name(*self._choice)

    def draw(self, model: "Model", **rows: Any) -> None:
        """`rows` are `data` and its reading options, for a model that was loaded."""
        if self.report is not None:
            model.report(self.report, **rows)
        if self.plot is not None:
            model.chart(*self._choice, **rows).save(self.plot)

    @property
    def _choice(self) -> tuple[str, str | None]:
        name, _, column = (self.chart or "overview").partition(":")
        return name, column or None
