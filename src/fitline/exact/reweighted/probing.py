"""The one pass behind logistic, softmax and Huber fits: loss, gradient and, if asked, curvature.

A fit is a generator that yields the probes it wants and is sent their measurements. `run` drives
any number of them together, so that all folds share each pass.
"""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any, Protocol, TypeVar

import numpy as np

from fitline.block import Block, Floats, Mask
from fitline.exact.moments import Moments, moments_of
from fitline.exact.reweighted.frame import Frame
from fitline.passes.blocks import add_each
from fitline.passes.runner import Progress, Threads, single_threaded_blas

T = TypeVar("T")

# A tile's numbers are read twice, and its outputs many times, so both must stay in the cache.
_TILE_CELLS = 800_000
_TILE_OUTPUTS = 150_000
_TILE_ROWS = 25_000


class Rows(Protocol):
    """`Passes`, or blocks that are held."""

    def fold(self, function: Callable[[Block], T], merge: Callable[[T, T], T], label: str) -> T: ...


@dataclass(frozen=True)
class HeldRows:
    """The blocks of a table that is small enough to encode only once."""

    blocks: Sequence[Block]
    progress: Progress

    def fold(self, function: Callable[[Block], T], merge: Callable[[T, T], T], label: str) -> T:
        self.progress(label, None)
        with single_threaded_blas():  # for one block too: once woken, its threads spin on a core
            return reduce(merge, Threads().map(function, self.blocks))


class Loss(Protocol):
    """Its arguments are a tile and that tile's outputs, as (outputs, rows). It must pickle."""

    def rows(self, outputs: Floats, tile: Block) -> tuple[Floats, Floats, Floats | None]:
        """Each row's loss, its slopes and, if that is telling, the size of its curvature.

        All are before weights. Any slopes beyond the outputs' own are summed alike.
        """

    def curvatures(self, outputs: Floats, tile: Block) -> Iterable[Floats]:
        """The rows' weights in each of the matrices that make up the Hessian."""

    def tally(self, outputs: Floats, tile: Block, members: Mask | None) -> Any:
        """Anything else that is wanted of the training rows, which must add up."""


@dataclass(frozen=True)
class Curvature:
    """Weighted cross-products of a frame's columns, for each of a loss's `curvatures`."""

    cross: Floats  # (matrices, dense, dense)
    sums: Floats  # (matrices, absorbed levels, dense)

    def __add__(self, other: "Curvature") -> "Curvature":
        return Curvature(self.cross + other.cross, self.sums + other.sums)

    def times(self, factors: Floats | float) -> "Curvature":
        each = np.reshape(factors, (-1, 1, 1))
        return Curvature(self.cross * each, self.sums * each)

    @staticmethod
    def of(each: Iterable[Moments]) -> "Curvature":
        cross, sums = zip(*((m.cross[0, :-1, :-1], m.sums[0, :, :-1]) for m in each), strict=True)
        return Curvature(np.array(cross), np.array(sums))

    @staticmethod
    def of_tile(frame: Frame, tile: Block, weights: Iterable[Floats]) -> "Curvature":
        if frame.layout.levels:
            return Curvature.of(moments_of(replace(tile, weights=w), frame.basis) for w in weights)
        cross = np.array([frame.cross_products(w, tile) for w in weights])
        return Curvature(cross, cross[:, :0])

    @staticmethod
    def even(frame: Frame, moments: Moments, factors: Floats | float) -> "Curvature | None":
        """The mean curvature if it is the same in every row, which takes no pass."""
        if frame.mixing is not None:
            return None
        plain, moved = Curvature.of([moments]), np.zeros(len(frame.basis.dense))
        moved[frame.layout.number_span] = frame.centre - moments.basis.centre[:-1]
        cross = plain.cross - moved[:, None] * plain.cross[:, :1]
        centred = Curvature(*(part - part[:, :, :1] * moved for part in (cross, plain.sums)))
        return centred.times(factors / moments.weight)


@dataclass(frozen=True)
class Probe:
    loss: Loss
    point: Floats
    train: tuple[int, ...]  # the groups of rows to sum over
    held: int | None  # a group whose loss is wanted too
    is_curved: bool


