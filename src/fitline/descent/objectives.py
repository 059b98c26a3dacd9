"""What training minimizes: a loss that can also be called by itself, and a penalty."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from fitline import losses
from fitline.descent import checks
from fitline.descent.kernel import records as code
from fitline.descent.layers import Array
from fitline.descent.rows import Rows, as_columns, as_numbers, require_finite, require_same_rows
from fitline.errors import FitlineError


@dataclass(frozen=True, kw_only=True)
class Loss:
    """`loss(predictions, targets)` is the mean or the sum over all rows and outputs."""

    reduction: str = "mean"
    name: ClassVar[str]

    def __post_init__(self) -> None:
        checks.one_of("reduction", self.reduction, ("mean", "sum"))

    def __call__(self, predictions: ArrayLike, targets: ArrayLike) -> float:
        outputs = np.atleast_1d(as_numbers("predictions", predictions, np.float64))
        width = outputs.shape[1] if outputs.ndim > 1 else 1
        outputs = as_columns("predictions", outputs, width, np.float64, "output")
        require_finite("predictions", outputs)
        y = Objective.of(self, ["none"], width).checked_targets(targets, np.float64)
        if len(y) != len(outputs) or not len(y):
            raise FitlineError(
                f"There are {len(outputs):,} predictions and {len(y):,} targets. "
                "Give one or more rows, with a target for each."
            )
        each = self._each(outputs, y)
        return float(each.mean() if self.reduction == "mean" else each.sum())

    def _each(self, outputs: Array, y: Array) -> losses.Numbers:
        raise NotImplementedError


@dataclass(frozen=True, kw_only=True)
class MSE(Loss):
    """Squared error: (prediction - target)²."""

    name = "mse"

    def _each(self, outputs: Array, y: Array) -> losses.Numbers:
        return losses.squared(outputs - y)


@dataclass(frozen=True, kw_only=True)
class MAE(Loss):
    """Absolute error: |prediction - target|."""

    name = "mae"

    def _each(self, outputs: Array, y: Array) -> losses.Numbers:
        return losses.absolute(outputs - y)


@dataclass(frozen=True)
class Huber(Loss):
    """Half the squared error up to `delta`, and growing in a straight line beyond."""

    delta: float = 1.0
    name = "huber"

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.positive("delta", self.delta)

    def _each(self, outputs: Array, y: Array) -> losses.Numbers:
        return losses.huber(outputs - y, self.delta)


@dataclass(frozen=True, kw_only=True)
class CrossEntropy(Loss):
    """On scores (logits): binary for one output, and softmax for several."""

    name = "cross-entropy"

    def _each(self, outputs: Array, y: Array) -> losses.Numbers:
        if outputs.shape[1] == 1:
            return losses.logistic(outputs, y)
        of_target = np.take_along_axis(outputs, y.astype(np.intp), axis=1)
        return losses.softmax_loss(losses.log_totals(outputs), of_target)


LOSSES: dict[str, type[Loss]] = {kind.name: kind for kind in (MSE, MAE, Huber, CrossEntropy)}
_IRRESISTIBLE = 1e30
_CODES = {"mse": code.SQUARED, "mae": code.ABSOLUTE, "huber": code.HUBER}


@dataclass(frozen=True)
class Objective:
    """A loss as it applies to one network."""

    code: int
    threshold: float
    averages: bool
    activations: tuple[str, ...]
    outputs: int

    @staticmethod
    def of(loss: Loss | str, activations: Sequence[str], outputs: int) -> "Objective":
        if not isinstance(loss, Loss):
            loss = LOSSES[checks.one_of("loss", loss, losses.NAMES)]()
        *hidden, last = activations
        if loss.name in _CODES:
            chosen = _CODES[loss.name]
        elif last == "sigmoid":  # the loss applies the sigmoid itself, which cannot overflow
            chosen, last = code.LOGISTIC, "none"
        else:
            chosen = code.LOGISTIC if outputs == 1 else code.SOFTMAX
        threshold = loss.delta if isinstance(loss, Huber) else 0.0
        return Objective(chosen, threshold, loss.reduction == "mean", (*hidden, last), outputs)

    @property
    def terms_per_row(self) -> int:
        return 1 if self.code == code.SOFTMAX else self.outputs

    def checked(self, rows: Rows, first_weights: Array) -> Rows:
        """The rows as the kernel needs them. X is not searched for NaN: any loss shows it."""
        dtype = first_weights.dtype
        x = as_columns("X", rows.x, first_weights.shape[1], dtype, "input")
        y = self.checked_targets(rows.y, dtype)
        require_same_rows("y", y, x)
        if not 0 < len(x) < 2**32:
            raise FitlineError(f"X has {len(x):,} rows. Give from 1 to 4 billion at a time.")
        if rows.weights is None:
            return Rows(x, y)
        weights = as_numbers("weights", rows.weights, dtype).reshape(-1)
        require_same_rows("weights", weights, x)
        return Rows(x, y, weights)

    def checked_targets(self, targets: ArrayLike, dtype: DTypeLike) -> Array:
        y = np.atleast_1d(as_numbers("y", targets, dtype))
        require_finite("y", y)
        if self.code == code.SOFTMAX:
            return self._classes(y)
        y = as_columns("y", y, self.outputs, dtype, "output")
        if self.code == code.LOGISTIC and ((y < 0) | (y > 1)).any():
            raise FitlineError(
                f"Binary cross-entropy needs targets from 0 to 1, but y runs from {y.min():g} to "
                f"{y.max():g}. For more classes, give the last layer one output for each."
            )
        return y

    def _classes(self, y: Array) -> Array:
        if y.shape[1:] == (self.outputs,) and np.isin(y, (0, 1)).all() and (y.sum(1) == 1).all():
            y = y.argmax(axis=1).astype(y.dtype)
        if y.shape[1:] not in [(), (1,)] or ((y < 0) | (y >= self.outputs) | (y % 1 != 0)).any():
            raise FitlineError(
                f"Cross-entropy on {self.outputs} outputs needs each row's class in y: "
                f"a whole number from 0 to {self.outputs - 1}, or a row of zeros with one 1."
            )
        return y.reshape(-1, 1)


@dataclass(frozen=True)
class Penalty:
    """Adds l1·|w| + l2/2·w² for each weight to the loss of every batch. Biases are free.

    `input_scales` multiplies the first layer's weights, input by input, before they are penalized.
    """

    l1: float = 0.0
    l2: float = 0.0
    input_scales: ArrayLike = 1.0
    through_origin: bool = False  # holds the last layer's biases at zero

    def __post_init__(self) -> None:
        checks.not_negative("l1", self.l1)
        checks.not_negative("l2", self.l2)

    def by_parameter(self, parameters: Sequence[Array]) -> tuple[list[Array], list[Array]]:
        """The L1 strengths and the L2 strengths, each to broadcast over its parameter."""
        first = np.abs(as_numbers("input_scales", self.input_scales, np.float64))
        if first.shape not in [(), parameters[0].shape[1:]] or not np.isfinite(first).all():
            raise FitlineError("input_scales must hold one finite number for each input.")
        scales = [first, *(np.array(float(array.ndim == 2)) for array in parameters[1:])]
        l1 = [self.l1 * scale for scale in scales]
        if self.through_origin:
            l1[-1] = np.array(_IRRESISTIBLE)
        return l1, [self.l2 * scale**2 for scale in scales]

    def value(self, parameters: Sequence[Array]) -> float:
        terms = zip(parameters, *self.by_parameter(parameters), strict=True)
        return sum(float((l1 * np.abs(w) + l2 / 2 * w * w).sum()) for w, l1, l2 in terms)
