# mypy: ignore-errors
"""Matrix products on register tiles. At a batch's sizes they beat BLAS, which packs its operands.

A matrix is a tuple: (pointer, pitch), or (pointer, row step, column step) for the left operand,
which can therefore be read transposed. Rows are padded with zeros to whole vectors.
"""

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from fitline.descent.kernel.vectors import (
    INT64,
    VECTOR_BYTES,
    Vector,
    broadcast,
    call_llvm,
    compiled,
    inlined,
    lane_count,
    load,
    load_first,
    shift,
    shuffled,
    sum_of_lanes,
    vector_at,
    zero_vector,
)

# A tile's sums must fit in the registers: 32 with AVX-512, and 16 otherwise.
WIDE = 4 if VECTOR_BYTES == 64 else 2


def _emit_tile(builder, lanes, height, width, matrices, row, column, depth):
    (a, a_row, a_step), right, start, result = matrices

    def place(matrix, at_row, vector):
        offset = builder.add(builder.mul(at_row, matrix[1]), column)
        return vector_at(builder, matrix[0], builder.add(offset, INT64(vector * lanes)), lanes)

    rows = [builder.add(row, INT64(i)) for i in range(height)]
    zero = ir.VectorType(a.type.pointee, lanes)(None)
    sums = [[cgutils.alloca_once_value(builder, zero) for _ in range(width)] for _ in rows]
    with cgutils.for_range(builder, depth) as loop:
        vectors = [builder.load(place(right, loop.index, j), align=1) for j in range(width)]
        for at_row, row_sums in zip(rows, sums, strict=True):
            offset = builder.add(builder.mul(at_row, a_row), builder.mul(loop.index, a_step))
            factor = broadcast(builder, builder.load(builder.gep(a, [offset])), lanes)
            for vector, total in zip(vectors, row_sums, strict=True):
                builder.store(
                    call_llvm(builder, "fmuladd", factor, vector, builder.load(total)), total
                )
    for at_row, row_sums in zip(rows, sums, strict=True):
        for j, total in enumerate(row_sums):
            begun = builder.load(place(start, at_row, j), align=1)
            builder.store(
                builder.fadd(begun, builder.load(total)), place(result, at_row, j), align=1
            )


def _strip(width, heights):
    """Code for every row of `width` vectors of the result, on the tallest tiles that fit."""

    @intrinsic
    def strip(_, operands, rows, depth, column):
        def emit(context, builder, _, values):
            matrices = [
                cgutils.unpack_tuple(builder, m) for m in cgutils.unpack_tuple(builder, values[0])
            ]
            rows, depth, column = values[1:]
            lanes, done = Vector(operands[0][0].dtype).lanes, INT64(0)
            for height in heights:
                stop = builder.sub(rows, builder.srem(builder.sub(rows, done), INT64(height)))
                with cgutils.for_range_slice(builder, done, stop, INT64(height)) as (row, _):
                    _emit_tile(builder, lanes, height, width, matrices, row, column, depth)
                done = stop

        return types.void(operands, types.int64, types.int64, types.int64), emit

    return strip


_wide_strip = _strip(WIDE, (6, 2, 1))
_double_strip = _strip(2, (8, 2, 1) if WIDE > 2 else (1,))
_single_strip = _strip(1, (8, 2, 1))


@compiled
def multiply(left, right, start, result, rows, depth, columns):
    """result = start + left @ right. A `start` of pitch 0 is one row, added to every row."""
    operands = (left, right, start, result)
    lanes = lane_count(left[0])
    column = 0
    while columns - column > (WIDE - 1) * lanes:
        _wide_strip(operands, rows, depth, column)
        column += WIDE * lanes
    if columns - column > lanes:
        _double_strip(operands, rows, depth, column)
        column += 2 * lanes
    if columns > column:
        _single_strip(operands, rows, depth, column)


@inlined
def dot(padded, other, count):
    """Only the first operand needs padding."""
    total = zero_vector(padded)
    i = 0
    while i < count:
        total = total + load(padded, i) * load_first(other, i, count - i)
        i += lane_count(padded)
    return sum_of_lanes(total)


@intrinsic
def _flip_square(_, source, source_pitch, result, result_pitch):
    """Transpose lanes × lanes numbers: interleaving the two halves log₂(lanes) times does it."""
    lanes = Vector(source.dtype).lanes
    half = lanes // 2
    picks = [
        [lane + side for lane in range(at, at + half) for side in (0, lanes)] for at in (0, half)
    ]

    def emit(context, builder, _, values):
        def row(pointer, pitch, i):
            return vector_at(builder, pointer, builder.mul(pitch, INT64(i)), lanes)

        rows = [builder.load(row(*values[:2], i), align=1) for i in range(lanes)]
        for _ in range(half.bit_length()):
            rows = [
                shuffled(builder, rows[i], rows[i + half], p) for i in range(half) for p in picks
            ]
        for i, vector in enumerate(rows):
            builder.store(vector, row(*values[2:], i), align=1)

    return types.void(source, types.int64, result, types.int64), emit


@inlined
def flip(source, source_pitch, result, result_pitch, rows, columns):
    """Transpose whole squares, so both matrices need padding rows as well."""
    lanes = lane_count(source)
    for i in range(0, rows, lanes):
        for j in range(0, columns, lanes):
            corner, mirrored = i * source_pitch + j, j * result_pitch + i
            _flip_square(shift(source, corner), source_pitch, shift(result, mirrored), result_pitch)
