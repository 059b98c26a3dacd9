"""`fitline predict`, `evaluate` and `show`: the commands that use a saved model."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

from fitline.cli.outputs import Pictures, check_outputs
from fitline.cli.terminal import plain, print_json, progress_bar
from fitline.errors import FitlineError, counted, quoted

if TYPE_CHECKING:
    from fitline.tables import ReadOptions, Table

_NOT_CSV = (".xlsx", ".xls", ".parquet", ".json", ".gz", ".tsv")


def predict(
    model_file: str,
    data: str | None,
    set: list[str] | None,
    out: str | None,
    level: float | None,
    interval: str | None,
    json: bool,
    scheduler: str | None,
    **reading: str | None,
) -> None:
    """Write each row as CSV, followed by its prediction, its interval and any note.

    Examples:
      fitline predict model.json new.csv --out predictions.csv
      fitline predict model.json --set area=90 --set district=north
    """
    from fitline import api
    from fitline.tables import ReadOptions, open_table

    if (data is None) == (not set):
        raise FitlineError("Give either a table to predict, or one row with --set COL=VALUE.")
    if out and (json or Path(out).suffix.lower() in _NOT_CSV):
        raise FitlineError("--out writes CSV. Give it a name that ends in .csv, without --json.")
    check_outputs({"--out": out}, [model_file, data])
    model, options = api.load(model_file), ReadOptions(**reading)
    table = _typed_row(set, options) if set else open_table(data, options)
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
    model_file: str,
    data: str,
    report: str | None,
    plot: str | None,
    chart: str | None,
    json: bool,
    scheduler: str | None,
    **reading: str | None,
) -> None:
    """Score a model on a table that has the target.

    Examples:
      fitline evaluate model.json this-year.csv
      fitline evaluate model.json this-year.csv --plot errors.png --chart residuals
    """
    from fitline import api
    from fitline.tables import ReadOptions, open_table

    drawings = Pictures(report, plot, chart)
    drawings.check([model_file, data])
    model = api.load(model_file)
    with open_table(data, ReadOptions(**reading)) as table:
        with progress_bar() as progress:
            scores = model.evaluate(table, progress=progress, scheduler=scheduler)
        if json:
            print_json(scores)
        else:
            from fitline.cli.summary import print_evaluation

            print_evaluation(model.result, scores)
        drawings.draw(model, data=table)


def show(
    model_file: str, report: str | None, plot: str | None, chart: str | None, json: bool
) -> None:
    """Print all that a saved model knows: every term, diagnostic and note.

    Examples:
      fitline show model.json
      fitline show model.json --plot terms.svg --chart coefficients
    """
    from fitline import api

    drawings = Pictures(report, plot, chart)
    drawings.check([model_file])
    model = api.load(model_file)
    if json:
        print_json(model.to_dict())
    else:
        from fitline.cli.summary import print_everything

        print_everything(model.result)
    drawings.draw(model)
