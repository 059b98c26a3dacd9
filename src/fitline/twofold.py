"""Double-double arithmetic on arrays: about 32 digits, on any machine.

A *stack* is an array whose first axis holds parts that sum to its value. One part is plain float64;
two are a rounded value and its remainder. Each operation is as precise as its finest operand, so
code that is written on stacks serves both precisions.
"""

from collections.abc import Callable, Iterable
from functools import reduce

import numpy as np

from fitline.block import Floats

# Products of two 21-bit slices can be summed over 2**11 rows within float64's 53 bits.
EXACT_ROWS = 2048
_SLICE_BITS = 21


def precise(values: Floats) -> Floats:
    """Plain numbers as a stack of two parts."""
    stack = np.zeros((2, *np.shape(values)))
    stack[0] = values
    return stack


def exact_sum(a: Floats, b: Floats) -> Floats:
    """The sum of two plain arrays, with its rounding error (Knuth)."""
    total = a + b
    from_b = total - a
    return np.array([total, (a - (total - from_b)) + (b - from_b)])


def add(a: Floats, b: Floats) -> Floats:
    if len(a) == len(b) == 1:
        return a + b
    total, error = exact_sum(a[0], b[0])
    return exact_sum(total, error + (_remainder(a) + _remainder(b)))


def multiply(a: Floats, b: Floats) -> Floats:
    if len(a) == len(b) == 1:
        return a * b
    product = a[0] * b[0]
    (a_high, a_low), (b_high, b_low) = _halves(a[0]), _halves(b[0])
    error = ((a_high * b_high - product) + a_high * b_low + a_low * b_high) + a_low * b_low
    return exact_sum(product, error + (a[0] * _remainder(b) + _remainder(a) * b[0]))


def divide(a: Floats, b: Floats) -> Floats:
    if len(a) == len(b) == 1:
        return a / b
    quotient = a[0] / b[0]
    return exact_sum(quotient, add(a, -multiply(precise(quotient), b))[0] / b[0])


def matmul(a: Floats, b: Floats) -> Floats:
    """The product of two stacks of matrices."""
    if len(a) == len(b) == 1:
        return np.asarray(a[0] @ b[0])[None]
    spans = (slice(i, i + EXACT_ROWS) for i in range(0, max(1, a.shape[2]), EXACT_ROWS))
    return reduce(add, (_sliced_product(a[:, :, span], b[:, span]) for span in spans))


def gram(a: Floats) -> Floats:
    """`a.T @ a` for a stack of one matrix, which if precise has at most EXACT_ROWS rows."""
    if len(a) == 1:
        # Unlike `@`, `dot` lets other threads run even when its result is small.
        return np.asarray(np.dot(a[0].T, a[0]))[None]
    (s1, s2, s3), (_, r2, r3) = _slices(a, axis=0)
    s12, s13, small = s1.T @ s2, s1.T @ s3, s1.T @ r3 + s2.T @ r2
    return _total([s1.T @ s1, s12, s12.T, s2.T @ s2, s13, s13.T], small + small.T + r2.T @ r2)


def sum_by(summer: Callable[[Floats], Floats], a: Floats) -> Floats:
    """Apply `summer`, which only adds up rows, to a stack of one matrix without rounding."""
    if len(a) == 1:
        return summer(a[0])[None]
    slices, remainders = _slices(a, axis=0)
    return _total(map(summer, slices), summer(remainders[-1]))


def _remainder(a: Floats) -> Floats | float:
    return a[1] if len(a) == 2 else 0.0


def _halves(a: Floats) -> tuple[Floats, Floats]:
    """Two halves of 26 bits, whose products are exact (Dekker)."""
    scaled = a * (2.0**27 + 1)
    high = scaled - (scaled - a)
    return high, a - high


def _slices(a: Floats, axis: int) -> tuple[list[Floats], list[Floats]]:
    """Three slices that lie on one grid along `axis`, and what remains after each."""
    _, exponent = np.frexp(np.abs(a[0]).max(axis=axis, keepdims=True, initial=0.0))
    rest, low = a[0], _remainder(a)
    slices: list[Floats] = []
    remainders: list[Floats] = []
    for depth in (1, 2, 3):
        rounder = np.ldexp(1.5, exponent + 52 - depth * _SLICE_BITS)
        # Only the third slice is fine enough to take bits from the low part.
        piece = ((remainders[-1] if depth == 3 else rest) + rounder) - rounder
        rest = rest - piece
        slices.append(piece)
        remainders.append(rest + low)
    return slices, remainders


def _sliced_product(a: Floats, b: Floats) -> Floats:
    (a1, a2, a3), (_, _, a_rest) = _slices(a, axis=1)
    (b1, b2, b3), (r1, r2, r3) = _slices(b, axis=0)
    exact = [a1 @ b1, a1 @ b2, a2 @ b1, a1 @ b3, a2 @ b2, a3 @ b1]
    return _total(exact, a1 @ r3 + a2 @ r2 + a3 @ r1 + a_rest @ b[0])


def _total(exact_terms: Iterable[Floats], small: Floats) -> Floats:
    total, *others = exact_terms
    for term in others:
        total, error = exact_sum(total, term)
        small = small + error
    return exact_sum(total, small)
