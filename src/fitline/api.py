"""The library's face: `fit`, `load` and the model that they return."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, BinaryIO, TypeVar

import numpy as np
import polars as pl
from msgspec import to_builtins
from numpy.typing import NDArray

from fitline.block import Floats
from fitline.errors import FitlineError, listed
from fitline.files import PathLike
from fitline.fitting.assembly import Fitted
from fitline.fitting.options import parse_options, read_options
from fitline.fitting.pipeline import fit_table
from fitline.fitting.rules import check_rules
from fitline.fitting.study import Watcher
from fitline.notes import Note
from fitline.passes.runner import Progress, no_progress
from fitline.passes.scheduling import open_runner
from fitline.results import model_file, prediction
from fitline.results.csv_output import encoded_rows, write_csv
from fitline.results.equation import equation
from fitline.results.evaluation import evaluate
from fitline.results.replay import match_columns, replay
from fitline.results.result import Result, Scores, as_json, term_frame
from fitline.tables import Batch, Piece, Table, open_table

if TYPE_CHECKING:
    from fitline.charts.chart import Chart
    from fitline.charts.subject import Subject

T = TypeVar("T")
R = TypeVar("R")


def fit(
    data: Any, target: Any = None, *, watcher: Watcher | None = None, **options: Any
) -> "Model":
    """Fit a model of `target`: a column's name, or an array with a value for each row.

    `data` is a file, a folder or glob of files, a polars, pandas or Arrow table, or an array.
    Keywords are the options of `fitline fit`, with underscores: `loss="huber"`, `test_size=0.2`.
    `weights` may be an array too.

    >>> round(fit([1, 2, 3, 4], [1, 3, 5, 7]).predict([5]).item(), 9)
    9.0
    """
    target = str(target) if isinstance(target, int) else target  # pandas numbers its columns
    targets, weights = _if_array(target), _if_array(options.get("weights"))
    checked = parse_options(options if weights is None else {**options, "weights": None})
    check_rules(checked)
    with open_table(data, checked.reading, target=targets, weights=weights) as table:
        added = reversed(table.columns)  # arrays become the last columns
        target = target if targets is None else next(added)
        if weights is not None:
            checked = parse_options({**options, "weights": next(added)})
        return Model(fit_table(table, target, checked, watcher or Watcher()))


def load(path: PathLike) -> "Model":
    """Open a model that `Model.save` or `fitline fit --out` wrote. Loading runs no code."""
    return Model(Fitted(model_file.load(path)))


def _if_array(column: Any) -> Any:
    return None if isinstance(column, str) else column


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
        return term_frame(self.result)

    @property
    def classes(self) -> list[str]:
        """In sorted order; empty if the target is a number."""
        return list(self.result.blueprint.target.classes)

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
        predict = partial(prediction.point_predictions, self.result)
        return self._replay(data, predict, prediction.joined_arrays, **options)

    def predict_probabilities(self, data: Any, **options: Any) -> Floats:
        """A row of probabilities for each row, in the order of `classes`."""
        if not self.classes:
            raise FitlineError("The model predicts a number, and has no classes. Use predict.")
        predict = partial(prediction.class_probabilities, self.result)
        found = self._replay(data, predict, prediction.joined_arrays, **options)
        return found.reshape(-1, len(self.classes))

    def predict_table(
        self, data: Any, level: float | None = None, interval: str | None = None, **options: Any
    ) -> pl.DataFrame:
        """Each row, then its prediction, its interval (95% by default) and any note."""
        predict = prediction.tabulator(self.result, interval, level)
        return self._replay(data, predict, prediction.joined_frames, **options)

    def write_predictions(
        self,
        data: Any,
        out: PathLike | BinaryIO,
        level: float | None = None,
        interval: str | None = None,
        **options: Any,
    ) -> int:
        """Stream `predict_table` to a CSV file, in bounded memory. Returns the number of rows."""
        encode = partial(encoded_rows, prediction.tabulator(self.result, interval, level))
        return write_csv(out, partial(self._replay, data, encode, **options))

    def evaluate(self, data: Any, target: Any = None, **options: Any) -> Scores:
        """Score the model on rows that have the target, or on features and an array of targets."""
        progress, scheduler = options.pop("progress", no_progress), options.pop("scheduler", None)
        with self._scorable(data, target, options) as (table, name), open_runner(scheduler) as on:
            scores = evaluate(self.result, table, name, on, progress)
            return {**scores, "notes": to_builtins(table.notes)}

    @property
    def charts(self) -> list[str]:
        """The names that `chart` can draw for this model without `data`."""
        from fitline.charts import catalogue

        return catalogue.available(self._subject(None, None, {}))

    def chart(
        self,
        name: str = "fit",
        column: str | None = None,
        *,
        data: Any = None,
        target: Any = None,
        log: bool | None = None,
        **options: Any,
    ) -> "Chart":
        """A chart to show or save. A loaded model holds no rows, so give it `data` to draw any."""
        from fitline.charts import catalogue

        return catalogue.draw(self._subject(data, target, options), name, column=column, log=log)

    def report(
        self, path: PathLike, *, data: Any = None, target: Any = None, **options: Any
    ) -> None:
        """Write one HTML file that holds the summary and every chart, and needs no network."""
        from fitline.charts import report

        report.write(self._subject(data, target, options), path)

    def _repr_html_(self) -> str:
        from fitline.charts import notebook

        return notebook.model_html(self._subject(None, None, {}))

    def __repr__(self) -> str:
        result = self.result
        return (
            f"<fitline.Model of {result.blueprint.target.name}: {result.method.loss}, "
            f"{len(result.blueprint.features)} columns, {result.rows['used']:,} rows>"
        )

    def _subject(self, data: Any, target: Any, options: dict[str, Any]) -> "Subject":
        from fitline.charts.subject import Subject

        if data is not None:
            with self._scorable(data, target, options) as (table, name):
                return Subject.of_table(self._fitted, table, name)
        if stray := [k for k, value in {**options, "target": target}.items() if value is not None]:
            raise FitlineError(f"Without data=, there is no use for {listed(stray)}. Add data=.")
        return Subject.of_fit(self._fitted)

    def _open(
        self, data: Any, options: dict[str, Any], target: Any = None
    ) -> AbstractContextManager[Table]:
        if isinstance(data, Table):  # whoever opened it closes it
            return nullcontext(data)
        positional = isinstance(data, np.ndarray) or (
            isinstance(data, list | tuple) and not (data and isinstance(data[0], dict))
        )
        columns = self.result.blueprint.positional if positional else None
        return open_table(data, read_options(options), target=target, columns=columns)

    @contextmanager
    def _scorable(
        self, data: Any, target: Any, options: dict[str, Any]
    ) -> Iterator[tuple[Table, str]]:
        """The table, and the name of its target."""
        targets = _if_array(target)
        with self._open(data, options, targets) as table:
            named = table.columns[-1] if targets is not None else target
            yield table, named or self.result.blueprint.target.column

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
        with self._open(data, options) as table, open_runner(scheduler) as runner:
            names = match_columns(blueprint.features, table)
            collected = replay(blueprint, table, names, function, collect, runner, progress)
        # Whoever opened the table themselves has its notes.
        for note in table.notes if table is not data else ():
            if note.kind != "files":
                warnings.warn(note.message, stacklevel=3)
        return collected
