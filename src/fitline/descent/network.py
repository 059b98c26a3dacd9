"""The literal level: a stack of dense layers. Nothing is scaled, split or stopped early."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from fitline import limits
from fitline.descent import checks
from fitline.descent.layers import Array, Dense, forward
from fitline.descent.objectives import Loss, Objective, Penalty
from fitline.descent.optimizers import Optimizer, optimizer_from
from fitline.descent.progress import DivergedError, History, OnEpoch, asks_to_stop
from fitline.descent.rows import (
    ENDLESS,
    Rows,
    Source,
    as_columns,
    as_numbers,
    generator_from,
    relative_weights,
    require_finite,
)
from fitline.errors import FitlineError, counted

if TYPE_CHECKING:
    from fitline.descent.trainer import Trainer


class _Text(str):
    """Shows as itself at a prompt or in a notebook."""

    __repr__ = str.__str__


class Sequential:
    """Dense layers, one after another, with PyTorch's arithmetic step for step.

    Weights and biases start uniform within ±1/√inputs of their layer, drawn from `seed`.
    """

    def __init__(
        self, layers: Sequence[Dense], inputs: int, seed: int = 0, dtype: DTypeLike = "float64"
    ) -> None:
        if not isinstance(layers, Sequence) or {type(layer) for layer in layers} != {Dense}:
            raise FitlineError("layers must be a list of one or more Dense, such as [Dense(1)].")
        self.layers = tuple(layers)
        self.inputs = checks.whole("inputs", inputs)
        self.dtype = _precision(dtype)
        self._generator = generator_from(seed)
        widths = [self.inputs, *(layer.outputs for layer in layers)]
        shapes = list(zip(widths[1:], widths, strict=False))
        if (count := sum(rows * (columns + 1) for rows, columns in shapes)) > limits.PARAMETERS:
            raise FitlineError(
                f"This network has {count:,} parameters, and the limit is {limits.PARAMETERS:,}. "
                "Use fewer or narrower layers."
            )
        self._parameters: list[Array] = [
            (self._generator.uniform(-1, 1, shape) / columns**0.5).astype(self.dtype)
            for rows, columns in shapes
            for shape in [(rows, columns), (rows,)]
        ]
        self._arrays = tuple(self._parameters)

    @property
    def parameters(self) -> list[Array]:
        """[W1, b1, W2, b2, ...], with each W as (outputs, inputs). Write to them freely."""
        self._take(self._parameters)
        return self._parameters

    @parameters.setter
    def parameters(self, values: Sequence[ArrayLike]) -> None:
        self._take(values)

    def _take(self, values: Sequence[ArrayLike]) -> None:
        """Copy in whatever has replaced the network's own arrays, so that those never change."""
        values = list(values)
        self._parameters[:] = self._arrays
        if list(map(id, values)) == list(map(id, self._arrays)):
            return
        arrays = [as_numbers("A parameter", value, self.dtype).copy() for value in values]
        given, wanted = ([array.shape for array in group] for group in (arrays, self._arrays))
        if given != wanted:
            raise FitlineError(f"The parameters must have the shapes {wanted}, not {given}.")
        for own, array in zip(self._arrays, arrays, strict=True):
            own[...] = array

    def _finite_parameters(self) -> list[Array]:
        for index, array in enumerate(self.parameters):
            if not np.isfinite(array).all():
                raise FitlineError(f"parameters[{index}] holds NaN or infinity. Set it to numbers.")
        return list(self._arrays)

    @property
    def activations(self) -> tuple[str, ...]:
        return tuple(layer.activation for layer in self.layers)

    def objective(self, loss: Loss | str) -> Objective:
        return Objective.of(loss, self.activations, self.layers[-1].outputs)

    def __repr__(self) -> str:
        return f"Sequential({list(self.layers)}, inputs={self.inputs}, dtype='{self.dtype}')"

    def summary(self) -> str:
        """A table of the layers."""
        lines = [f"{'layer':<7}{'inputs':>8}{'outputs':>9}  {'activation':<10}{'parameters':>12}"]
        for index, layer in enumerate(self.layers):
            outputs, inputs = self._arrays[2 * index].shape
            sizes = f"{index + 1:<7}{inputs:>8,}{outputs:>9,}"
            lines.append(f"{sizes}  {layer.activation:<10}{outputs * (inputs + 1):>12,}")
        total = counted(sum(array.size for array in self._arrays), "parameter")
        return _Text("\n".join([*lines, f"{total}, {self.dtype}"]))

    def predict(self, X: ArrayLike) -> Array:
        """The last layer's outputs, as (rows, outputs)."""
        x = as_columns("X", X, self.inputs, self.dtype, "input")
        require_finite("X", x)
        return forward(self._finite_parameters(), self.activations, x)

    def gradients(
        self, X: ArrayLike, y: ArrayLike, loss: Loss | str = "mse", weights: ArrayLike | None = None
    ) -> tuple[float, list[Array]]:
        """The loss of these rows, and its derivative by each of `parameters`."""
        from fitline.descent.kernel.workspace import Workspace

        parameters, objective = self._finite_parameters(), self.objective(loss)
        rows = objective.checked(self._rows(X, y, weights), parameters[0])
        require_finite("X", rows.x)
        value, gradients = Workspace(parameters, objective, len(rows)).loss_and_gradients(rows)
        if not (np.isfinite(value) and all(np.isfinite(array).all() for array in gradients)):
            raise DivergedError(
                "Training diverged: the loss or its gradient overflowed.",
                "Lower the learning rate, or standardize X and y.",
            )
        return value, gradients

    def _rows(self, X: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None) -> Rows:
        x = as_columns("X", X, self.inputs, self.dtype, "input")
        return Rows(x, as_numbers("y", y, self.dtype), relative_weights(weights))

    def _validation_rows(self, validation: Any) -> Rows | None:
        if validation is None:
            return None
        if not isinstance(validation, tuple | list) or len(validation) not in (2, 3):
            raise FitlineError("validation must be (X, y) or (X, y, weights).")
        try:
            rows = self._rows(*validation)
            require_finite("X", rows.x)
        except FitlineError as error:
            raise FitlineError(f"In validation, {error}") from None
        return rows

    def trainer(
        self,
        X: ArrayLike | Source,
        y: ArrayLike | None = None,
        *,
        loss: Loss | str = "mse",
        optimizer: Optimizer | str = "sgd",
        epochs: int = 1,
        batch_size: int | None = 32,
        shuffle: bool = True,
        seed: int | np.random.Generator | None = None,
        weights: ArrayLike | None = None,
        penalty: Penalty | None = None,
        validation: tuple[ArrayLike, ...] | None = None,
        record_batches: bool = False,
    ) -> "Trainer":
        """Training that advances when asked, and yields snapshots.

        X may instead be a source of chunks, with no y. A `batch_size` of None means all rows.
        Shuffling draws from `seed`, or else goes on drawing from the network's own.
        """
        from fitline.descent.trainer import Course, Trainer

        if callable(X) != (y is None) or (callable(X) and weights is not None):
            raise FitlineError("Give X and y, or else only a source whose chunks hold them.")
        rows = X if callable(X) else self._rows(X, y, weights)  # type: ignore[arg-type]
        generator = self._generator if seed is None else generator_from(seed)
        size = ENDLESS if batch_size is None else checks.whole("batch_size", batch_size)
        course = Course(
            checks.whole("epochs", epochs),
            min(size, ENDLESS),
            generator if shuffle else None,
            record_batches,
        )
        chosen = self._finite_parameters(), self.objective(loss), optimizer_from(optimizer)
        return Trainer(*chosen, rows, course, self._validation_rows(validation), penalty)

    def fit(
        self,
        X: ArrayLike | Source,
        y: ArrayLike | None = None,
        *,
        on_epoch: OnEpoch | None = None,
        on_batch: Callable[[float], object] | None = None,
        **options: Any,
    ) -> History:
        """Train to the end, with the options of `trainer`.

        `on_epoch` is shown a snapshot after each epoch, and stops the run by returning True.
        `on_batch` is told each batch's loss, once its step is taken.
        """
        trainer = self.trainer(X, y, **options)
        while not trainer.finished:
            snapshot = trainer.advance(1 if on_batch else None)
            if on_batch and len(snapshot.batch_losses):
                on_batch(snapshot.batch_losses.item())
            if on_epoch and snapshot.ends_epoch and asks_to_stop(on_epoch(snapshot)):
                break
            self._take(self._parameters)  # a callback may have replaced one
        return trainer.history


def _precision(dtype: DTypeLike) -> np.dtype[Any]:
    for name in ("float64", "float32"):
        if dtype in (name, np.dtype(name).type) or (isinstance(dtype, np.dtype) and dtype == name):
            return np.dtype(name)
    raise FitlineError(f"dtype must be 'float64' or 'float32', not {dtype!r}.")
