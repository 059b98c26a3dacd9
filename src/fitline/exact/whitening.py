"""Orthonormalizes columns, in order, from their cross-products alone.

The result is an upper triangular W with `W.T @ G @ W` the identity on the independent columns.
Each other column of W is the combination that shows it to be redundant.
"""

from contextlib import suppress

import numpy as np

from fitline import twofold
from fitline.block import Floats, Mask

# A column is aliased when its remainder is under this share of its own norm plus those of the
# terms that explain it. Filip's last power scores 3e-10, and kelvin beside celsius 1e-16.
ALIASED = 1e-13
_PLAIN_PIVOT = 1e-9  # float64 cannot tell a smaller pivot from rounding
_LEAF = 48


def whiten(gram: Floats, floors: Floats | float = _PLAIN_PIVOT) -> tuple[Floats, Mask]:
    """In float64, for a matrix scaled to a diagonal near 1. Pivots under `floors` are skipped."""
    size = len(gram)
    floors = np.broadcast_to(floors, size)
    if size <= _LEAF:
        with suppress(np.linalg.LinAlgError):
            lower = np.linalg.cholesky(gram)
            if (np.diagonal(lower) ** 2 > floors).all():
                return np.linalg.inv(lower.T).astype(float, copy=False), np.ones(size, dtype=bool)
        if size == 1:
            return np.ones((1, 1)), np.zeros(1, dtype=bool)
    half = size // 2
    first, first_kept = whiten(gram[:half, :half], floors[:half])
    pivots = first * first_kept
    shared = pivots.T @ gram[:half, half:]
    second, second_kept = whiten(gram[half:, half:] - shared.T @ shared, floors[half:])
    combined = np.zeros((size, size))
    combined[:half, :half], combined[half:, half:] = first, second
    combined[:half, half:] = -(pivots @ shared) @ second
    return combined, np.concatenate([first_kept, second_kept])


def whiten_precisely(gram: Floats, norms: Floats, start: Floats) -> tuple[Floats, Mask]:
    """For a precise stack, given the columns' uncentred norms and `whiten`'s answer.

    Each round measures the combinations found so far in double-double, where they are nearly
    orthogonal, and corrects them in float64. So the work is matrix products at any width.
    """
    size = len(norms)
    whitener, kept = start.copy(), np.ones(size, dtype=bool)
    while True:
        live = np.flatnonzero(kept)
        columns = whitener[:, live][None]
        measured = twofold.matmul(columns.swapaxes(1, 2), twofold.matmul(gram, columns))[0]
        squares = np.diagonal(measured)
        least = (ALIASED * (norms @ np.abs(columns[0]))) ** 2
        if _set_aside(whitener, kept, live[squares <= least].tolist()):
            continue
        sound = np.flatnonzero(kept[live])
        live, lengths = live[sound], np.sqrt(squares[sound])
        scaled = measured[np.ix_(sound, sound)] / np.outer(lengths, lengths)
        correction, pivoted = whiten(scaled, np.maximum(1e-7, least[sound] / squares[sound]))
        whitener[:, live] = (whitener[:, live] / lengths) @ correction
        settled = pivoted.all() and np.abs(correction).max(initial=0) < 2
        if settled and not (ALIASED * (norms @ np.abs(whitener[:, live])) > 1.01).any():
            return whitener, kept


def _set_aside(whitener: Floats, kept: Mask, aliased: list[int]) -> bool:
    """Mark aliased columns. If later ones were built on one, start those again, and say so."""
    for column in aliased:
        kept[column] = False
        if whitener[column, column + 1 :].any():
            kept[column + 1 :] = True
            whitener[:, column + 1 :] = np.eye(len(kept))[:, column + 1 :]
            return True
    return False
