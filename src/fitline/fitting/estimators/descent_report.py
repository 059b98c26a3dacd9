"""What descent says of its own run: how it was set, where it stopped, and how close it came."""

import numpy as np

from fitline.descent.automatic.schedule import Schedule
from fitline.errors import counted
from fitline.fitting.estimators.penalties import fit_penalized
from fitline.fitting.study import Study
from fitline.linear import Linear
from fitline.notes import Note
from fitline.results.result import Predictor

Statistics = dict[str, int | float | None]

_CLOSE_ENOUGH = 0.01
# An error under this share of the target's spread is a perfect fit, and no base for a ratio.
_PERFECT = 1e-5


def report(study: Study, schedule: Schedule, predictor: Predictor) -> tuple[Statistics, list[Note]]:
    statistics: Statistics = {
        "learning_rate": schedule.first_rate,
        "batch_size": schedule.batch_size,
        "best_epoch": schedule.pacer.best_epoch,
    }
    if schedule.settings.loss == "huber":
        statistics["huber_threshold"] = schedule.threshold
    notes = [Note("descent", None, _course(schedule))]
    has_converged = schedule.pacer.done
    if schedule.settings.loss == "mse" and isinstance(predictor, Linear):
        statistics["exact_rmse"], gap, message = _against_exact(study, predictor)
        notes.append(Note("exact_gap", None, message))
        has_converged = abs(gap) <= _CLOSE_ENOUGH
    elif has_converged and not schedule.settings.scale:
        message = "On unscaled columns descent can stall far from the best fit. Compare a run"
        notes.append(Note("not_converged", None, f"{message} without --no-scale."))
    if not has_converged and (isinstance(predictor, Linear) or _was_still_gaining(schedule)):
        notes.append(Note("not_converged", None, _unfinished(schedule)))
    return statistics, notes


def _course(schedule: Schedule) -> str:
    settings, epochs = schedule.settings, len(schedule.history.loss)
    columns = "standardized" if settings.scale else "unscaled"
    if schedule.rows.scaling.mixing is not None:
        columns += ", decorrelated"
    message = f"Descent ran on {columns} columns, from a rate of {schedule.first_rate:.3g}"
    if schedule.restarts:
        message += f" (after {counted(schedule.restarts, 'higher rate')} diverged)"
    if 0 < schedule.pacer.best_epoch < epochs:
        judge = "validation" if settings.hidden else "training"
        message += f", and kept epoch {schedule.pacer.best_epoch:,}, the lowest in {judge} loss"
    return f"{message}. --lr, --epochs and --batch-size steer it."


def _against_exact(study: Study, line: Linear) -> tuple[float, float, str]:
    """The exact fit's RMSE, the share by which the line's is higher, and that in words."""
    is_penalized = study.options.model.is_penalized
    exact = fit_penalized(study).predictor if is_penalized else study.least_squares.linear()
    assert isinstance(exact, Linear)
    moments = study.train
    ours, best = (
        float(np.sqrt(max(moments.squared_errors(model)[0], 0) / moments.weight))
        for model in (line, exact)
    )
    floor = _PERFECT * (float(np.sqrt(moments.variances[-1])) or 1.0)
    gap = max(ours, floor) / max(best, floor) - 1
    if best <= floor or gap > 1:
        return best, gap, f"The training RMSE is {ours:.4g}, where the exact fit's is {best:.4g}."
    if abs(gap) < 1e-5:
        return best, gap, "The training RMSE is within 0.001% of the exact fit's."
    side = "above" if gap > 0 else "below"
    return best, gap, f"The training RMSE is {abs(gap):.3%} {side} the exact fit's, {best:.6g}."


def _was_still_gaining(schedule: Schedule) -> bool:
    return schedule.pacer.epoch - schedule.pacer.best_epoch < schedule.pacer.patience


def _unfinished(schedule: Schedule) -> str:
    settings = schedule.settings
    if not settings.scale:
        remedy = "Leave out --no-scale"
    elif settings.rate:
        remedy = "Leave out --lr, or raise --epochs"
    elif schedule.pacer.done or settings.optimizer != "adam":
        remedy = "Raise --epochs, or try another --optimizer"
    else:
        remedy = "Raise --epochs"
    exact = "" if settings.hidden else "; without --optimizer the fit is exact"
    epochs = counted(len(schedule.history.loss), "epoch")
    return f"Descent did not converge in {epochs}. {remedy}{exact}."
