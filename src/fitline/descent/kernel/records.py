"""The records through which Python and the kernel talk, and the codes that they hold.

Choices are integer codes because a function passed as an argument would defeat Numba's cache.
Arrays travel as addresses, so one compilation serves writable and read-only arrays alike.
"""

from functools import cache
from typing import Any

import numpy as np

from fitline.descent.layers import ACTIVATIONS

RELU, TANH, SIGMOID, LINEAR = map(ACTIVATIONS.index, ("relu", "tanh", "sigmoid", "none"))
SQUARED, ABSOLUTE, HUBER, LOGISTIC, SOFTMAX = range(5)
PLAIN, ADAM, RMSPROP = range(3)

# What a call does with its rows. The last two need none.
TRAIN, DIFFERENTIATE, SCORE, UPDATE, ASSIST = range(5)
# The states of the mailbox between the leading thread and its assistant.
IDLE, OFFERED, TAKEN, CLOSED = range(4)

# Rows go through the layers this many at a time, so that their values stay in the cache.
SLAB_ROWS = 128


def _record(**fields: tuple[Any, str]) -> np.dtype[np.void]:
    named = [(name, kind) for kind, names in fields.values() for name in names.split()]
    return np.dtype(named, align=True)


# One layer as one thread sees it. A pitch is the distance between two rows of a matrix.
LAYER = _record(
    shape=(np.int64, "inputs outputs input_pitch output_pitch activation"),
    offsets_among_parameters=(np.int64, "weights biases"),
    addresses=(np.int64, "flipped_weights values_in values_out slopes_in slopes_out"),
)


@cache
def job_record(real: np.dtype[Any]) -> np.dtype[np.void]:
    """The whole of one training run. Its type tells the kernel which precision to compile for."""
    return _record(
        network=(np.int64, "depth size is_line shares"),
        addresses=(np.int64, "parameters gradients first_moment second_moment l1 l2"),
        fixtures=(np.int64, "zeros ones mailbox"),
        rows=(np.int64, "x y row_weights order row_count inputs targets rows_ahead"),
        batches=(np.int64, "batch_size stretch ends_epoch batch_losses averages"),
        loss=(np.int64, "loss_code terms_per_row"),
        bounds=(np.float64, "threshold baseline ceiling"),
        rule=(np.int64, "rule"),
        settings=(real, "one rate momentum gradient_share memory square_share epsilon decay"),
        adam=(np.float64, "beta1 beta2 beta1_power beta2_power"),
        this_step=(real, "scale step_size pull_size correction"),
        progress=(np.int64, "position filled steps diverged"),
        totals=(np.float64, "batch_loss total_loss"),
        offer=(np.int64, "assisted patience task task_start task_stop"),
        answer=(np.float64, "task_loss"),
    )
