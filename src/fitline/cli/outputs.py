"""The files that a command writes: checked before the work, and drawn after it."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fitline.errors import FitlineError
from fitline.files import check_writable

if TYPE_CHECKING:
    from fitline.api import Model


def check_outputs(outputs: dict[str, str | None], inputs: list[str | None]) -> None:
    """Refuse, before any work, an output that cannot be written or would destroy another file."""
    taken = [Path(path).expanduser() for path in inputs if path and path != "-"]
    for flag, name in outputs.items():
        if name is not None:
            check_writable(name)
            path = Path(name).expanduser()
            if any(_same_file(path, other) for other in taken):
                raise FitlineError(
                    f"{flag} {name} would overwrite a file that this command uses. "
                    "Choose another name."
                )
            taken.append(path)


def check_report(name: str | None) -> None:
    if name is not None and Path(name).suffix.lower() not in (".html", ".htm", ""):
        raise FitlineError(f"A report is HTML, so it cannot be {name}. End the name with .html.")


def _same_file(a: Path, b: Path) -> bool:
    if a.exists() and b.exists():
        return a.is_file() and a.samefile(b)
    return a.resolve() == b.resolve() or (a.exists() and a.resolve().match(str(b.absolute())))


@dataclass(frozen=True)
class Pictures:
    report: str | None
    plot: str | None
    chart: str | None

    def check(self, other_files: list[str | None]) -> None:
        """Refuse what can be refused before the work."""
        check_outputs({"--report": self.report, "--plot": self.plot}, other_files)
        check_report(self.report)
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
