"""The one way from a table to a result."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from fitline.fitting.assembly import Fitted, assemble
from fitline.fitting.estimators.squared import fit_squared
from fitline.fitting.options import Options
from fitline.fitting.preparation import prepare
from fitline.fitting.study import Estimate, Study, Watcher
from fitline.passes.runner import single_threaded_blas
from fitline.passes.scheduling import open_workplace
from fitline.passes.surveying import Surveyor
from fitline.tables import Table

_FEW_TERMS = 400  # up to here, solving and scoring gain little from more threads


def fit_table(table: Table, target: str | None, options: Options, watcher: Watcher) -> Fitted:
    with studying(table, target, options, watcher) as study:
        return fit_study(study)


@contextmanager
def studying(
    table: Table, target: str | None, options: Options, watcher: Watcher
) -> Iterator[Study]:
    """A study, whose passes can run until the block ends."""
    with open_workplace(options.scheduler) as (runner, spool):
        surveyor = Surveyor(table, runner, spool, watcher.progress)
        study = prepare(surveyor, target, options, watcher)
        study.notes += surveyor.notes
        yield study


def fit_study(study: Study) -> Fitted:
    # Once woken, BLAS's threads spin on cores that the next pass, or the next fit, needs.
    is_tall = len(study.passes.parts) > 1 and len(study.train.basis.shift) <= _FEW_TERMS
    with single_threaded_blas() if is_tall else nullcontext():
        return assemble(study, _estimate(study))


def _estimate(study: Study) -> Estimate:
    """Each engine is imported only when it is needed, since some load a compiler."""
    if study.options.descent:
        from fitline.fitting.estimators.descent import fit_descent

        return fit_descent(study)
    if study.options.model.loss == "cross-entropy":
        from fitline.fitting.estimators.classes import fit_classes

        return fit_classes(study)
    if study.options.model.loss == "huber":
        from fitline.fitting.estimators.huber import fit_huber

        return fit_huber(study)
    if study.options.model.loss == "mae":
        from fitline.fitting.estimators.median import fit_median

        return fit_median(study)
    return fit_squared(study)
