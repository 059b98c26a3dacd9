"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

from fitline.errors import FitlineError
from fitline.files import check_writable


def option(panel: str, text: str, metavar: str | None = None, name: str | None = None) -> Any:
    names = [name] if name else []
    return typer.Option(
        *names, help=text, metavar=metavar, rich_help_panel=panel, show_default=False
    )


DATA_HELP = "CSV, TSV, Excel or Parquet; a folder or glob of them; or - for standard input."
Data = Annotated[str, typer.Argument(metavar="DATA", help=DATA_HELP, show_default=False)]
ModelFile = Annotated[
    str, typer.Argument(metavar="MODEL", help="A file from fit --out.", show_default=False)
]
Json = Annotated[bool, option("Output", "Print one JSON object instead.", name="--json")]
Sheet = Annotated[str | None, option("Reading", "The workbook's sheet.", "NAME")]
Encoding = Annotated[
    str | None, option("Reading", "As in gbk or cp1252, if guessed wrong.", "NAME")
]
Delimiter = Annotated[str | None, option("Reading", "What separates the cells.", "CHAR")]
Decimal = Annotated[str | None, option("Reading", "The decimal mark: . or ,", "CHAR")]
DateFormat = Annotated[str | None, option("Reading", "As in %d/%m/%Y.", "FORMAT")]
Scheduler = Annotated[
    str | None, option("Scale", "Run on a Dask cluster; local starts one here.", "ADDRESS")
]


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


def _same_file(a: Path, b: Path) -> bool:
    if a.exists() and b.exists():
        return a.is_file() and a.samefile(b)
    return a.resolve() == b.resolve() or (a.exists() and a.resolve().match(str(b.absolute())))
