"""The median of sizes that are spread over many blocks, as a histogram that adds up."""

from dataclasses import dataclass

import numpy as np

from fitline.block import Floats, Integers

_BITS = 5  # of a gap's mantissa name its bin
_BELOW, _ABOVE = 48, 16  # the octaves that are told apart, on each side of the guess's own size
_SIDE = (_BELOW + _ABOVE) << _BITS
_SIGN = np.int64(2**63 - 1)


@dataclass(frozen=True)
class Histogram:
    """Of the gaps from a guess, in bins that narrow towards it.

    The median is off by 3% of the guess's own error at most, so feeding it back soon makes it
    exact. It is exact at once if the guess lies between the two middle values.
    """

    guess: float
    counts: Integers  # (2, bins): from the guess upwards, and from it downwards
    nearest: Floats  # the least gap on each side

    @staticmethod
    def of(sizes: Floats, guess: float) -> "Histogram":
        """The guess must be over 0."""
        bits = (sizes - guess).view(np.int64)
        # Floats of one sign are ordered as their bits are.
        ends = np.array(
            [bits.view(np.uint64).min(initial=2**63).astype(np.int64), bits.min(initial=0)]
        )
        nearest = np.where((ends < 0) == [False, True], np.abs(ends.view(np.float64)), np.inf)
        keys = (bits & _SIGN) >> 52 - _BITS
        keys -= _first_key(guess)
        np.clip(keys, 0, _SIDE - 1, out=keys)
        keys += (bits >> 63) & _SIDE
        return Histogram(guess, np.bincount(keys, minlength=2 * _SIDE).reshape(2, -1), nearest)

    def __add__(self, other: "Histogram") -> "Histogram":
        nearest = np.minimum(self.nearest, other.nearest)
        return Histogram(self.guess, self.counts + other.counts, nearest)

    def median(self) -> float:
        above, below = self.counts.sum(axis=1).tolist()
        middles = ((above + below - 1) // 2, (above + below) // 2)
        gaps = (
            self._gap(0, m - below) if m >= below else -self._gap(1, below - 1 - m) for m in middles
        )
        # A median far under the guess is lost in its bin, so go down to it by stages.
        return max(self.guess + sum(gaps) / 2, self.guess / 2**_BITS)

    def _gap(self, side: int, rank: int) -> float:
        """Of the value that has this many between it and the guess."""
        if rank == 0:
            return float(self.nearest[side])
        totals = np.cumsum(self.counts[side])
        place = int(np.searchsorted(totals, rank, side="right"))
        keys = _first_key(self.guess) + np.array([place, place + 1])
        low, high = (keys << 52 - _BITS).view(np.float64)
        share = 1 - (totals[place] - rank - 0.5) / self.counts[side, place]
        return float(max(low + share * (high - low), self.nearest[side]))


def _first_key(guess: float) -> int:
    return (int(np.float64(guess).view(np.int64)) >> 52) - _BELOW << _BITS
