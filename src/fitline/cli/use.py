"""`fitline predict`, `evaluate` and `show`: the commands that use a saved model."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fitline.cli import arguments, pictures
from fitline.cli.arguments import check_outputs, option
from fitline.cli.terminal import plain, print_json, progress_bar
from fitline.errors import FitlineError, counted, quoted

if TYPE_CHECKING:
    from fitline.tables import ReadOptions, Table

_NOT_CSV = (".xlsx", ".xls", ".parquet", ".json", ".gz", ".tsv")


def predict(
    model_file: arguments.ModelFile,
    data: Annotated[str | None, typer.Argument(metavar="[DATA]", help=arguments.DATA_HELP)] = None,
    values: Annotated[
        list[str] | None, option("Input", "One row, a column at a time.", "COL=VALUE", "--set")
    ] = None,
    out: Annotated[str | None, option("Output", "Write the CSV to a file.", "FILE")] = None,
    level: Annotated[float | None, option("Output", "The interval's coverage (0.95).", "P")] = None,
    interval: Annotated[
        str | None, option("Output", "conformal, classical, confidence or none.", "KIND")
    ] = None,
    json: arguments.Json = False,
    sheet: arguments.Sheet = None,
    encoding: arguments.Encoding = None,
    delimiter: arguments.Delimiter = None,
    decimal: arguments.Decimal = None,
    date_format: arguments.DateFormat = None,
    scheduler: arguments.Scheduler = None,
) -> None:
    """Write each row as CSV, followed by its prediction, its interval and any note.

    \b
    Examples:
      fitline predict model.json new.csv --out predictions.csv
      fitline predict model.json --set area=90 --set district=north
    """
    from fitline import api
    from fitline.tables import ReadOptions, open_table

    if (data is None) == (not values):
        raise FitlineError("Give either a table to predict, or one row with --set COL=VALUE.")
    if out and (json or Path(out).suffix.lower() in _NOT_CSV):
        raise FitlineError("--out writes CSV. Give it a name that ends in .csv, without --json.")
    check_outputs({"--out": out}, [model_file, data])
    model, reading = (
        api.load(model_file),
        ReadOptions(sheet, encoding, delimiter, decimal, date_format),
    )
    table = _typed_row(values, reading) if values else open_table(data, reading)
    with table, progress_bar() as progress:
        if json:
            frame = model.predict_table(
                table, level, interval, progress=progress, scheduler=scheduler
            )
            print(f'{{"predictions": {frame.write_json()}}}')
        else:
            where = out or sys.stdout.buffer
            rows = model.write_predictions(
                table, where, level, interval, progress=progress, scheduler=scheduler
            )
    for note in table.notes:
        print(f"Note: {plain(note.message)}", file=sys.stderr)
    if out:
        print(f"Wrote {counted(rows, 'prediction')} to {plain(out)}.", file=sys.stderr)


def _typed_row(pairs: list[str], reading: "ReadOptions") -> "Table":
    from fitline.tables import typed_in

    values: dict[str, str] = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not equals or not name or name in values:
            raise FitlineError(f"--set {quoted(pair)} must be COL=VALUE, once for each column.")
        values[name] = value
    return typed_in(values, reading)


def evaluate(
    model_file: arguments.ModelFile,
    data: arguments.Data,
    report: pictures.Report = None,
    plot: pictures.Plot = None,
    chart: pictures.ChartName = None,
    json: arguments.Json = False,
    sheet: arguments.Sheet = None,
    encoding: arguments.Encoding = None,
    delimiter: arguments.Delimiter = None,
    decimal: arguments.Decimal = None,
    date_format: arguments.DateFormat = None,
    scheduler: arguments.Scheduler = None,
) -> None:
    """Score a model on a table that has the target.

    \b
    Examples:
      fitline evaluate model.json this-year.csv
      fitline evaluate model.json this-year.csv --plot errors.png --chart residuals
    """
    from fitline import api
    from fitline.tables import ReadOptions, open_table

    drawings = pictures.Pictures(report, plot, chart)
    drawings.check([model_file, data])
    model = api.load(model_file)
    with open_table(data, ReadOptions(sheet, encoding, delimiter, decimal, date_format)) as table:
        with progress_bar() as progress:
            scores = model.evaluate(table, progress=progress, scheduler=scheduler)
        if json:
            print_json(scores)
        else:
            from fitline.cli.summary import print_evaluation

            print_evaluation(model.result, scores)
        drawings.draw(model, data=table)


def show(
    model_file: arguments.ModelFile,
    report: pictures.Report = None,
    plot: pictures.Plot = None,
    chart: pictures.ChartName = None,
    json: arguments.Json = False,
) -> None:
    """Print all that a saved model knows: every term, diagnostic and note.

    \b
    Examples:
      fitline show model.json
      fitline show model.json --plot terms.svg --chart coefficients
    """
    from fitline import api

    drawings = pictures.Pictures(report, plot, chart)
    drawings.check([model_file])
    model = api.load(model_file)
    if json:
        print_json(model.to_dict())
    else:
        from fitline.cli.summary import print_everything

        print_everything(model.result)
    drawings.draw(model)
