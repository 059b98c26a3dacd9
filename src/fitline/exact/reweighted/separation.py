"""Maximum likelihood for classes, which has no finite answer if the terms separate them.

They do when some direction lowers no row's margin, its own class's score over another's, and
raises some. Newton's steps then settle on such a direction, and never shrink.
"""

from dataclasses import dataclass
from functools import partial, reduce

import numpy as np

from fitline.block import Block, Floats, Integers
from fitline.exact.reweighted.frame import Frame
from fitline.exact.reweighted.newton import Newton
from fitline.exact.reweighted.probing import Rows, Search, tiles

# When the loss has this little left to give, a step that is still long is looked into.
_SPENT = 3e-5
_EXHAUSTED = 1e-7  # and at this, what it has left is rounding
_LONG_STEP = 100.0  # as a multiple of its decrement
_LEVEL = 1e-7  # a margin that falls by under this share of the largest rise has not moved
_ROUNDING = 1e-13
_CERTAIN = 30.0  # a row with this margin no longer counts in float64


@dataclass(frozen=True)
class Separation:
    """The positions in the layout that do it, the strongest first."""

    positions: Integers
    is_complete: bool = False  # whether every row is classified for certain


def one_sided_levels(counts: Floats) -> Integers:
    """The levels that have rows, but not of every class. `counts` is (positions, classes)."""
    return 1 + np.flatnonzero(counts[1:].any(axis=1) & ~counts[1:].all(axis=1))


def dividing_numbers(rows: Rows, head: Block, train: tuple[int, ...], classes: int) -> Integers:
    """The numbers on which some class lies wholly to one side of the others.

    `head` is a few rows, which nearly always rule that out with no pass.
    """
    if not _divides(_ranges(train, classes, head)).any():
        return np.empty(0, dtype=np.intp)
    ranges = rows.fold(partial(_ranges, train, classes), _greater, "Fitting")
    varies = ranges.max(axis=1).sum(axis=0) > 0
    return 1 + np.flatnonzero(_divides(ranges) & varies)


def _ranges(train: tuple[int, ...], classes: int, block: Block) -> Floats:
    """(2, classes, numbers): the greatest value, and minus the least."""
    block = block.within(train)
    each = (block.numbers[block.target == k] for k in range(classes))
    ends = [(x.max(axis=0, initial=-np.inf), -x.min(axis=0, initial=np.inf)) for x in each]
    return np.array(ends).swapaxes(0, 1)


def _greater(a: Floats, b: Floats) -> Floats:
    return np.maximum(a, b)


def _divides(ranges: Floats) -> Integers:
    others = (np.delete(ranges, k, axis=1).max(axis=1) for k in range(ranges.shape[1]))
    gaps = [ranges[:, k] + other[::-1] for k, other in enumerate(others)]
    return np.asarray((np.array(gaps) <= 0).any(axis=(0, 1)))


def maximize(
    rows: Rows, newton: Newton, tolerance: float, with_curvature: bool
) -> Search[Separation | None]:
    """Converge, if asked with the curvature of the last point, or else find why it cannot."""
    falls: list[float] = []
    yield from newton.begin()
    while newton.can_go_on:
        mean_loss = newton.measurement.loss / newton.problem.moments.weight
        is_long = newton.size > max(_LONG_STEP * newton.decrement, 1e-5)
        is_doubtful = newton.decrement < _SPENT and is_long
        is_due = (is_doubtful and newton.is_fresh) or mean_loss * newton.problem.moments.rows < 0.5
        if is_due and (separation := _separation(rows, newton, falls)):
            return separation
        is_near = newton.decrement < _ROUNDING if is_doubtful else newton.is_within(tolerance)
        if is_near and (newton.is_fresh or not (with_curvature or is_doubtful)):
            newton.has_converged = not is_doubtful
            return None
        is_last = with_curvature and (is_near or newton.size * newton.rate < tolerance / 2)
        if is_near and not is_doubtful:  # the step is too small for a line search to judge
            yield from newton.begin(newton.point + newton.step, is_curved=True)
        else:
            yield from newton.advance(is_doubtful or is_last or newton.wants_curvature(tolerance))
    return None


def _separation(rows: Rows, newton: Newton, falls: list[float]) -> Separation | None:
    """`falls` gathers, from step to step, the largest fall as a share of the largest rise."""
    problem = newton.problem
    work = partial(_extremes, problem.frame, problem.train, newton.point, newton.step)
    worst_margin, worst_fall, best_rise = rows.fold(work, _greater, "Fitting")
    is_complete = bool(worst_margin < 0)
    falls.append(worst_fall / best_rise if best_rise > 0.1 else 1.0)
    # Beside one huge value the other rows' falls are tiny too, but they do not go on shrinking.
    is_vanishing = len(falls) > 2 and falls[-3] > 1.5 * falls[-2] > 2.25 * falls[-1]
    allowed = _LEVEL if is_vanishing or newton.decrement < _EXHAUSTED else _ROUNDING
    if not is_complete and falls[-1] > allowed:
        return None
    direction = problem.frame.weights(newton.point if is_complete else newton.step)
    sizes, span = np.abs(direction).max(axis=1), problem.frame.layout.number_span
    sizes[0] = 0
    sizes[span] *= np.sqrt(problem.moments.variances[span])
    order = np.argsort(-sizes, kind="stable")
    return Separation(order[sizes[order] > 1e-4 * sizes.max()], is_complete)


def _extremes(
    frame: Frame, train: tuple[int, ...], point: Floats, step: Floats, block: Block
) -> Floats:
    """The greatest of minus the point's margins, of their fall along the step, and their rise."""

    def of_tile(tile: Block) -> Floats:
        margins, rises = (_margins(frame.outputs(each, tile), tile) for each in (point, step))
        rises = rises[margins < _CERTAIN]
        return np.array([-margins.min(), -rises.min(initial=0), rises.max(initial=0)])

    block = block.within(train)
    each = map(of_tile, tiles(frame, block, point.shape[1])) if len(block) else ()
    return reduce(np.maximum, each, np.full(3, -np.inf))


def _margins(outputs: Floats, tile: Block) -> Floats:
    if len(outputs) == 1:
        return np.asarray(outputs[0] * (2 * tile.target - 1))
    own = outputs[tile.target.astype(np.intp), np.arange(len(tile))]
    return np.asarray((own - outputs)[tile.target != np.arange(len(outputs))[:, None]])
