"""Each command, with its options."""

from fitline.cli.fit import fit
from fitline.cli.lesson import lesson
from fitline.cli.parsing import Command, Option
from fitline.cli.studio import studio
from fitline.cli.use import evaluate, predict, show
from fitline.errors import FitlineError, quoted, suggestion

_ABOUT = """\
usage: fitline COMMAND [options]

Turn a table into a regression model that you can watch, trust and use.

Commands:
{commands}

Examples:
  fitline fit houses.csv --target price --out model.json
  fitline predict model.json new.csv
  fitline studio houses.csv

fitline COMMAND --help lists its options, and fitline --version prints the version."""

_SOURCES = "CSV, TSV, Excel or Parquet; a folder or glob of them; or - for standard input."
_DATA, _OPTIONAL_DATA = Option("data", "DATA", _SOURCES), Option("data", "[DATA]", _SOURCES)
_MODEL = Option("model_file", "MODEL", "A file from fit --out.")
_JSON = Option("--json", None, "Print one JSON object instead.")
_SCALE = [Option("--scheduler", "ADDRESS", "Run on a Dask cluster; local starts one here.")]
_READING = [
    Option("--sheet", "NAME", "The workbook's sheet."),
    Option("--encoding", "NAME", "As in gbk or cp1252, if it is guessed wrong."),
    Option("--delimiter", "CHAR", "What separates the cells."),
    Option("--decimal", "CHAR", "The decimal mark: . or ,"),
    Option("--date-format", "FORMAT", "As in %d/%m/%Y."),
]
_PICTURES = [
    Option("--report", "FILE", "Write a report, as in report.html."),
    Option("--plot", "FILE", "Draw a chart, as in fit.png or fit.svg."),
    Option("--chart", "NAME", "What --plot draws, as in residuals or effect:area."),
]
_FIT = {
    "Table": [_DATA],
    "Columns": [
        Option("--target", "COL", "The column to predict."),
        Option("--features", "A,B", "Use only these columns.", list),
        Option("--drop", "A,B", "Leave these columns out.", list),
        Option("--categorical", "A,B", "Treat these as categories.", list),
        Option("--formula", "TEXT", "As in 'y ~ log(a) + b*c'."),
        Option("--degree", "N", "Add powers of each number.", int),
        Option("--no-intercept", None, "Fit through the origin."),
        Option("--weights", "COL", "Precision weights; for classes, counts of rows."),
        Option("--missing", "HOW", "fill blanks (default), or drop their rows."),
    ],
    "Reading": _READING,
    "Model": [
        Option("--loss", "NAME", "mse, mae, huber or cross-entropy."),
        Option("--penalty", "NAME", "auto (default), none, ridge, lasso or elastic-net."),
        Option("--alpha", "A", "The penalty's strength; cross-validated if unset.", float),
        Option("--l1-ratio", "R", "Elastic net's share of lasso (0.5).", float),
        Option("--errors", "KIND", "Standard errors: classical, hc1 or hc3."),
        Option("--cluster", "COL", "Cluster the standard errors."),
    ],
    "Gradient descent": [
        Option("--optimizer", "NAME", "sgd, adam or rmsprop."),
        Option("--lr", "RATE", "The learning rate; chosen if unset.", float),
        Option("--momentum", "M", "For sgd and rmsprop.", float),
        Option("--epochs", "N", "Passes over the rows.", int),
        Option("--batch-size", "N", "Rows in each step.", int),
        Option("--hidden", "64,32", "The widths of hidden layers."),
        Option("--activation", "NAME", "relu (default), tanh, sigmoid or none."),
        Option("--no-scale", None, "Train on the raw values."),
        Option("--watch", None, "See it train, in your browser."),
    ],
    "Checking": [
        Option("--cv", "K", "Cross-validation folds (5); 0 is off.", int),
        Option("--test-size", "F", "Hold out this share of the rows.", float),
        Option("--order-by", "COL", "Validate on later rows only."),
        Option("--seed", "N", "Seeds splits and starting weights (0).", int),
    ],
    "Output": [Option("--out", "FILE", "Save the model, as in model.json."), *_PICTURES, _JSON],
    "Scale": _SCALE,
}
_PREDICT = {
    "Input": [_MODEL, _OPTIONAL_DATA, Option("--set", "COL=VALUE", "One row, by column.", list)],
    "Output": [
        Option("--out", "FILE", "Write the CSV to a file."),
        Option("--level", "P", "The interval's coverage (0.95).", float),
        Option("--interval", "KIND", "conformal, classical, confidence or none."),
        _JSON,
    ],
    "Reading": _READING,
    "Scale": _SCALE,
}
_EVALUATE = {
    "Input": [_MODEL, _DATA],
    "Output": [*_PICTURES, _JSON],
    "Reading": _READING,
    "Scale": _SCALE,
}
_STUDIO = {
    "Table": [_OPTIONAL_DATA],
    "Serving": [
        Option("--port", "N", "By default 8765 or, if that is taken, any.", int),
        Option("--no-browser", None, "Only print the address."),
    ],
    "Reading": _READING,
}
_LESSON = {
    "Lesson": [Option("name", "[NAME]", "Leave it out to list the lessons.")],
    "Output": [
        Option("--source", None, "Print the lesson's script instead of running it."),
        Option("--plot", "FILE", "Draw its charts, as PNG or SVG."),
        Option("--report", "FILE", "Write its result, charts and script as HTML."),
    ],
}
_COMMANDS = [
    Command(fit, _FIT),
    Command(predict, _PREDICT),
    Command(evaluate, _EVALUATE),
    Command(show, {"Input": [_MODEL], "Output": [*_PICTURES, _JSON]}),
    Command(studio, _STUDIO),
    Command(lesson, _LESSON),
]


def dispatch(words: list[str]) -> None:
    commands = {command.name: command for command in _COMMANDS}
    name, *rest = words or ["--help"]
    if name in commands:
        commands[name].run(rest)
    elif name == "--version":
        from importlib.metadata import version

        print(f"fitline {version('fitline')}")
    elif name in ("-h", "--help", "help"):
        lines = (f"  {c.name:<10}{c.description.splitlines()[0]}" for c in _COMMANDS)
        print(_ABOUT.format(commands="\n".join(lines)))
    else:
        raise FitlineError(f"There is no command {quoted(name)}. {suggestion(name, commands)}")
