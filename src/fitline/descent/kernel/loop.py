# mypy: ignore-errors
"""The kernel's entry points: the loop over batches, and the shuffle.

A large batch is always cut into the same two shares. The leading thread offers the second to an
assistant, and takes it back if nobody has come for it. So the result never depends on the threads,
and the leader never waits for an assistant that has not started. If either is kept waiting, the
other has lost its core, and they part.
"""

import numpy as np

from fitline.descent.kernel import records as code
from fitline.descent.kernel.backprop import through_line, through_rows
from fitline.descent.kernel.formulas import begin_step, update
from fitline.descent.kernel.vectors import (
    change_state,
    doubles,
    inlined,
    merged,
    read_state,
    reals,
    relax,
)

# A batch's loss may grow to this many times the first one's before the run counts as diverged.
GROWTH_LIMIT = 1e12
# Fewer parameters than this are updated faster than another thread can be told to.
SHARED_UPDATE = 4096


@merged
def _do_share(job, layers, task, share, start, stop, already_flipped):
    if task == code.UPDATE:
        update(job, start, stop)
        return 0.0
    return through_rows(job, layers, share, start, stop, task != code.SCORE, already_flipped)


@merged
def _in_shares(job, layers, task, start, middle, stop):
    job.task, job.task_start, job.task_stop = task, middle, stop
    offered = job.assisted and change_state(job.mailbox, code.IDLE, code.OFFERED)
    total = 0.0
    for share in range(job.shares):
        if share and offered and not change_state(job.mailbox, code.OFFERED, code.IDLE):
            spins = 0
            while read_state(job.mailbox) == code.TAKEN:
                relax()
                spins += 1
            if spins > job.patience:
                change_state(job.mailbox, code.IDLE, code.CLOSED)
            return total + job.task_loss
        first, last = (middle, stop) if share else (start, middle)
        total += _do_share(job, layers, task, share, first, last, share == 1)
    return total


@merged
def _assist(job, layers):
    share = job.shares - 1
    spins = 0
    while True:
        state = read_state(job.mailbox)
        if state == code.CLOSED:
            return
        relax()
        spins += 1
        if spins > job.patience:
            change_state(job.mailbox, code.IDLE, code.CLOSED)
        if state == code.OFFERED and change_state(job.mailbox, code.OFFERED, code.TAKEN):
            start, stop = job.task_start, job.task_stop
            job.task_loss = _do_share(job, layers, job.task, share, start, stop, share == 0)
            change_state(job.mailbox, code.TAKEN, code.IDLE)
            spins = 0


@inlined
def _close_batch(job):
    """Record the batch's loss, and say whether it is safe to step."""
    terms = job.filled * job.terms_per_row
    loss = job.batch_loss / terms
    if job.ceiling == 0:
        job.ceiling = GROWTH_LIMIT * (loss + job.baseline)
    if not loss < job.ceiling:
        job.diverged = True
        return False
    doubles(job.batch_losses)[job.steps] = loss
    job.scale = 1 / terms if job.averages else 1.0
    job.batch_loss, job.filled = 0.0, 0
    job.steps += 1
    return True


def run(jobs, layers, task, most_rows, most_steps):
    """Work from `job.position` until the rows, `most_rows` or `most_steps` run out.

    A batch may span calls and chunks of rows. Calls end only between stretches, whose edges are
    fixed, so pausing never changes the order of a sum.
    """
    job = jobs[0]
    if task == code.ASSIST:
        _assist(job, layers)
        return
    limit = job.position + most_rows
    job.steps = 0
    while job.steps < most_steps and job.position < limit:
        if job.assisted and job.steps and read_state(job.mailbox) == code.CLOSED:
            return
        if task != code.UPDATE:
            start = job.position
            rows = min(job.row_count - start, job.batch_size - job.filled, job.stretch)
            if rows == 0:
                return
            stop = start + rows
            if job.shares == 1 and job.is_line:
                loss = through_line(job, layers[0], reals(job, job.gradients), start, stop)
            else:
                middle = stop if job.shares == 1 else stop - rows // 2
                loss = _in_shares(job, layers, task, start, middle, stop)
            job.position, job.filled = stop, job.filled + rows
            job.batch_loss += loss
            job.total_loss += loss
            is_last = job.ends_epoch and stop == job.row_count
            if task != code.TRAIN or (job.filled < job.batch_size and not is_last):
                continue
            if not _close_batch(job):
                return
        else:
            job.steps += 1
        begin_step(job)
        if job.assisted and job.size >= SHARED_UPDATE:
            _in_shares(
                job, layers, np.int64(code.UPDATE), np.int64(0), job.size // 32 * 16, job.size
            )
        else:
            update(job, np.int64(0), job.size)


def shuffle(order, key, start, stop):
    """Part of an inside-out Fisher-Yates shuffle, drawing from the SplitMix64 generator."""
    for i in range(start, stop):
        bits = key + np.uint64(i) * np.uint64(0x9E3779B97F4A7C15)
        bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        other = ((bits >> np.uint64(32)) * np.uint64(i + 1)) >> np.uint64(32)
        order[i] = order[other]
        order[other] = i
