"""The rows that training reads: arrays in memory, or a source of dense chunks."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from fitline.descent import checks
from fitline.descent.layers import Array
from fitline.errors import FitlineError, counted

ENDLESS = 2**62  # more rows or steps than there can be


@dataclass(frozen=True)
class Rows:
    """Inputs, targets and optional weights. A row's loss is multiplied by its weight."""

    x: Array
    y: Array
    weights: Array | None = None

    def __len__(self) -> int:
        return len(self.x)

    @staticmethod
    def join(parts: Sequence["Rows"]) -> "Rows":
        if len(parts) == 1:
            return parts[0]
        weights = [part.weights for part in parts if part.weights is not None]
        x, y = (
            np.concatenate([part.x for part in parts]),
            np.concatenate([part.y for part in parts]),
        )
        return Rows(x, y, np.concatenate(weights) if weights else None)


# Called once an epoch. Given a generator, it should draw a new order for its chunks from it.
Source = Callable[[np.random.Generator | None], Iterable[Rows]]


def as_numbers(name: str, values: ArrayLike, dtype: DTypeLike) -> Array:
    try:
        masked = isinstance(values, np.ma.MaskedArray)
        array = np.ma.asarray(values, float).filled(np.nan) if masked else np.asarray(values)
        if array.dtype.kind not in "biufO":
            raise TypeError(f"its type is {array.dtype}")
        with np.errstate(over="ignore"):  # what overflows is reported as infinite, with its row
            return np.require(array, dtype, ["C", "A"])
    except (TypeError, ValueError) as error:
        raise FitlineError(
            f"{name} must be a rectangular array of real numbers ({error}). "
            "For a table with text or blanks, use fitline.fit."
        ) from None


def as_columns(name: str, values: ArrayLike, columns: int, dtype: DTypeLike, noun: str) -> Array:
    """Shape (rows, columns). A flat array counts as one column, and nothing else is reshaped."""
    array = as_numbers(name, values, dtype)
    if array.ndim == 1 and columns == 1:
        return array[:, None]
    if array.ndim != 2 or array.shape[1] != columns:
        raise FitlineError(
            f"{name} has shape {array.shape}, but the network has {counted(columns, noun)}. "
            f"Give it the shape (rows, {columns})."
        )
    return array


def require_finite(name: str, array: Array) -> None:
    finite = np.isfinite(array)
    if not finite.all():
        place = np.unravel_index(np.argmin(finite), array.shape)
        what = "NaN" if np.isnan(array[place]) else f"infinite, or too large for {array.dtype}"
        shown = place[:1] if array.shape[1:] == (1,) else place
        raise FitlineError(
            f"{name}[{', '.join(map(str, shown))}] is {what}. "
            "Remove or fill that row; fitline.fit fills blanks by itself."
        )


def require_same_rows(name: str, array: Array, x: Array) -> None:
    if len(array) != len(x):
        raise FitlineError(
            f"X has {counted(len(x), 'row')} but {name} has {len(array):,}. Give one for each row."
        )


def relative_weights(weights: ArrayLike | None) -> Array | None:
    """Scaled to average 1, so that the mean of the weighted losses is their weighted mean."""
    if weights is None:
        return None
    array = as_numbers("weights", weights, np.float64)
    if array.ndim != 1:
        raise FitlineError(f"weights has shape {array.shape}. Give it the shape (rows,).")
    require_finite("weights", array)
    if (array < 0).any() or not array.any():
        raise FitlineError("weights must be 0 or more, and not all 0.")
    relative: Array = array / array.max()
    return relative / float(relative.mean())


def batches(
    X: ArrayLike,
    y: ArrayLike,
    size: int,
    *,
    shuffle: bool = True,
    seed: int | np.random.Generator = 0,
) -> Iterator[tuple[Array, Array]]:
    """One epoch of (inputs, targets). The last batch may be smaller.

    One seed gives one order. For a new order each epoch, pass the epoch's number or a generator.
    """
    size = checks.whole("The batch size", size)
    inputs, targets = np.atleast_1d(X), np.atleast_1d(y)
    require_same_rows("y", targets, inputs)
    order: Any = np.arange(len(inputs))
    if shuffle:
        from fitline.descent.kernel.workspace import shuffled_order

        order = shuffled_order(len(inputs), generator_from(seed))
    picks = (order[start : start + size] for start in range(0, len(order), size))
    return ((inputs[pick], targets[pick]) for pick in picks)


def generator_from(seed: int | np.random.Generator) -> np.random.Generator:
    if isinstance(seed, np.random.Generator):
        return seed
    return np.random.default_rng(checks.whole("seed", seed, least=0))
