# mypy: ignore-errors
"""The loss of a range of rows and the sum of their gradients: forward, then backward."""

import numpy as np

from fitline.descent.kernel import records as code
from fitline.descent.kernel.formulas import (
    activate,
    loss_and_slope,
    softmax_loss_and_slopes,
    through_activation,
)
from fitline.descent.kernel.products import dot, flip, multiply
from fitline.descent.kernel.vectors import (
    compiled,
    indices,
    inlined,
    keep_first,
    lane_count,
    load,
    load_first,
    merged,
    prefetch,
    reals,
    shift,
    store,
    zero_vector,
)

# With fewer rows or outputs than this, dot products cost less than transposing the weights.
FEW = 4
# Numba would compile `multiply` anew for each literal that it is passed.
ZERO, ONE = np.int64(0), np.int64(1)


@inlined
def _row_at(job, position):
    return int(indices(job.order)[position]) if job.order else position


@inlined
def _fetch_ahead(job, position, stop):
    """Shuffled rows miss the cache, and asking for each one early overlaps the waits.

    Return a later row's inputs, for the caller to prefetch vector by vector as it reads its own.
    """
    ahead = position + job.rows_ahead
    if job.assisted and ahead >= stop:
        ahead += job.batch_size // 2  # past the other thread's share
    row = _row_at(job, ahead if ahead < job.row_count else position)
    x = shift(reals(job, job.x), row * job.inputs)
    # The end of the last vector: some processors wait even for the lanes that are masked off.
    prefetch(x, (job.inputs - 1) | (lane_count(x) - 1))
    prefetch(reals(job, job.y), row * job.targets)
    if job.row_weights:
        prefetch(reals(job, job.row_weights), row)
    return x


@inlined
def _weight_of(job, row):
    return reals(job, job.row_weights)[row] if job.row_weights else job.one


@inlined
def _clear(gradients, count):
    for i in range(0, count, lane_count(gradients)):
        store(gradients, i, zero_vector(gradients))


@inlined
def through_line(job, layer, gradients, start, stop):
    """One linear unit needs no matrices: each row is read once, where it lies."""
    weights = reals(job, job.parameters)
    fresh = job.filled == 0
    total = 0.0
    for position in range(start, stop):
        later = _fetch_ahead(job, position, stop)
        row = _row_at(job, position)
        x = shift(reals(job, job.x), row * job.inputs)
        prediction = dot(weights, x, job.inputs) + weights[layer.biases]
        loss, slope = loss_and_slope(job, prediction, reals(job, job.y)[row])
        if job.row_weights:
            loss, slope = loss * _weight_of(job, row), slope * _weight_of(job, row)
        total += loss
        i = 0
        while i < job.inputs:
            prefetch(later, i)
            share = load_first(x, i, job.inputs - i) * slope
            store(gradients, i, share if fresh else share + load(gradients, i))
            i += lane_count(x)
        # A whole vector, because the update's wide load would stall on a narrow store.
        share = keep_first(zero_vector(x) + slope, 1)
        store(gradients, layer.biases, share if fresh else share + load(gradients, layer.biases))
        fresh = False
    return total


@inlined
def _gather(job, layer, start, rows, stop):
    values = reals(job, layer.values_in)
    for slot in range(rows):
        later = _fetch_ahead(job, start + slot, stop)
        x = shift(reals(job, job.x), _row_at(job, start + slot) * job.inputs)
        i = 0
        while i < job.inputs:
            prefetch(later, i)
            store(values, slot * layer.input_pitch + i, load_first(x, i, job.inputs - i))
            i += lane_count(x)


@merged
def _forward(job, layer, rows, flipped):
    weights = shift(reals(job, job.parameters), layer.weights)
    biases = shift(reals(job, job.parameters), layer.biases)
    below, values = reals(job, layer.values_in), reals(job, layer.values_out)
    if flipped and layer.outputs >= FEW:
        multiply(
            (below, layer.input_pitch, ONE),
            (reals(job, layer.flipped_weights), layer.output_pitch),
            (biases, ZERO),
            (values, layer.output_pitch),
            rows,
            layer.inputs,
            layer.outputs,
        )
    else:
        for unit in range(layer.outputs):
            own = shift(weights, unit * layer.input_pitch)
            for slot in range(rows):
                score = dot(own, shift(below, slot * layer.input_pitch), layer.inputs)
                values[slot * layer.output_pitch + unit] = score + biases[unit]
    activate(layer.activation, values, layer.output_pitch, rows, layer.outputs)


