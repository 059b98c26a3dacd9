"""fitline turns a table into a regression model that you can watch, trust and use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fitline.errors import FitlineError as FitlineError

if TYPE_CHECKING:
    from fitline.api import Model as Model
    from fitline.api import fit as fit
    from fitline.api import load as load

# Start-up time is import time, so each public name is loaded when it is first used.
_HOMES = {
    "Model": "api",
    "fit": "api",
    "load": "api",
}
__all__ = ["FitlineError", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fitline' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"fitline.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted(__all__)
