"""Which fold, hold-out or sample a row belongs to.

That depends only on the seed and the row's number, never on batches, threads or workers. Rows are
drawn within short runs, so that the parts have their exact sizes even in a small table.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fitline.block import Floats, Integers, Mask

_FOLDS, _TEST, _SAMPLE = 1, 2, 3
_RUN = 64


def scramble(numbers: Integers, seed: int, purpose: int) -> NDArray[np.uint64]:
    """SplitMix64's mixing function."""
    salt = (4 * seed + purpose) * 0xD1342543DE82EF95 % 2**64
    mixed = numbers.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(salt)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    mixed ^= mixed >> np.uint64(31)
    return np.asarray(mixed)


def draw_rows(share: float, start: int, stop: int, seed: int) -> Integers:
    """One row from each run of 1/share rows, of those numbered from `start` up to `stop`."""
    runs = np.arange(max(0, int(start * share) - 1), int(stop * share) + 2)
    edges = np.floor(runs / share + 1e-6).astype(np.int64)
    offsets = scramble(runs[:-1], seed, _SAMPLE) % np.diff(edges).astype(np.uint64)
    rows = edges[:-1] + offsets.astype(np.int64)
    return rows[(rows >= start) & (rows < stop)]


@dataclass(frozen=True)
class Trial:
    """Train on some groups of rows, and score on another."""

    train: tuple[int, ...]
    held: int


@dataclass(frozen=True)
class Split:
    """Rows fall into `parts` groups, and the test rows, if any, into one more."""

    seed: int = 0
    parts: int = 1
    test_share: float = 0.0
    rows: int = 0  # of the whole table, so that the test rows are exactly their share
    stopping: bool = False  # the last part only tells a network when to stop
    cuts: tuple[float, ...] | None = None  # if rows are ordered, where each later group starts
    empty: frozenset[int] = frozenset()  # groups whose rows were all left out

    @property
    def groups(self) -> int:
        return self.parts + bool(self.test_share)

    @property
    def train(self) -> tuple[int, ...]:
        """The groups that the final model learns from."""
        return tuple(range(self.parts - self.stopping))

    @property
    def test(self) -> int | None:
        return self.parts if self.test_share else None

    @cached_property
    def folds(self) -> tuple[Trial, ...]:
        if self.stopping:
            return (Trial(self.train, self.parts - 1),)
        every = [group for group in self.train if group not in self.empty]
        trials = (
            Trial(tuple(g for g in every if g < held or (g > held and self.cuts is None)), held)
            for held in every
        )
        return tuple(trial for trial in trials if trial.train)

    @property
    def scored_folds(self) -> tuple[Trial, ...]:
        """The folds that need a model of their own: none when test rows give the scores."""
        return () if self.test_share or self.stopping else self.folds

    def assign(self, start: int, stop: int, order: Floats | None) -> Integers | None:
        """The group of each row from `start` up to `stop`."""
        if self.groups == 1:
            return None
        if self.cuts is not None and order is not None:
            return np.searchsorted(self.cuts, order, side="right").astype(np.uint8)
        # Each run of rows holds every fold once, starting from a fold that the hash picks.
        first = start // self.parts
        runs = np.arange(first, stop // self.parts + 1)
        turns = scramble(runs, self.seed, _FOLDS) % np.uint64(self.parts)
        rotations = np.add.outer(*[np.arange(self.parts, dtype=np.uint8)] * 2) % self.parts
        skipped = start - first * self.parts
        groups: Integers = rotations.take(turns.astype(np.intp), axis=0).ravel()
        groups = groups[skipped : skipped + stop - start]
        if self.test_share:
            groups[self._are_test_rows(start, stop)] = self.parts
        return groups

    def _are_test_rows(self, start: int, stop: int) -> Mask:
        """In each run of rows, those with the least hashes."""
        edges = np.arange(start // _RUN, -(-stop // _RUN) + 1) * _RUN
        rows = np.arange(edges[0], edges[-1])
        hashes = scramble(rows, self.seed, _TEST)
        hashes[rows >= self.rows] = 2**64 - 1
        hashes = hashes.reshape(-1, _RUN)
        counts = np.diff(np.floor(np.minimum(edges, self.rows) * self.test_share + 0.5).astype(int))
        cuts = np.sort(hashes, axis=1)[np.arange(len(counts)), np.maximum(counts - 1, 0)]
        chosen = (hashes <= cuts[:, None]) & (counts > 0)[:, None]
        return np.asarray(chosen.ravel()[start - edges[0] : stop - edges[0]])
