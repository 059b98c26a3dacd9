"""Dense layers, and the NumPy forward pass that predicts without the compiled kernel."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fitline import losses
from fitline.descent import checks

Array = NDArray[Any]

_FUNCTIONS: dict[str, Callable[[Array], Array]] = {
    "relu": lambda values: np.maximum(values, 0, out=values),
    "tanh": lambda values: np.tanh(values, out=values),
    "sigmoid": losses.sigmoid,
    "none": lambda values: values,
}
ACTIVATIONS = tuple(_FUNCTIONS)
_VALUES_AT_ONCE = 1 << 19


@dataclass(frozen=True, init=False)
class Dense:
    """A layer that computes activation(x @ W.T + b), with W of shape (outputs, inputs)."""

    outputs: int
    activation: str

    def __init__(self, outputs: int, activation: str | None = "none") -> None:
        named = "none" if activation is None else activation
        object.__setattr__(self, "outputs", checks.whole("A layer's outputs", outputs))
        object.__setattr__(self, "activation", checks.one_of("activation", named, ACTIVATIONS))


def activated(activation: str, values: Array) -> Array:
    """It may overwrite `values`."""
    return _FUNCTIONS[activation](values)


def forward(parameters: Sequence[Array], activations: Sequence[str], x: Array) -> Array:
    """The outputs of [W1, b1, W2, b2, ...] for rows of inputs, as (rows, outputs)."""
    result = np.empty((len(x), len(parameters[-1])), parameters[0].dtype)
    step = max(_VALUES_AT_ONCE // max(len(biases) for biases in parameters[1::2]), 1)
    layers = list(zip(parameters[::2], parameters[1::2], activations, strict=True))
    for start in range(0, len(x), step):
        values = x[start : start + step]
        for weights, biases, activation in layers:
            values = values @ weights.T
            values += biases
            values = activated(activation, values)
        result[start : start + step] = values
    return result