@inlined
def _judge(job, layer, start, rows):
    """Return the rows' loss, and leave its slopes by the last layer's outputs."""
    total = 0.0
    for slot in range(rows):
        row = _row_at(job, start + slot)
        weight, targets = _weight_of(job, row), shift(reals(job, job.y), row * job.targets)
        values = shift(reals(job, layer.values_out), slot * layer.output_pitch)
        slopes = shift(reals(job, layer.slopes_out), slot * layer.output_pitch)
        if job.loss_code == code.SOFTMAX:
            target = int(targets[0])
            total += weight * softmax_loss_and_slopes(values, slopes, layer.outputs, target, weight)
        else:
            for unit in range(layer.outputs):
                loss, slope = loss_and_slope(job, values[unit], targets[unit])
                total += weight * loss
                slopes[unit] = weight * slope
    return total


@merged
def _backward(job, layer, gradients, rows, fresh):
    slopes, in_pitch, out_pitch = (
        reals(job, layer.slopes_out),
        layer.input_pitch,
        layer.output_pitch,
    )
    through_activation(layer.activation, reals(job, layer.values_out), slopes, rows * out_pitch)
    nothing = (reals(job, job.zeros), ZERO)
    by_weights = (shift(gradients, layer.weights), in_pitch)
    by_biases = (shift(gradients, layer.biases), ZERO)
    flipped_slopes, below = (slopes, ONE, out_pitch), (reals(job, layer.values_in), in_pitch)
    begun = nothing if fresh else by_weights
    multiply(flipped_slopes, below, begun, by_weights, layer.outputs, rows, layer.inputs)
    ones = (reals(job, job.ones), ZERO, ZERO)
    begun = nothing if fresh else by_biases
    multiply(ones, (slopes, out_pitch), begun, by_biases, ONE, rows, layer.outputs)
    if layer.slopes_in:
        weights = (shift(reals(job, job.parameters), layer.weights), in_pitch)
        passed = (reals(job, layer.slopes_in), in_pitch)
        multiply(
            (slopes, out_pitch, ONE), weights, nothing, passed, rows, layer.outputs, layer.inputs
        )


@compiled
def through_network(job, layers, gradients, start, stop, learning, already_flipped):
    flipped = stop - start >= FEW
    if flipped and not already_flipped:
        for index in range(job.depth):
            layer = layers[index]
            if layer.outputs >= FEW:
                weights = shift(reals(job, job.parameters), layer.weights)
                result = reals(job, layer.flipped_weights)
                flip(
                    weights,
                    layer.input_pitch,
                    result,
                    layer.output_pitch,
                    layer.outputs,
                    layer.inputs,
                )
    total = 0.0
    for first in range(start, stop, code.SLAB_ROWS):
        rows = stop - first if stop - first < code.SLAB_ROWS else code.SLAB_ROWS
        _gather(job, layers[0], first, rows, stop)
        for index in range(job.depth):
            _forward(job, layers[index], rows, flipped)
        total += _judge(job, layers[job.depth - 1], first, rows)
        if learning:
            for index in range(job.depth - 1, -1, -1):
                _backward(job, layers[index], gradients, rows, job.filled == 0 and first == start)
    return total


@merged
def through_rows(job, layers, share, start, stop, learning, already_flipped):
    """Add the rows' gradients to one of the batch's two sums, and return their loss."""
    gradients = shift(reals(job, job.gradients), share * job.size)
    if start == stop and job.filled == 0:
        _clear(gradients, job.size)
    if job.is_line:
        return through_line(job, layers[0], gradients, start, stop)
    return through_network(job, layers, gradients, start, stop, learning, already_flipped)
