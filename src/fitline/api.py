"""The library's face: `fit`, `load` and the model that they return."""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import cached_property, partial
from typing import Any, BinaryIO, TypeVar

import numpy as np
import polars as pl
from msgspec import to_builtins
from numpy.typing import NDArray

from fitline.files import PathLike, replacing
from fitline.fitting.assembly import Fitted
from fitline.fitting.engine import Watcher
from fitline.fitting.options import parse_options, read_options
from fitline.fitting.pipeline import fit_table
from fitline.fitting.rules import check_rules
from fitline.notes import Note
from fitline.passes.runner import Progress, Threads, no_progress
from fitline.results import model_file
from fitline.results.csv_output import encoded_rows, write_csv
from fitline.results.equation import equation
from fitline.results.evaluation import evaluate
from fitline.results.prediction import choose_interval, point_predictions, prediction_table
from fitline.results.replay import match_columns, replay
from fitline.results.result import Result, Scores, as_json, term_columns
from fitline.tables import Batch, Piece, Table, open_table

T = TypeVar("T")
R = TypeVar("R")

_CSV_MEMORY_BYTES = 32_000_000


def fit(
    data: Any, target: Any = None, *, watcher: Watcher | None = None, **options: Any
) -> "Model":
    """Fit a model of `target`: a column's name, or an array with a value for each row.

    `data` is a file, a folder or glob of files, a polars, pandas or Arrow table, or an array.
    Keywords are the options of `fitline fit`, with underscores: `loss="huber"`, `test_size=0.2`.

    >>> round(fit([1, 2, 3, 4], [1, 3, 5, 7]).predict([5]).item(), 9)
    9.0
    """
    checked = parse_options(options)
    check_rules(checked)
    named = target is None or isinstance(target, str)
    with closing(open_table(data, checked.reading, target=None if named else target)) as table:
        name = target if named else table.columns[-1]
        return Model(fit_table(table, name, checked, watcher or Watcher()))


def load(path: PathLike) -> "Model":
    """Open a model that `Model.save` or `fitline fit --out` wrote. Loading runs no code."""
    return Model(Fitted(model_file.load(path)))


class Model:
    """A fitted model. Methods that take `data` also take the reading options, such as `sheet`."""

    def __init__(self, fitted: Fitted) -> None:
        self._fitted = fitted

    @property
    def result(self) -> Result:
        """Everything that the fit found, as plain data. Its fields may change between releases."""
        return self._fitted.result

    @cached_property
    def terms(self) -> pl.DataFrame:
        """Each term's estimate, standard error, statistic, p-value and 95% interval."""
        columns = term_columns(self.result).items()
        return pl.DataFrame(
            [
                pl.Series(name, values, pl.String)
                if isinstance(values, list)
                else pl.Series(
                    name, np.where(np.isfinite(values), values, np.nan), nan_to_null=True
                )
                for name, values in columns
            ]
        )

    @property
    def scores(self) -> dict[str, Scores | None]:
        return self.result.scores

    @property
    def statistics(self) -> dict[str, int | float | None]:
        return self.result.statistics

    @property
    def history(self) -> list[dict[str, int | float | None]]:
        return self.result.history

    @property
    def notes(self) -> list[Note]:
        return self.result.notes

    @property
    def diagnostics(self) -> dict[str, Any]:
        return dict(to_builtins(self.result.diagnostics))

    @property
    def equation(self) -> str | None:
        return equation(self.result)

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return as_json(self.result)

    def save(self, path: PathLike) -> None:
        model_file.save(self.result, path)

    def predict(self, data: Any, **options: Any) -> NDArray[Any]:
        """One prediction for each row. Columns match by name, and an array's by position."""

        def joined(parts: Iterator[NDArray[Any]]) -> NDArray[Any]:
            return np.concatenate(list(parts) or [np.empty(0)])

        return self._replay(data, partial(point_predictions, self.result), joined, **options)

    def predict_table(
        self, data: Any, level: float | None = None, interval: str | None = None, **options: Any
    ) -> pl.DataFrame:
        """Each row, then its prediction, its interval (95% by default) and any note."""
        predict = partial(
            prediction_table, self.result, choose_interval(self.result, interval, level)
        )

        def joined(parts: Iterator[pl.DataFrame]) -> pl.DataFrame:
            return pl.concat(list(parts) or [pl.DataFrame()], how="vertical_relaxed")

        return self._replay(data, predict, joined, **options)

    def write_predictions(
        self,
        data: Any,
        out: PathLike | BinaryIO,
        level: float | None = None,
        interval: str | None = None,
        **options: Any,
    ) -> int:
        """Stream `predict_table` to a CSV file, in bounded memory. Returns the number of rows."""
        predict = partial(
            prediction_table, self.result, choose_interval(self.result, interval, level)
        )
        encode = partial(encoded_rows, predict)
        if isinstance(out, str) or hasattr(out, "__fspath__"):
            with replacing(out) as file:
                if file.seekable():
                    return self._replay(data, encode, partial(write_csv, file, True), **options)
                return self.write_predictions(data, file, level, interval, **options)
        # A late row may be refused or change how a column is read, and a pipe cannot take rows back.
        with tempfile.SpooledTemporaryFile(_CSV_MEMORY_BYTES) as draft:
            rows = self._replay(data, encode, partial(write_csv, draft, False), **options)
            draft.seek(0)
            shutil.copyfileobj(draft, out)
        return rows

    def evaluate(self, data: Any, target: Any = None, **options: Any) -> Scores:
        """Score the model on rows that have the target, or on features and an array of targets."""
        progress = options.pop("progress", no_progress)
        with closing(self._open(data, options, target)) as table:
            name = self.result.blueprint.target.column if target is None else table.columns[-1]
            scores = evaluate(self.result, table, name, Threads(), progress)
            return {**scores, "notes": to_builtins(table.notes)}

    def _open(self, data: Any, options: dict[str, Any], target: Any = None) -> Table:
        if isinstance(data, Table):
            return data
        positional = isinstance(data, np.ndarray) or (
            isinstance(data, list | tuple) and not (data and isinstance(data[0], dict))
        )
        columns = self.result.blueprint.positional if positional else None
        return open_table(data, read_options(options), target=target, columns=columns)

    def _replay(
        self,
        data: Any,
        function: Callable[[Batch, Piece], T],
        collect: Callable[[Iterator[T]], R],
        progress: Progress = no_progress,
        scheduler: Any = None,
        **options: Any,
    ) -> R:
        blueprint = self.result.blueprint
        with closing(self._open(data, options)) as table:
            names = match_columns(blueprint.features, table)
            return replay(blueprint, table, names, function, collect, Threads(), progress)

    def __repr__(self) -> str:
        result = self.result
        return (
            f"<fitline.Model of {result.blueprint.target.name}: {result.method.loss}, "
            f"{len(result.blueprint.features)} columns, {result.rows['used']:,} rows>"
        )
