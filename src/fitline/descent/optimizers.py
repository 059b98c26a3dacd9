"""SGD, Adam and RMSprop, with PyTorch's defaults. Their arithmetic is in `kernel/formulas.py`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from fitline.descent import checks
from fitline.descent.kernel import records as code
from fitline.descent.kernel.packing import Packing, aligned_zeros
from fitline.descent.layers import Array
from fitline.descent.rows import as_numbers, require_finite
from fitline.errors import FitlineError


@dataclass
class State:
    """What an optimizer remembers: two moments of the gradient, and Adam's powers of its betas."""

    packing: Packing
    moments: Array
    powers: tuple[float, float] = (1.0, 1.0)

    @property
    def addresses(self) -> tuple[int, int]:
        start = self.moments.ctypes.data
        return start, start + self.moments.nbytes // 2


@dataclass(eq=False)
class Optimizer:
    """It keeps its state from one `step` or `fit` to the next. `lr` may be changed at any time."""

    lr: float
    weight_decay: float = field(default=0.0, kw_only=True)
    _state: State | None = field(default=None, init=False, repr=False)
    name: ClassVar[str]

    def __post_init__(self) -> None:
        self.settings()

    def step(self, parameters: Sequence[Array], gradients: Sequence[ArrayLike]) -> None:
        """Move the parameters, in place, against their gradients."""
        from fitline.descent.kernel.workspace import step_once

        kinds = {array.dtype.name if _is_parameter(array) else "" for array in parameters}
        if kinds not in ({"float32"}, {"float64"}):
            raise FitlineError(
                "step needs a list of writable vectors or matrices, all float64 or all float32, "
                "such as net.parameters."
            )
        arrays = [as_numbers("A gradient", gradient, parameters[0].dtype) for gradient in gradients]
        given, wanted = ([array.shape for array in group] for group in (arrays, parameters))
        if given != wanted:
            raise FitlineError(f"The gradients have shapes {given}, but must have {wanted}.")
        for index, array in enumerate(arrays):
            require_finite(f"gradients[{index}]", array)
        step_once(self, parameters, arrays)

    def reset(self) -> None:
        """Forget all earlier steps."""
        self._state = None

    def state_for(self, packing: Packing) -> State:
        if self._state is None:
            self._state = State(packing, aligned_zeros(2 * packing.size, packing.dtype))
        known = self._state.packing
        if (known.shapes, known.dtype) != (packing.shapes, packing.dtype):
            raise FitlineError(
                "This optimizer holds another network's state. Make a new one, or call reset()."
            )
        return self._state

    def settings(self) -> dict[str, float]:
        """The fields of the kernel's job that describe this optimizer."""
        rate = checks.not_negative("lr", self.lr)
        decay = checks.not_negative("weight_decay", self.weight_decay)
        own = {"gradient_share": 1.0, "correction": 1.0, **self._own_settings()}
        # Momentum lengthens a steady step, and the L1 penalty must pull as much harder.
        pull = rate * own["gradient_share"] / (1 - own["momentum"])
        return {"rate": rate, "step_size": rate, "pull_size": pull, "decay": decay, **own}

    def _own_settings(self) -> dict[str, float]:
        raise NotImplementedError


def _is_parameter(array: object) -> bool:
    return isinstance(array, np.ndarray) and array.ndim in (1, 2) and array.flags.writeable


def _square_settings(name: str, memory: object, eps: object) -> dict[str, float]:
    kept = checks.fraction(name, memory)
    # An epsilon that rounded to 0 in float32 would divide 0 by 0.
    return {
        "memory": kept,
        "square_share": 1 - kept,
        "epsilon": max(checks.positive("eps", eps), 1e-37),
    }


@dataclass(eq=False)
class SGD(Optimizer):
    """v = momentum·v + g, then w -= lr·v."""

    lr: float = 0.001
    momentum: float = 0.0
    name = "sgd"

    def _own_settings(self) -> dict[str, float]:
        return {"rule": code.PLAIN, "momentum": checks.fraction("momentum", self.momentum)}


@dataclass(eq=False)
class Adam(Optimizer):
    """m and v are running means of g and g², corrected for their start; w -= lr·m/(√v + eps)."""

    lr: float = 0.001
    betas: tuple[float, float] = (0.9, 0.999)
    eps: float = 1e-8
    name = "adam"

    def _own_settings(self) -> dict[str, float]:
        if np.shape(self.betas) != (2,):
            raise FitlineError(
                f"betas must be two numbers, such as (0.9, 0.999), not {self.betas!r}."
            )
        first, second = (checks.fraction("Each of betas", beta) for beta in self.betas)
        means = {"momentum": first, "gradient_share": 1 - first, "beta1": first, "beta2": second}
        return {"rule": code.ADAM, **means, **_square_settings("Each of betas", second, self.eps)}


@dataclass(eq=False)
class RMSprop(Optimizer):
    """v = alpha·v + (1 - alpha)·g², then SGD's step on g / (√v + eps)."""

    lr: float = 0.01
    alpha: float = 0.99
    eps: float = 1e-8
    momentum: float = 0.0
    name = "rmsprop"

    def _own_settings(self) -> dict[str, float]:
        momentum = checks.fraction("momentum", self.momentum)
        squares = _square_settings("alpha", self.alpha, self.eps)
        return {"rule": code.RMSPROP, "momentum": momentum, **squares}


OPTIMIZERS: dict[str, type[SGD | Adam | RMSprop]] = {
    kind.name: kind for kind in (SGD, Adam, RMSprop)
}


def optimizer_from(choice: Optimizer | str) -> Optimizer:
    if isinstance(choice, Optimizer):
        return choice
    if isinstance(choice, type):
        raise FitlineError(f"Pass an optimizer, not its class: {choice.__name__}(lr=0.01).")
    return OPTIMIZERS[checks.one_of("optimizer", choice, list(OPTIMIZERS))]()
