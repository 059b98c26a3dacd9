"""The kernel's Python side: it owns the memory, fills in the records and makes the calls."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from fitline.descent.kernel import records as code
from fitline.descent.kernel.assistant import Assistant
from fitline.descent.kernel.compiling import runner, shuffler
from fitline.descent.kernel.packing import Packing, aligned_zeros
from fitline.descent.layers import ACTIVATIONS, Array
from fitline.descent.objectives import Objective, Penalty
from fitline.descent.optimizers import Optimizer
from fitline.descent.rows import ENDLESS, Rows

# Work is counted in parameters times rows, with an allowance for fetching each row.
ROW_WORK, INPUT_WORK = 400, 8
BYTES_AHEAD, ROWS_AHEAD = 6144, 32
WORK_PER_CALL = 400_000_000  # about 20 ms, which bounds the wait for Ctrl-C and Pause
WORK_TO_SHARE = 100_000
ROWS_TO_SHARE = 32
SPINS = 10_000  # a thread's least patience with the other: about 0.2 ms
# Past this many rows a batch is summed slab by slab, which keeps float32's rounding small.
LONGEST_PLAIN_SUM = 16_384
ROWS_PER_SHUFFLE_CALL = 4_000_000


def _address(array: Array | None) -> int:
    return 0 if array is None else int(array.ctypes.data)


def shuffled_order(count: int, generator: np.random.Generator) -> Array:
    order = np.empty(count, np.uint32)
    key = generator.bit_generator.random_raw()
    for start in range(0, count, ROWS_PER_SHUFFLE_CALL):
        shuffler()(order, key, start, min(start + ROWS_PER_SHUFFLE_CALL, count))
    return order


def _use_optimizer(job: Any, optimizer: Optimizer, packing: Packing) -> None:
    state = optimizer.state_for(packing)
    job["first_moment"], job["second_moment"] = state.addresses
    job["beta1_power"], job["beta2_power"] = state.powers
    for name, value in optimizer.settings().items():
        job[name] = value


def _keep_powers(job: Any, optimizer: Optimizer, packing: Packing) -> None:
    optimizer.state_for(packing).powers = job["beta1_power"], job["beta2_power"]


def step_once(
    optimizer: Optimizer, parameters: Sequence[Array], gradients: Sequence[Array]
) -> None:
    """The kernel's update, on arrays of the caller's own."""
    packing = Packing([array.shape for array in parameters], parameters[0].dtype)
    flat, flat_gradients = packing.packed(parameters), packing.packed(gradients)
    jobs = np.zeros(1, code.job_record(packing.dtype))
    job = jobs[0]
    job["parameters"], job["gradients"] = _address(flat), _address(flat_gradients)
    job["size"], job["shares"], job["one"], job["scale"] = packing.size, 1, 1, 1
    _use_optimizer(job, optimizer, packing)
    runner(packing.dtype)(jobs, np.zeros(1, code.LAYER), code.UPDATE, 1, 1)
    _keep_powers(job, optimizer, packing)
    for array, stepped in zip(parameters, packing.views(flat), strict=True):
        array[...] = stepped


class Workspace:
    """One network's memory in the kernel, with the place reached in its rows and its batch."""

    def __init__(self, parameters: Sequence[Array], objective: Objective, batch_size: int) -> None:
        self.packing = packing = Packing([array.shape for array in parameters], parameters[0].dtype)
        self._run = runner(packing.dtype)
        self._jobs = aligned_zeros(1, code.job_record(packing.dtype))
        self.job = job = self._jobs[0]
        self._held: dict[object, Array | None] = {}  # the kernel has only their addresses

        row_work = packing.size + ROW_WORK + INPUT_WORK * parameters[0].shape[1]
        shared = batch_size >= ROWS_TO_SHARE and batch_size * row_work >= WORK_TO_SHARE
        self._rows_per_call = max(WORK_PER_CALL // row_work, 1)
        job["depth"], job["size"] = len(objective.activations), packing.size
        job["shares"], job["one"] = 1 + shared, 1
        job["inputs"], job["batch_size"] = parameters[0].shape[1], batch_size
        job["rows_ahead"] = min(1 + BYTES_AHEAD // parameters[0][0].nbytes, ROWS_AHEAD)
        job["stretch"] = max(self._rows_per_call, 2 * code.SLAB_ROWS)
        job["patience"] = SPINS + min(batch_size, int(job["stretch"])) * row_work // 400
        is_line = objective.activations == ("none",) and len(parameters[1]) == 1
        job["is_line"] = is_line and batch_size <= LONGEST_PLAIN_SUM
        job["loss_code"], job["threshold"] = objective.code, objective.threshold
        job["terms_per_row"], job["averages"] = objective.terms_per_row, objective.averages

        widest = packing.pitch(max(max(shape) for shape in packing.shapes))
        # Transposing reads whole squares, and so may read past the last layer.
        self._flat = self._hold("parameters", self._zeros(packing.size + packing.line * widest))
        self.parameters = packing.views(self._flat)
        self._gradients = self._hold("gradients", self._zeros(packing.size * (1 + shared)))
        self._hold("zeros", self._zeros(widest))
        self._hold("ones", np.ones(1, packing.dtype))
        slab = min(batch_size, code.SLAB_ROWS)
        self._layers = self._new_layers(objective.activations, slab)
        self._assistant = self._new_assistant(objective.activations, slab) if shared else None
        self.load(parameters)

    def _zeros(self, count: int) -> Array:
        return aligned_zeros(count, self.packing.dtype)

    def _hold(self, field: str, array: Any) -> Any:
        self._held[field], self.job[field] = array, _address(array)
        return array

    def _scratch(self, count: int) -> int:
        array = self._held[len(self._held)] = self._zeros(count)
        return _address(array)

    def _new_layers(self, activations: Sequence[str], slab: int) -> Array:
        """One thread's records of the layers, with scratch memory of its own."""
        packing, layers = self.packing, np.zeros(len(activations), code.LAYER)
        values, slopes = self._scratch(slab * packing.pitch(packing.shapes[0][1])), 0
        for index, layer in enumerate(layers):
            layer["outputs"], layer["inputs"] = outputs, inputs = packing.shapes[2 * index]
            layer["weights"], layer["biases"] = packing.offsets[2 * index : 2 * index + 2]
            layer["input_pitch"], layer["output_pitch"] = (
                packing.pitch(inputs),
                packing.pitch(outputs),
            )
            layer["activation"] = ACTIVATIONS.index(activations[index])
            layer["flipped_weights"] = self._scratch(packing.pitch(inputs) * packing.pitch(outputs))
            layer["values_in"], layer["slopes_in"] = values, slopes
            values, slopes = (self._scratch(slab * packing.pitch(outputs)) for _ in range(2))
            layer["values_out"], layer["slopes_out"] = values, slopes
        return layers

    def _new_assistant(self, activations: Sequence[str], slab: int) -> Assistant:
        mailbox = self._hold("mailbox", aligned_zeros(1, np.int64))
        layers = self._new_layers(activations, slab)
        return Assistant(mailbox, partial(self._run, self._jobs, layers, code.ASSIST, 0, 0))

    def load(self, parameters: Sequence[Array]) -> None:
        for view, array in zip(self.parameters, parameters, strict=True):
            view[...] = array

    def is_finite(self) -> bool:
        return bool(np.isfinite(self._flat[: self.packing.size]).all())

    def penalize(self, penalty: Penalty) -> None:
        for field, strengths in zip(
            ("l1", "l2"), penalty.by_parameter(self.parameters), strict=True
        ):
            packed = self.packing.packed(strengths)
            self._hold(field, packed if packed.any() else None)

    def feed(self, rows: Rows, order: Array | None = None, ends_epoch: bool = True) -> None:
        """The rows must have passed `Objective.checked`: the kernel trusts their shapes."""
        for field, array in [("x", rows.x), ("y", rows.y), ("row_weights", rows.weights)]:
            self._hold(field, array)
        self._hold("order", order)
        job = self.job
        job["row_count"], job["targets"] = rows.y.shape
        job["position"], job["ends_epoch"] = 0, ends_epoch

    @property
    def rows_left(self) -> int:
        return int(self.job["row_count"] - self.job["position"])

    def _call(self, task: int, most_steps: int = ENDLESS) -> None:
        job, assistant, most_rows = self.job, self._assistant, self._rows_per_call
        if assistant and assistant.wants_trial:
            most_rows = most_rows // 8 + 1

        def lead(assisted: bool) -> int:
            job["assisted"], before = assisted, job["position"]
            self._run(self._jobs, self._layers, task, most_rows, most_steps)
            return int(job["position"] - before)

        if assistant:
            assistant.work(lead, min(self.rows_left, most_steps * int(job["batch_size"])))
        else:
            lead(False)

    def train(self, optimizer: Optimizer, most_steps: int) -> Array:
        """Take a bounded number of steps, and return the loss before each."""
        room = min(
            most_steps, self.rows_left // int(self.job["batch_size"]) + 2, self._rows_per_call
        )
        recorded = self._hold("batch_losses", np.empty(room))
        _use_optimizer(self.job, optimizer, self.packing)
        self._call(code.TRAIN, room)
        _keep_powers(self.job, optimizer, self.packing)
        return np.array(recorded[: self.job["steps"]])

    def total_loss(self, rows: Rows, task: int = code.SCORE) -> float:
        """The sum over rows and outputs, with no step taken. The batch size must cover the rows."""
        self.feed(rows)
        self.job["filled"] = self.job["total_loss"] = 0
        while self.rows_left:
            self._call(task)
        return float(self.job["total_loss"])

    def loss_and_gradients(self, rows: Rows) -> tuple[float, list[Array]]:
        job = self.job
        scale = 1 / int(len(rows) * job["terms_per_row"]) if job["averages"] else 1.0
        loss = self.total_loss(rows, code.DIFFERENTIATE) * scale
        summed = self._gradients.reshape(-1, self.packing.size).sum(axis=0)
        return loss, [view * scale for view in self.packing.views(summed)]
