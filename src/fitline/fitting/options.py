"""Options are checked here, once, and travel inward as a few frozen objects."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np

from fitline import limits, losses
from fitline.descent.layers import ACTIVATIONS
from fitline.design.plan import ColumnOptions
from fitline.errors import FitlineError, quoted, suggestion
from fitline.tables import ReadOptions

T = TypeVar("T")

PENALTIES = ("auto", "none", "ridge", "lasso", "elastic-net")
OPTIMIZERS = ("sgd", "adam", "rmsprop")


@dataclass(frozen=True)
class ModelOptions:
    loss: str | None = None  # None until the target has been seen
    penalty: str = "auto"
    alpha: float | None = None
    l1_ratio: float | None = None
    errors: str | None = None

    @property
    def is_penalized(self) -> bool:
        return self.penalty not in ("auto", "none")

    @property
    def l1_share(self) -> float:
        chosen = 0.5 if self.l1_ratio is None else self.l1_ratio
        return {"lasso": 1.0, "elastic-net": chosen}.get(self.penalty, 0.0)


@dataclass(frozen=True)
class DescentOptions:
    """None leaves the choice to the engine."""

    optimizer: str = "adam"
    lr: float | None = None
    momentum: float | None = None
    epochs: int | None = None
    batch_size: int | None = None
    hidden: tuple[int, ...] = ()
    activation: str = "relu"
    scale: bool = True


@dataclass(frozen=True)
class CheckOptions:
    cv: int = 5
    test_size: float | None = None
    seed: int = 0


@dataclass(frozen=True)
class Options:
    columns: ColumnOptions
    reading: ReadOptions
    model: ModelOptions
    descent: DescentOptions | None  # None for an exact fit
    checking: CheckOptions
    scheduler: Any
    given: frozenset[str]  # the keywords that the user set

    @property
    def chooses_errors(self) -> bool:
        return bool(self.given & {"errors", "cluster"})


def flag(keyword: str) -> str:
    return "--" + keyword.replace("_", "-")


def _refuse(keyword: str, value: object, expected: str) -> FitlineError:
    return FitlineError(f"{flag(keyword)} must be {expected}, not {quoted(value)}.")


Check = Callable[[str, Any], Any]


def _text(keyword: str, value: Any) -> str:
    if not isinstance(value, str | Integral):
        raise _refuse(keyword, value, "text")
    return str(value)


def _names(keyword: str, value: Any) -> tuple[str, ...]:
    several = isinstance(value, Iterable) and not isinstance(value, str)
    names = tuple(_text(keyword, name) for name in (value if several else [value]))
    if keyword == "features" and not names:
        raise _refuse(keyword, value, "one column or more")
    return names


def _switch(keyword: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise _refuse(keyword, value, "True or False")
    return bool(value)


def _choice(*choices: str) -> Check:
    def check(keyword: str, value: Any) -> str:
        if not isinstance(value, str) or value.lower() not in choices:
            hint = suggestion(value, choices)
            raise FitlineError(f"There is no {flag(keyword)} {quoted(value)}. {hint}")
        return value.lower()

    return check


def _number(kind: type, allowed: Callable[[Any], bool], expected: str) -> Check:
    def check(keyword: str, value: Any) -> Any:
        fits = isinstance(value, Integral if kind is int else Real) and not isinstance(value, bool)
        if not fits or not allowed(value):
            raise _refuse(keyword, value, expected)
        return kind(value)

    return check


_count = _number(int, lambda n: 1 <= n < 2**31, "a whole number, 1 or more")
_positive = _number(float, lambda x: 0 < x < math.inf, "a number above 0")


def _widths(keyword: str, value: Any) -> tuple[int, ...]:
    parts = [part.strip() for name in _names(keyword, value) for part in name.split(",")]
    if not all(part.isdecimal() and len(part) < 9 and int(part) for part in parts):
        raise _refuse(keyword, value, "the layers' widths, as in 64,32")
    return tuple(map(int, parts))


_CHECKS: dict[str, Check] = {
    **dict.fromkeys(("features", "drop", "categorical"), _names),
    **dict.fromkeys(("formula", "weights", "cluster", "order_by"), _text),
    **{field.name: _text for field in fields(ReadOptions)},
    "degree": _number(int, lambda n: 1 <= n <= limits.DEGREE, f"from 1 to {limits.DEGREE}"),
    "no_intercept": _switch,
    "missing": _choice("fill", "drop"),
    "loss": _choice(*losses.NAMES),
    "penalty": _choice(*PENALTIES),
    "alpha": _number(float, lambda x: 0 < x < 1e100, "above 0 (for none, use --penalty none)"),
    "l1_ratio": _number(float, lambda x: 0 <= x <= 1, "from 0 to 1"),
    "errors": _choice("classical", "hc1", "hc3"),
    "optimizer": _choice(*OPTIMIZERS),
    "lr": _positive,
    "momentum": _number(float, lambda x: 0 <= x < 1, "0 or more, and under 1"),
    "epochs": _count,
    "batch_size": _count,
    "hidden": _widths,
    "activation": _choice(*ACTIVATIONS),
    "no_scale": _switch,
    "cv": _number(
        int, lambda n: n == 0 or 2 <= n <= limits.FOLDS, f"0 (off), or from 2 to {limits.FOLDS}"
    ),
    "test_size": _number(float, lambda x: 1e-9 < x < 1, "a share between 0 and 1, as in 0.2"),
    "seed": _number(int, lambda n: 0 <= n < 2**63, "a whole number, 0 or more"),
    "scheduler": lambda _, value: value,
}
KEYWORDS = tuple(_CHECKS)


def _checked(keywords: Mapping[str, Any], known: Iterable[str]) -> dict[str, Any]:
    for keyword in sorted(keywords.keys() - set(known)):
        raise FitlineError(f"There is no option {quoted(keyword)}. {suggestion(keyword, known)}")
    checked = {k: _CHECKS[k](k, value) for k, value in keywords.items() if value is not None}
    return {k: value for k, value in checked.items() if value is not False and value != ()}


def _group(kind: type[T], values: Mapping[str, Any]) -> T:
    return kind(**{name: values[name] for name in kind.__annotations__ if name in values})


def read_options(keywords: Mapping[str, Any]) -> ReadOptions:
    return ReadOptions(**_checked(keywords, ReadOptions.__annotations__))


def parse_options(keywords: Mapping[str, Any]) -> Options:
    """A keyword that is None or False is not set."""
    values = _checked(keywords, KEYWORDS)
    given = frozenset(values)
    values.update(intercept="no_intercept" not in given, scale="no_scale" not in given)
    return Options(
        _group(ColumnOptions, values),
        _group(ReadOptions, values),
        _group(ModelOptions, values),
        _group(DescentOptions, values) if given & {"optimizer", "hidden"} else None,
        _group(CheckOptions, values),
        values.get("scheduler"),
        given,
    )
