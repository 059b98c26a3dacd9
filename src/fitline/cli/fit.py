"""`fitline fit`."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from fitline.cli.outputs import Pictures, check_outputs
from fitline.cli.studio import watching
from fitline.cli.terminal import print_json, progress_bar

if TYPE_CHECKING:
    from fitline.api import Model


def fit(
    data: str,
    target: str | None,
    watch: bool,
    out: str | None,
    report: str | None,
    plot: str | None,
    chart: str | None,
    json: bool,
    **options: Any,
) -> None:
    """Fit a model, and say what drives the target and how well it is predicted.

    The fit is exact unless --optimizer or --hidden asks for gradient descent.

    Examples:
      fitline fit houses.csv --target price --out model.json
      fitline fit houses.xlsx --formula 'log(price) ~ log(area) + district'
      fitline fit houses.csv --target price --hidden 64,32 --report report.html
    """
    drawings = Pictures(report, plot, chart)
    check_outputs({"--out": out}, [data])
    drawings.check([data, out])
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
    from fitline.fitting.study import Watcher

    with progress_bar() as progress:
        model = api.fit(data, target, watcher=Watcher(progress), **options)
    yield model