@dataclass(frozen=True)
class Measurement:
    """Weighted sums over the rows."""

    loss: float
    held_loss: float
    bend: float  # grows in proportion to the curvature, or is 0
    gradient: Floats  # (positions, slopes)
    curvature: Curvature | None
    tally: Any

    def __add__(self, other: "Measurement") -> "Measurement":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        parts: list[Any] = [None if a is None else a + b for a, b in pairs]
        return Measurement(*parts)


Search = Generator[Probe, Measurement, T]


def run(rows: Rows, frame: Frame, searches: Sequence[Search[T]], label: str) -> list[T]:
    """Each search's result."""
    results: dict[int, T] = {}
    measurements: dict[int, Any] = dict.fromkeys(range(len(searches)))
    while True:
        probes = {}
        for index, measurement in measurements.items():
            try:
                probes[index] = searches[index].send(measurement)
            except StopIteration as finished:
                results[index] = finished.value
        if not probes:
            return [results[index] for index in range(len(searches))]
        work = partial(_measure_block, frame, list(probes.values()))
        measured: list[Measurement] = rows.fold(work, add_each, label)
        measurements = dict(zip(probes, measured, strict=True))


def tiles(frame: Frame, block: Block, outputs: int) -> Iterator[Block]:
    """Pieces of a block that fit in the cache, as the frame reads them."""
    layout = frame.layout
    most = min(_TILE_CELLS // (layout.numbers + 1), _TILE_OUTPUTS // outputs, _TILE_ROWS)
    # Each tile pays for a whole result, so tiles grow with the terms and the levels.
    height = -(-len(block) // -(-len(block) // max(most, 4 * layout.size, 1000)))
    for start in range(0, len(block), height):
        yield frame.read(block.take(slice(start, start + height)))


def members_of(tile: Block, groups: tuple[int, ...]) -> Mask | None:
    """Which rows are in these groups, or None if the table has only one."""
    if tile.groups is None:
        return None
    others = (tile.groups != group for group in range(tile.groups.max() + 1) if group not in groups)
    return reduce(np.logical_and, others, np.ones(len(tile), dtype=bool))


def _measure_block(frame: Frame, probes: list[Probe], block: Block) -> list[Measurement]:
    points = np.hstack([probe.point for probe in probes])
    work = partial(_measure_tile, frame, probes, points)
    with np.errstate(all="ignore"):  # a step too far shows in the loss, and is shortened
        return reduce(add_each, map(work, tiles(frame, block, points.shape[1])))


def _measure_tile(
    frame: Frame, probes: list[Probe], points: Floats, tile: Block
) -> list[Measurement]:
    outputs = frame.outputs(points, tile).reshape(len(probes), -1, len(tile))
    measurements = [_by_row(frame, *pair, tile) for pair in zip(probes, outputs, strict=True)]
    slopes = [measurement.gradient for measurement in measurements]
    sums = frame.sums(slopes[0] if len(probes) == 1 else np.concatenate(slopes), tile)
    gradients = np.hsplit(sums, len(probes))
    return [replace(r, gradient=g) for r, g in zip(measurements, gradients, strict=True)]


def _by_row(frame: Frame, probe: Probe, outputs: Floats, tile: Block) -> Measurement:
    """A measurement whose gradient still holds each row's slopes."""
    members = members_of(tile, probe.train)
    losses, slopes, bends = probe.loss.rows(outputs, tile)
    held_loss, weights = 0.0, tile.weights
    if probe.held is not None and tile.groups is not None:
        held_loss = float(np.dot(losses, _weights(tile, np.equal(tile.groups, probe.held))))
    if members is not None:
        weights = _weights(tile, members)
    if weights is not None:
        slopes *= weights
    curvature = None
    if probe.is_curved:
        each = (c if weights is None else c * weights for c in probe.loss.curvatures(outputs, tile))
        curvature = Curvature.of_tile(frame, tile, each)
    loss, bend = _total(losses, weights), 0.0 if bends is None else _total(bends, weights)
    tally = probe.loss.tally(outputs, tile, members)
    return Measurement(loss, held_loss, bend, slopes, curvature, tally)


def _total(values: Floats, weights: Floats | None) -> float:
    return float(values.sum() if weights is None else np.dot(values, weights))


def _weights(tile: Block, rows: Mask) -> Floats:
    return rows.astype(float) if tile.weights is None else tile.weights * rows
