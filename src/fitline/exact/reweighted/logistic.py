"""Cross-entropy for two classes or more, and the model that its fits start from."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations

import numpy as np

from fitline import losses
from fitline.block import Block, Floats, Layout, Mask
from fitline.exact.moments import Moments
from fitline.exact.reweighted.inverses import can_couple
from fitline.exact.reweighted.newton import Newton
from fitline.exact.reweighted.probing import Curvature, Rows
from fitline.exact.reweighted.problem import Problem


@dataclass(frozen=True)
class Logistic:
    """One output: the log-odds of the later class."""

    def rows(self, outputs: Floats, tile: Block) -> tuple[Floats, Floats, Floats]:
        each = losses.logistic(outputs[0], tile.target)
        # A slope's size is the chance of the wrong class, which the loss gives even when tiny.
        wrong = -np.expm1(-each)
        return each, (wrong * (1 - 2 * tile.target))[None], wrong * (1 - wrong)

    def curvatures(self, outputs: Floats, tile: Block) -> Iterator[Floats]:
        yield losses.logistic_curvature(outputs[0])

    def tally(self, outputs: Floats, tile: Block, members: Mask | None) -> None:
        return None


@dataclass(frozen=True)
class Softmax:
    """A score for each class."""

    is_coupled: bool  # whether the Hessian has a matrix for each pair of classes, or for each one

    def rows(self, outputs: Floats, tile: Block) -> tuple[Floats, Floats, Floats]:
        totals = losses.log_totals(outputs.T)[:, 0]
        is_target = tile.target == np.arange(len(outputs))[:, None]
        own = outputs[tile.target.astype(np.intp), np.arange(len(tile))]
        slopes = losses.softmax_slope(totals, outputs, is_target)
        chances = slopes + is_target
        bends = 1 - np.einsum("kr,kr->r", chances, chances)
        return losses.softmax_loss(totals, own), slopes, bends

    def curvatures(self, outputs: Floats, tile: Block) -> Iterator[Floats]:
        return self.weights(losses.softmax(outputs.T).T)

    def weights(self, chances: Floats) -> Iterator[Floats]:
        if self.is_coupled:
            return (a * b for a, b in combinations(chances, 2))
        return (chance * (1 - chance) for chance in chances)

    def tally(self, outputs: Floats, tile: Block, members: Mask | None) -> None:
        return None


def derivatives(outputs: Floats, target: Floats) -> tuple[Floats, Floats]:
    """Each row's slope and curvature, for two classes."""
    return losses.logistic_slope(outputs, target), losses.logistic_curvature(outputs)


def count_classes(rows: Rows, layout: Layout, groups: int, classes: int) -> Floats:
    """(groups, positions, classes): each class's weight, in all (position 0) and in each level."""
    return rows.fold(partial(_count_block, layout, groups, classes), np.add, "Counting")


def _count_block(layout: Layout, groups: int, classes: int, block: Block) -> Floats:
    counts, cells = np.zeros((layout.size, groups * classes)), block.target.astype(np.intp)
    if block.groups is not None:
        cells += classes * block.groups.astype(np.intp)
    counts[0] = np.bincount(cells, block.weights, groups * classes)
    for category, span in enumerate(layout.level_spans):
        keys = block.codes[:, category] * (groups * classes) + cells
        found = np.bincount(keys, block.weights, counts[span].size)
        counts[span] = found.reshape(-1, groups * classes)
    return counts.reshape(layout.size, groups, classes).swapaxes(0, 1)


def one_row(moments: Moments) -> float:
    """A row's share of the whole, with weights taken as counts of rows, within reason."""
    return min(max(1 / moments.weight, 1e-7), 0.1)


def from_null_model(problem: Problem, totals: Floats) -> Newton:
    """A fit that starts from the classes' shares, where the moments give the curvature.

    A class with no weight in `totals` would have no finite intercept. It is given half a row,
    spread over all the rows, so that a fold which lacks a rare class can still be scored.
    """
    frame, classes = problem.frame, len(totals)
    shares = np.full(classes, 1 / classes)
    if frame.layout.intercept:
        seen = totals / totals.sum()
        shares = seen + (totals == 0) * one_row(problem.moments) / 2
        shares /= shares.sum()
        if not totals.all():
            tilt = np.outer(_column_means(problem), seen - shares)
            problem = replace(problem, tilt=tilt[:, 1:] if classes == 2 else tilt)
    point = np.zeros((frame.layout.size, 1 if classes == 2 else classes))
    if classes == 2:
        point[0] = np.log(shares[1] / shares[0])
        curvature = Curvature.even(frame, problem.moments, float(shares.prod()))
        return Newton(problem, Logistic(), point, curvature)
    loss = Softmax(can_couple(frame.layout.size, classes))
    point[0] = np.log(shares) - np.log(shares).mean()
    curvature = Curvature.even(frame, problem.moments, np.array(list(loss.weights(shares))))
    return Newton(problem, loss, point, curvature)


def _column_means(problem: Problem) -> Floats:
    moments, span = problem.moments, problem.frame.layout.number_span
    means = moments.frequencies / moments.weight
    means[span] = moments.means[span] - problem.frame.centre
    return means
