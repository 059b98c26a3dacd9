"""How arrays lie in the kernel's memory: aligned, and padded with zeros to whole cache lines."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from fitline.descent.layers import Array

LINE_BYTES = 64


def aligned_zeros(count: int, dtype: DTypeLike) -> Array:
    size = count * np.dtype(dtype).itemsize
    raw = np.zeros(size + 2 * LINE_BYTES, np.uint8)
    start = -raw.ctypes.data % LINE_BYTES
    return raw[start : start + size].view(dtype)


class Packing:
    """The places of several matrices and vectors in one flat array."""

    def __init__(self, shapes: Sequence[tuple[int, ...]], dtype: np.dtype[Any]) -> None:
        self.shapes, self.dtype = tuple(shapes), dtype
        self.line = LINE_BYTES // dtype.itemsize
        self.offsets = [0]
        for shape in shapes:
            self.offsets.append(self.offsets[-1] + self._rows(shape) * self.pitch(shape[-1]))
        self.size = self.offsets.pop()

    def pitch(self, columns: int) -> int:
        """Rows a power of two apart would all fight over the same few sets of the cache."""
        lines = -(-columns // self.line)
        return (lines + (lines % 8 == 0)) * self.line

    @staticmethod
    def _rows(shape: tuple[int, ...]) -> int:
        return shape[0] if len(shape) == 2 else 1

    def views(self, flat: Array) -> list[Array]:
        views = []
        for shape, offset in zip(self.shapes, self.offsets, strict=True):
            rows, pitch = self._rows(shape), self.pitch(shape[-1])
            matrix = flat[offset : offset + rows * pitch].reshape(rows, pitch)[:, : shape[-1]]
            views.append(matrix if len(shape) == 2 else matrix[0])
        return views

    def packed(self, arrays: Sequence[ArrayLike]) -> Array:
        flat = aligned_zeros(self.size, self.dtype)
        for view, array in zip(self.views(flat), arrays, strict=True):
            view[...] = array
        return flat
