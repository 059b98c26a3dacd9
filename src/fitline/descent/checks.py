"""Checks on the numbers that users pass as settings."""

import math
from collections.abc import Sequence
from numbers import Integral, Real

from fitline.errors import FitlineError, quoted, suggestion


def whole(name: str, value: object, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise FitlineError(f"{name} must be a whole number of {least} or more, not {value!r}.")
    return int(value)


def _number(name: str, value: object, wanted: str, low: float, high: float) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not low <= float(value) < high:
        raise FitlineError(f"{name} must be {wanted}, not {value!r}.")
    return float(value)


def positive(name: str, value: object) -> float:
    return _number(name, value, "a number over 0", math.ulp(0), math.inf)


def not_negative(name: str, value: object) -> float:
    return _number(name, value, "a number of 0 or more", 0, math.inf)


def fraction(name: str, value: object) -> float:
    return _number(name, value, "at least 0 and under 1", 0, 1)


def one_of(name: str, value: object, choices: Sequence[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise FitlineError(f"There is no {name} {quoted(value)}. {suggestion(value, choices)}")
    return value
