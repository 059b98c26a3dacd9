"""`fitline fit`."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

from fitline.cli import arguments, pictures
from fitline.cli.arguments import check_outputs, option
from fitline.cli.studio import watching
from fitline.cli.terminal import print_json, progress_bar

if TYPE_CHECKING:
    from fitline.api import Model

Names = list[str] | None
Text = str | None


def fit(
    data: arguments.Data,
    target: Annotated[Text, option("Columns", "The column to predict.", "COL")] = None,
    features: Annotated[Names, option("Columns", "Use only these columns.", "A,B")] = None,
    drop: Annotated[Names, option("Columns", "Leave these columns out.", "A,B")] = None,
    categorical: Annotated[Names, option("Columns", "Treat these as categories.", "A,B")] = None,
    formula: Annotated[Text, option("Columns", "As in 'y ~ log(a) + b*c'.", "TEXT")] = None,
    degree: Annotated[int | None, option("Columns", "Add powers of each number.", "N")] = None,
    no_intercept: Annotated[
        bool, option("Columns", "Fit through the origin.", name="--no-intercept")
    ] = False,
    weights: Annotated[Text, option("Columns", "Precision weights.", "COL")] = None,
    missing: Annotated[
        Text, option("Columns", "fill (default) blanks, or drop their rows.", "HOW")
    ] = None,
    sheet: arguments.Sheet = None,
    encoding: arguments.Encoding = None,
    delimiter: arguments.Delimiter = None,
    decimal: arguments.Decimal = None,
    date_format: arguments.DateFormat = None,
    loss: Annotated[Text, option("Model", "mse, mae, huber or cross-entropy.", "NAME")] = None,
    penalty: Annotated[
        Text, option("Model", "auto (default), none, ridge, lasso or elastic-net.", "NAME")
    ] = None,
    alpha: Annotated[
        float | None, option("Model", "The penalty's strength; cross-validated if unset.", "A")
    ] = None,
    l1_ratio: Annotated[
        float | None, option("Model", "Elastic net's lasso share (0.5).", "R")
    ] = None,
    errors: Annotated[
        Text, option("Model", "Standard errors: classical, hc1 or hc3.", "KIND")
    ] = None,
    cluster: Annotated[Text, option("Model", "Cluster the standard errors.", "COL")] = None,
    optimizer: Annotated[Text, option("Descent", "sgd, adam or rmsprop.", "NAME")] = None,
    lr: Annotated[float | None, option("Descent", "The learning rate.", "RATE")] = None,
    momentum: Annotated[float | None, option("Descent", "For sgd and rmsprop.", "M")] = None,
    epochs: Annotated[int | None, option("Descent", "Passes over the rows.", "N")] = None,
    batch_size: Annotated[int | None, option("Descent", "Rows in each step.", "N")] = None,
    hidden: Annotated[Text, option("Descent", "Hidden layers' widths.", "64,32")] = None,
    activation: Annotated[Text, option("Descent", "relu, tanh, sigmoid or none.", "NAME")] = None,
    no_scale: Annotated[
        bool, option("Descent", "Train on the raw values.", name="--no-scale")
    ] = False,
    watch: Annotated[
        bool, option("Descent", "See it train, in your browser.", name="--watch")
    ] = False,
    cv: Annotated[
        int | None, option("Checking", "Cross-validation folds (5); 0 is off.", "K")
    ] = None,
    test_size: Annotated[
        float | None, option("Checking", "Hold out this share of rows.", "F")
    ] = None,
    order_by: Annotated[Text, option("Checking", "Validate on later rows only.", "COL")] = None,
    seed: Annotated[int | None, option("Checking", "Seeds splits and weights (0).", "N")] = None,
    out: Annotated[Text, option("Output", "Save the model, as in model.json.", "FILE")] = None,
    report: pictures.Report = None,
    plot: pictures.Plot = None,
    chart: pictures.ChartName = None,
    json: arguments.Json = False,
    scheduler: arguments.Scheduler = None,
) -> None:
    """Fit a model, and say what drives the target and how well it is predicted.

    The fit is exact unless --optimizer or --hidden asks for gradient descent.

    \b
    Examples:
      fitline fit houses.csv --target price --out model.json
      fitline fit houses.xlsx --formula 'log(price) ~ log(area) + district'
      fitline fit houses.csv --target price --hidden 64,32 --report report.html
    """
    given = dict(locals())
    from fitline.fitting.options import KEYWORDS

    drawings = pictures.Pictures(report, plot, chart)
    check_outputs({"--out": out}, [data])
    drawings.check([data, out])
    options = {keyword: given[keyword] for keyword in KEYWORDS}
    with (watching if watch else _fitting)(data, target, options) as model:
        if out:
            model.save(out)
        if json:
            print_json(model.to_dict())
        else:
            from fitline.cli.summary import print_summary

            print_summary(model.result, saved_as=out)
        drawings.draw(model)


@contextmanager
def _fitting(data: str, target: str | None, options: Mapping[str, Any]) -> Iterator["Model"]:
    from fitline import api
    from fitline.fitting.engine import Watcher

    with progress_bar() as progress:
        model = api.fit(data, target, watcher=Watcher(progress), **options)
    yield model
