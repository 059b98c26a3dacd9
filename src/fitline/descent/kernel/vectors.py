# mypy: ignore-errors
"""SIMD vectors, pointers and atomics for Numba: the few words of LLVM that the kernel needs.

Loops over a few dozen numbers are too short for LLVM's own vectorizer, so the kernel names its
vectors. They take part in ordinary arithmetic, with each other and with plain numbers.
"""

import operator

from llvmlite import ir
from llvmlite.binding import get_process_triple
from numba import config, njit, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
VECTOR_BYTES = 64 if "+avx512f" in _FEATURES else 32
INT32, INT64 = ir.IntType(32), ir.IntType(64)

# No reference counts and no zero checks. No fast-math either, which would hide NaN.
OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
compiled = njit(no_cpython_wrapper=True, **OPTIONS)
inlined = njit(no_cpython_wrapper=True, forceinline=True, **OPTIONS)
# Numba compiles a callee anew inside each of its callers. Merging a caller of large functions into
# its own caller, before either is compiled, spares one such round.
merged = njit(inline="always", **OPTIONS)


class Vector(types.Type):
    def __init__(self, dtype):
        self.dtype = dtype
        self.lanes = VECTOR_BYTES * 8 // dtype.bitwidth
        super().__init__(f"Vector({dtype})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager, kind):
        element = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, kind.lanes))


def _mangled(kind):
    return f"v{kind.count}{kind.element.intrinsic_name}"


def _call(builder, name, result, *operands):
    signature = ir.FunctionType(result, [operand.type for operand in operands])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), operands)


def call_llvm(builder, name, *vectors):
    kind = vectors[0].type
    return _call(builder, f"llvm.{name}.{_mangled(kind)}", kind, *vectors)


def shuffled(builder, first, second, lanes):
    picks = ir.Constant(ir.VectorType(INT32, len(lanes)), list(lanes))
    return builder.shuffle_vector(first, second, picks)


def broadcast(builder, number, lanes):
    empty = ir.Constant(ir.VectorType(number.type, lanes), None)
    return shuffled(builder, builder.insert_element(empty, number, INT32(0)), empty, [0] * lanes)


def _keep_loops_rolled(builder):
    """LLVM would unroll the kernel's short loops up to 64 times, which halves their speed."""
    builder.function.attributes.add("optsize")


def vector_at(builder, pointer, offset, lanes):
    _keep_loops_rolled(builder)
    kind = ir.VectorType(pointer.type.pointee, lanes)
    return builder.bitcast(builder.gep(pointer, [offset]), kind.as_pointer())


def _first_lanes(builder, count, lanes):
    positions = ir.Constant(ir.VectorType(INT32, lanes), list(range(lanes)))
    return builder.icmp_signed(
        "<", positions, broadcast(builder, builder.trunc(count, INT32), lanes)
    )


def _on_vectors(function, emit):
    """Teach Numba `function(a, b)`, where either may be a plain number."""

    @type_callable(function)
    def _(context):
        def result(a, b):
            if all(isinstance(kind, Vector | types.Number) for kind in (a, b)):
                return next((kind for kind in (a, b) if isinstance(kind, Vector)), None)
            return None

        return result

    def lower(context, builder, signature, values):
        vector = signature.return_type
        operands = [
            value
            if kind == vector
            else broadcast(builder, context.cast(builder, value, kind, vector.dtype), vector.lanes)
            for value, kind in zip(values, signature.args, strict=True)
        ]
        return emit(builder, *operands)

    for kinds in [(Vector, Vector), (Vector, types.Number), (types.Number, Vector)]:
        lower_builtin(function, *kinds)(lower)


def at_least(value, floor):
    """The larger, lane by lane. A NaN value stays NaN."""


def at_most(value, ceiling):
    """The smaller, lane by lane. A NaN value stays NaN."""


def where_positive(test, value):
    """`value` in the lanes where `test` is over 0, and 0 in the others."""


_on_vectors(operator.add, lambda ll, a, b: ll.fadd(a, b, flags=["contract"]))
_on_vectors(operator.sub, lambda ll, a, b: ll.fsub(a, b, flags=["contract"]))
_on_vectors(operator.mul, lambda ll, a, b: ll.fmul(a, b, flags=["contract"]))
_on_vectors(operator.truediv, lambda ll, a, b: ll.fdiv(a, b))
_on_vectors(at_least, lambda ll, a, b: ll.select(ll.fcmp_ordered("<", a, b), b, a))
_on_vectors(at_most, lambda ll, a, b: ll.select(ll.fcmp_ordered(">", a, b), b, a))
_on_vectors(
    where_positive,
    lambda ll, a, b: ll.select(ll.fcmp_ordered(">", a, a.type(None)), b, b.type(None)),
)


def _llvm_function(name):
    @intrinsic
    def function(_, vector):
        return vector(vector), lambda context, builder, _, values: call_llvm(builder, name, *values)

    return function


square_root, magnitude, nearest_whole = map(_llvm_function, ("sqrt", "fabs", "rint"))


