"""fitline turns a table into a regression model that you can watch, trust and use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fitline.errors import FitlineError as FitlineError

if TYPE_CHECKING:
    from fitline.api import Model as Model
    from fitline.api import fit as fit
    from fitline.api import load as load
    from fitline.descent.layers import Dense as Dense
    from fitline.descent.network import Sequential as Sequential
    from fitline.descent.objectives import MAE as MAE
    from fitline.descent.objectives import MSE as MSE
    from fitline.descent.objectives import CrossEntropy as CrossEntropy
    from fitline.descent.objectives import Huber as Huber
    from fitline.descent.objectives import Penalty as Penalty
    from fitline.descent.optimizers import SGD as SGD
    from fitline.descent.optimizers import Adam as Adam
    from fitline.descent.optimizers import RMSprop as RMSprop
    from fitline.descent.progress import DivergedError as DivergedError
    from fitline.descent.rows import Rows as Rows
    from fitline.descent.rows import batches as batches

# Start-up time is import time, so each public name is loaded when it is first used.
_HOMES = {
    "Model": "api",
    "fit": "api",
    "load": "api",
    "Dense": "descent.layers",
    "Sequential": "descent.network",
    "MAE": "descent.objectives",
    "MSE": "descent.objectives",
    "CrossEntropy": "descent.objectives",
    "Huber": "descent.objectives",
    "Penalty": "descent.objectives",
    "SGD": "descent.optimizers",
    "Adam": "descent.optimizers",
    "RMSprop": "descent.optimizers",
    "DivergedError": "descent.progress",
    "Rows": "descent.rows",
    "batches": "descent.rows",
}
__all__ = ["FitlineError", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fitline' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"fitline.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted(__all__)
