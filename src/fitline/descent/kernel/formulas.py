# mypy: ignore-errors
"""The kernel's mathematics: activations, losses and update rules, each beside its derivative."""

import math

import numpy as np
from numba.extending import register_jitable

from fitline import losses
from fitline.descent.kernel import records as code
from fitline.descent.kernel.vectors import (
    OPTIONS,
    VECTOR_BYTES,
    at_least,
    at_most,
    inlined,
    keep_first,
    lane_count,
    load,
    magnitude,
    nearest_whole,
    power_of_two,
    reals,
    square_root,
    store,
    where_positive,
    zero_vector,
)

for _function in vars(losses).values():
    if getattr(_function, "__module__", None) == losses.__name__:
        register_jitable(forceinline=True, **OPTIONS)(_function)

# log(2) in two parts, the first so short that its multiples are exact even in float32.
LOG2_HEAD, LOG2_TAIL = 0.693359375, -2.1219444005469058e-4
# A dead unit's moments decay into subnormal numbers, which many processors handle 100 times slower.
NEGLIGIBLE = 1e-35


@inlined
def _expm1(x, lanes):
    """exp(x) - 1: a power of two times a Taylor series that is as long as the precision needs."""
    x = at_most(at_least(x, -80.0), 80.0)
    exponent = nearest_whole(x * (1 / math.log(2)))
    rest = x - exponent * LOG2_HEAD - exponent * LOG2_TAIL
    series = rest
    for term in range(7 if lanes * 4 == VECTOR_BYTES else 13, 1, -1):
        series = rest + series * (rest * (1 / term))
    power = power_of_two(exponent)
    return power * series + (power - 1.0)


@inlined
def activate(activation, values, pitch, rows, units):
    lanes = lane_count(values)
    if activation == code.RELU:
        for i in range(0, rows * pitch, lanes):
            store(values, i, at_least(load(values, i), 0.0))
    elif activation != code.LINEAR:
        steepness = 2.0 if activation == code.TANH else -1.0
        for row in range(rows):
            for unit in range(0, units, lanes):
                grown = _expm1(load(values, row * pitch + unit) * steepness, lanes)
                value = grown / (grown + 2.0) if activation == code.TANH else 1.0 / (grown + 2.0)
                store(values, row * pitch + unit, keep_first(value, units - unit))


@inlined
def through_activation(activation, values, slopes, count):
    """Multiply the slopes by the activation's derivative, which its own output gives."""
    if activation == code.LINEAR:
        return
    for i in range(0, count, lane_count(values)):
        value, slope = load(values, i), load(slopes, i)
        if activation == code.RELU:
            store(slopes, i, where_positive(value, slope))
        elif activation == code.TANH:
            store(slopes, i, slope * (1.0 - value * value))
        else:
            store(slopes, i, slope * value * (1.0 - value))


@inlined
def loss_and_slope(job, prediction, target):
    """The loss is summed in float64, so that it is still finite when divergence is reported."""
    residual = prediction - target
    if job.loss_code == code.SQUARED:
        return losses.squared(np.float64(residual)), losses.squared_slope(residual)
    if job.loss_code == code.ABSOLUTE:
        loss, slope = losses.absolute(residual), losses.absolute_slope(residual)
    elif job.loss_code == code.HUBER:
        loss = losses.huber(residual, job.threshold)
        slope = losses.huber_slope(residual, job.threshold)
    else:
        loss, slope = losses.logistic(prediction, target), losses.logistic_slope(prediction, target)
    return loss, type(residual)(slope)


@inlined
def softmax_loss_and_slopes(scores, slopes, classes, target, weight):
    top = scores[0]
    for k in range(classes):
        if scores[k] > top:
            top = scores[k]
    total = 0.0
    for k in range(classes):
        total += math.exp(scores[k] - top)
    log_total = top + math.log(total)
    for k in range(classes):
        slopes[k] = weight * losses.softmax_slope(log_total, scores[k], k == target)
    return losses.softmax_loss(log_total, scores[target])


@inlined
def _remember(moments, i, value):
    store(moments, i, where_positive(magnitude(value) - NEGLIGIBLE, value))
    return value


@inlined
def begin_step(job):
    """Adam's moments start at zero, and it corrects for that."""
    if job.rule == code.ADAM:
        job.beta1_power = job.beta1_power * job.beta1 if job.beta1_power > NEGLIGIBLE else 0.0
        job.beta2_power = job.beta2_power * job.beta2 if job.beta2_power > NEGLIGIBLE else 0.0
        job.step_size = job.rate / (1 - job.beta1_power)
        job.correction = 1 / math.sqrt(1 - job.beta2_power)


@inlined
def update(job, start, stop):
    """PyTorch's SGD, Adam and RMSprop, on a range of the parameters."""
    parameters, gradients = reals(job, job.parameters), reals(job, job.gradients)
    first, second = reals(job, job.first_moment), reals(job, job.second_moment)
    i = start
    while i < stop:
        weight, gradient = load(parameters, i), load(gradients, i)
        if job.shares == 2:
            gradient = gradient + load(gradients, job.size + i)
        gradient = gradient * job.scale + weight * job.decay
        if job.l2:
            gradient = gradient + weight * load(reals(job, job.l2), i)

        # `reach` is how far a steady gradient of 1 would move the weight in one step.
        if job.rule == code.PLAIN:
            direction, reach = gradient, job.one + zero_vector(parameters)
        else:
            square = load(second, i) * job.memory + gradient * gradient * job.square_share
            reach = 1.0 / (square_root(_remember(second, i, square)) * job.correction + job.epsilon)
            direction = gradient * reach if job.rule == code.RMSPROP else gradient
        if job.momentum:
            blend = load(first, i) * job.momentum + direction * job.gradient_share
            direction = _remember(first, i, blend)
        if job.rule == code.ADAM:
            direction = direction * reach
        weight = weight - direction * job.step_size

        if job.l1:  # a proximal step, which unlike a subgradient lands on exactly zero
            pull = load(reals(job, job.l1), i) * reach * job.pull_size
            weight = weight - at_most(at_least(weight, 0.0 - pull), pull)
        store(parameters, i, weight)
        i += lane_count(parameters)