@intrinsic
def power_of_two(_, exponents):
    """For whole exponents within the type's range: they are written into the exponent's bits."""

    def emit(context, builder, _, values):
        bits = exponents.dtype.bitwidth
        bias, fraction_bits = (127, 23) if bits == 32 else (1023, 52)
        kind, whole = values[0].type, ir.VectorType(ir.IntType(bits), exponents.lanes)
        # Adding 2^fraction_bits leaves the biased exponent in the lowest bits.
        lifted = builder.fadd(values[0], kind([2.0**fraction_bits + bias] * kind.count))
        moved = builder.shl(builder.bitcast(lifted, whole), whole([fraction_bits] * kind.count))
        return builder.bitcast(moved, kind)

    return exponents(exponents), emit


@intrinsic
def sum_of_lanes(_, vector):
    def emit(context, builder, _, values):
        (total,) = values
        while (count := total.type.count) > 1:
            halves = (range(count // 2), range(count // 2, count))
            total = builder.fadd(*(shuffled(builder, total, total, half) for half in halves))
        return builder.extract_element(total, INT32(0))

    return vector.dtype(vector), emit


@intrinsic
def keep_first(_, vector, count):
    def emit(context, builder, _, values):
        mask = _first_lanes(builder, values[1], vector.lanes)
        return builder.select(mask, values[0], values[0].type(None))

    return vector(vector, types.int64), emit


@intrinsic
def lane_count(_, pointer):
    return types.int64(pointer), lambda *_: INT64(Vector(pointer.dtype).lanes)


@intrinsic
def zero_vector(_, pointer):
    vector = Vector(pointer.dtype)
    return vector(pointer), lambda context, *_: context.get_value_type(vector)(None)


@intrinsic
def load(_, pointer, offset):
    vector = Vector(pointer.dtype)

    def emit(context, builder, _, values):
        return builder.load(vector_at(builder, *values, vector.lanes), align=1)

    return vector(pointer, types.int64), emit


@intrinsic
def load_first(_, pointer, offset, count):
    """Up to `count` numbers, then zeros. Memory past them is not touched."""
    vector = Vector(pointer.dtype)

    def emit(context, builder, _, values):
        kind = context.get_value_type(vector)
        place = vector_at(builder, *values[:2], vector.lanes)
        operands = [place, INT32(1), _first_lanes(builder, values[2], vector.lanes), kind(None)]
        loaded = cgutils.alloca_once(builder, kind)
        # Without AVX, a masked load is a branch for each lane.
        is_whole = builder.icmp_signed(">=", values[2], INT64(vector.lanes))
        with builder.if_else(is_whole) as (whole, partial):
            with whole:
                builder.store(builder.load(place, align=1), loaded)
            with partial:
                name = f"llvm.masked.load.{_mangled(kind)}.p0"
                builder.store(_call(builder, name, kind, *operands), loaded)
        return builder.load(loaded)

    return vector(pointer, types.int64, types.int64), emit


@intrinsic
def store(_, pointer, offset, vector):
    def emit(context, builder, _, values):
        builder.store(values[2], vector_at(builder, *values[:2], vector.lanes), align=1)

    return types.void(pointer, types.int64, Vector(pointer.dtype)), emit


def _to_pointer(context, builder, signature, values):
    _keep_loops_rolled(builder)
    return builder.inttoptr(values[-1], context.get_value_type(signature.return_type))


@intrinsic
def reals(_, job, address):
    """A pointer to numbers of the job's precision."""
    return types.CPointer(job.typeof("one"))(job, types.int64), _to_pointer


@intrinsic
def doubles(_, address):
    return types.CPointer(types.float64)(types.int64), _to_pointer


@intrinsic
def indices(_, address):
    return types.CPointer(types.uint32)(types.int64), _to_pointer


@intrinsic
def shift(_, pointer, offset):
    return pointer(pointer, types.int64), lambda _, builder, __, v: builder.gep(v[0], [v[1]])


@intrinsic
def prefetch(_, pointer, offset):
    def emit(context, builder, _, values):
        place = builder.bitcast(builder.gep(values[0], [values[1]]), cgutils.voidptr_t)
        to_read_and_keep_as_data = INT32(0), INT32(3), INT32(1)
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), place, *to_read_and_keep_as_data)

    return types.void(pointer, types.int64), emit


@intrinsic
def relax(_):
    """Tell the core that this thread only waits, so that its other hyperthread can have it."""

    def emit(context, builder, *_):
        if get_process_triple().startswith("x86_64"):
            _call(builder, "llvm.x86.sse2.pause", ir.VoidType())

    return types.void(), emit


@intrinsic
def read_state(_, address):
    def emit(context, builder, _, values):
        return builder.load_atomic(builder.inttoptr(values[0], INT64.as_pointer()), "acquire", 8)

    return types.int64(types.int64), emit


@intrinsic
def change_state(_, address, old, new):
    """Atomically replace `old` by `new`, and say whether it was there to replace."""

    def emit(context, builder, _, values):
        place = builder.inttoptr(values[0], INT64.as_pointer())
        return builder.extract_value(builder.cmpxchg(place, *values[1:], "acq_rel", "acquire"), 1)

    return types.boolean(types.int64, types.int64, types.int64), emit
