"""The commands, by name."""

from typing import Annotated

import typer

from fitline.cli.fit import fit
from fitline.cli.lesson import lesson
from fitline.cli.studio import studio
from fitline.cli.use import evaluate, predict, show

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"fitline {version('fitline')}")
        raise typer.Exit


@app.callback()
def _fitline(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Turn a table into a regression model that you can watch, trust and use.

    \b
    Examples:
      fitline fit houses.csv --target price --out model.json
      fitline predict model.json new.csv
      fitline studio houses.csv
    """


app.command()(fit)
app.command()(predict)
app.command()(evaluate)
app.command()(show)
app.command()(studio)
app.command()(lesson)
