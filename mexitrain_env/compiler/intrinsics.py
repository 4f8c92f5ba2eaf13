"""What compiled code needs and Numba lacks: bit counting, stack records, vectors and prefetching.

A stack record lives until the function that made it returns, so never return one.

Numba calls an intrinsic with the *types* of its arguments. It answers with its signature and with
`emit`, which writes the LLVM instructions for the arguments' values; or with None, to refuse.
"""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias, cast

import numpy as np
from llvmlite import ir
from llvmlite.ir import IRBuilder, Value
from numba.core import cgutils, types
from numba.core.base import BaseContext as Context
from numba.core.typing import Signature
from numba.extending import intrinsic as _intrinsic
from numba.np.arrayobj import np_cfarray

from .jit import jit
from .records import Array, feature_names

Values: TypeAlias = Sequence[Value]
Emitter: TypeAlias = tuple[Signature, Callable[[Context, IRBuilder, Signature, Values], Value]]

# To its callers an intrinsic takes values, and not the types that its definition names.
intrinsic: Callable[..., Callable[..., Any]] = _intrinsic

LANES = 16
BYTE_LANES = 32
_CACHE_LINE = 64
_INT32, _INT64 = ir.IntType(32), ir.IntType(64)

# Numba's `int` leaves a narrow integer narrow.
as_int = cast(type[int], np.int64)
as_bool = cast(type[bool], np.bool_)


@intrinsic
def count_bits(_: object, mask: types.Integer) -> Emitter:
    def emit(context: Context, builder: IRBuilder, signature: Signature, args: Values) -> Value:
        return builder.ctpop(args[0])

    return types.int64(types.int64), emit


@intrinsic
def lowest_bit(_: object, mask: types.Integer) -> Emitter:
    """The position of the lowest set bit; 64 if there is none."""

    def emit(context: Context, builder: IRBuilder, signature: Signature, args: Values) -> Value:
        return builder.cttz(args[0], cgutils.false_bit)

    return types.int64(types.int64), emit


@intrinsic
def scratch(_: object, dtype: types.DType) -> Emitter:
    """An uninitialised record of `dtype` on the stack."""

    def emit(context: Context, builder: IRBuilder, signature: Signature, args: Values) -> Value:
        # Not cgutils.alloca_once, which would spend time zeroing the record.
        with builder.goto_entry_block():
            pointer = builder.alloca(context.get_data_type(dtype.dtype))
        pointer.align = _CACHE_LINE
        return pointer

    return dtype.dtype(dtype), emit


@intrinsic
def overwrite(_: object, target: types.Record, source: types.Record) -> Emitter | None:
    """Copy one record over another of the same type."""

    def emit(context: Context, builder: IRBuilder, signature: Signature, args: Values) -> None:
        size = context.get_constant(types.intp, target.size)
        cgutils.raw_memcpy(builder, args[0], args[1], size, 1)

    return (types.none(target, source), emit) if target == source else None


@intrinsic
def clear(_: object, record: types.Record) -> Emitter:
    """Set every field of a record to zero."""

    def emit(context: Context, builder: IRBuilder, signature: Signature, args: Values) -> None:
        cgutils.memset(builder, args[0], context.get_constant(types.intp, record.size), 0)

    return types.none(record), emit


@intrinsic
def add_scaled(
    _: object, target: types.Record, source: types.Record, scale: types.Float
) -> Emitter | None:
    """`target += scale * source`, for two records of one type that holds only float32."""

    def emit(context: Context, builder: IRBuilder, signature: Signature, args: Values) -> None:
        starts = [_float_data(context, builder, target, record) for record in args[:2]]
        for index in range(target.size // 4):
            ours, theirs = (cgutils.gep(builder, start, index) for start in starts)
            change = builder.fmul(args[2], builder.load(theirs))
            builder.store(builder.fadd(builder.load(ours), change), ours)

    return (types.none(target, source, types.float32), emit) if target == source else None


@intrinsic
def copy_columns(_: object, target: types.Record, source: types.Record) -> Emitter:
    """Copy each float32 of `source` to the field of `target` with its name, if there is one."""

    def emit(context: Context, builder: IRBuilder, signature: Signature, args: Values) -> None:
        ours, theirs = (_float_data(context, builder, target, record) for record in args)
        columns = feature_names(target.dtype)
        for index, name in enumerate(feature_names(source.dtype)):
            if name in columns:
                value = builder.load(cgutils.gep(builder, theirs, index))
                builder.store(value, cgutils.gep(builder, ours, columns.index(name)))

    return types.none(target, source), emit


@intrinsic
def floats_at(
    _: object, owner: types.Type, skipped: types.Integer, shape: types.UniTuple
) -> Emitter:
    """The memory from `skipped` floats into an array or a record, as float32 of this shape."""
    result = types.Array(types.float32, len(shape), "C")

    def emit(context: Context, builder: IRBuilder, signature: Signature, args: Values) -> Value:
        start = cgutils.gep(builder, _float_data(context, builder, owner, args[0]), args[1])
        return np_cfarray(context, builder, result(types.voidptr, shape), (start, args[2]))

    return result(owner, types.int64, shape), emit


def _float_data(context: Context, builder: IRBuilder, kind: types.Type, value: Value) -> Value:
    if isinstance(kind, types.Array):
        value = context.make_array(kind)(context, builder, value).data
    return builder.bitcast(value, ir.FloatType().as_pointer())


def _vector_at(
    context: Context,
    builder: IRBuilder,
    kind: types.Array,
    array: Value,
    index: Value,
    vector: ir.Type,
) -> Value:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), vector.as_pointer())


def _floats(size: int) -> ir.VectorType:
    return ir.VectorType(ir.FloatType(), size)


def _spread(builder: IRBuilder, value: Value, size: int) -> Value:
    return builder.shuffle_vector(value, value, ir.VectorType(_INT32, size)(None))


def _vector_parts(width: int) -> Iterator[tuple[Value, int]]:
    """Starts and sizes, in powers of two: LLVM takes any other vector apart on each loop."""
    start = 0
    while start < width:
        size = 1 << (width - start).bit_length() - 1
        yield _INT32(start), size
        start += size


@contextlib.contextmanager
def _for_each_flag(builder: IRBuilder, flags: Value) -> Iterator[Value]:
    """Emit a loop over the indices of the true ones among up to 64 flags."""
    bits = builder.zext(builder.bitcast(flags, ir.IntType(flags.type.count)), _INT64)
    left = cgutils.alloca_once_value(builder, bits)
    test, body, end = (builder.append_basic_block() for _ in range(3))
    builder.branch(test)
    builder.position_at_end(test)
    bits = builder.load(left)
    builder.cbranch(builder.icmp_unsigned("!=", bits, _INT64(0)), body, end)
    builder.position_at_end(body)
    builder.store(builder.and_(bits, builder.sub(bits, _INT64(1))), left)
    yield builder.trunc(builder.cttz(bits, cgutils.true_bit), _INT32)
    builder.branch(test)
    builder.position_at_end(end)


@intrinsic
def layer(
    _: object,
    inputs: types.Type,
    weight: types.NestedArray,
    bias: types.Type,
    floor: types.Float,
    out: types.Type,
) -> Emitter:
    """`out = max(inputs @ weight + bias, floor)`, for a float32 `weight` in a record.

    The inputs are added in order, so every processor rounds alike. Most are zero, and are skipped.
    """

    def emit(context: Context, builder: IRBuilder, signature: Signature, args: Values) -> None:
        count, width = weight.shape
        all_inputs, all_weights, biases, outputs = (
            _float_data(context, builder, signature.args[place], args[place])
            for place in (0, 1, 2, 4)
        )

        def at(data: Value, index: Value, size: int) -> Value:
            return builder.bitcast(builder.gep(data, [index]), _floats(size).as_pointer())

        def load(data: Value, index: Value, size: int) -> Value:
            return builder.load(at(data, index, size), align=4)

        parts = list(_vector_parts(width))
        totals = [cgutils.alloca_once_value(builder, load(biases, *part)) for part in parts]
        for start in range(0, count, 64):
            some = load(all_inputs, _INT32(start), min(count - start, 64))
            is_nonzero = builder.fcmp_unordered("!=", some, some.type(None))
            with _for_each_flag(builder, is_nonzero) as flag:
                index = builder.add(flag, _INT32(start))
                value = load(all_inputs, index, 1)
                row = builder.mul(index, _INT32(width))
                for total, (unit, size) in zip(totals, parts, strict=True):
                    weights = load(all_weights, builder.add(row, unit), size)
                    product = builder.fmul(_spread(builder, value, size), weights)
                    builder.store(builder.fadd(builder.load(total), product), total)
        lowest = builder.bitcast(args[3], _floats(1))
        for total, (unit, size) in zip(totals, parts, strict=True):
            sums = builder.load(total)
            floors = _spread(builder, lowest, size)
            result = builder.select(builder.fcmp_ordered(">", sums, floors), sums, floors)
            builder.store(result, at(outputs, unit, size), align=4)

    return types.none(inputs, weight, bias, types.float32, out), emit


@intrinsic
def store_bits(_: object, out: types.Array, at: types.Integer, bits: types.Integer) -> Emitter:
    """Write the low LANES bits as float32, from `out[at]` on."""

    def emit(context: Context, builder: IRBuilder, signature: Signature, args: Values) -> None:
        floats = _floats(LANES)
        low = builder.trunc(args[2], ir.IntType(LANES))
        flags = builder.bitcast(low, ir.VectorType(ir.IntType(1), LANES))
        values = builder.select(flags, floats([1.0] * LANES), floats([0.0] * LANES))
        builder.store(values, _vector_at(context, builder, out, args[0], args[1], floats), align=4)

    return types.none(out, types.int64, types.int64), emit


@intrinsic
def store_digits(
    _: object, out: types.Array, at: types.Integer, ones: types.Integer, twos: types.Integer
) -> Emitter:
    """Write BYTE_LANES bytes from `out[at]` on: 1 for each bit of `ones`, plus 2 for `twos`."""

    def emit(context: Context, builder: IRBuilder, signature: Signature, args: Values) -> None:
        row = ir.VectorType(ir.IntType(8), BYTE_LANES)
        digits = []
        for value, bits in enumerate(args[2:], 1):
            flags = builder.bitcast(bits, ir.VectorType(ir.IntType(1), BYTE_LANES))
            digits.append(builder.select(flags, row([value] * BYTE_LANES), row([0] * BYTE_LANES)))
        pointer = _vector_at(context, builder, out, args[0], args[1], row)
        builder.store(builder.or_(*digits), pointer, align=1)

    return types.none(out, types.int64, types.int32, types.int32), emit


@intrinsic
def copy_into(_: object, target: types.Array, source: types.Array) -> Emitter | None:
    """Fill a contiguous array from the start of another."""

    def emit(context: Context, builder: IRBuilder, signature: Signature, args: Values) -> None:
        into = context.make_array(target)(context, builder, args[0])
        data = context.make_array(source)(context, builder, args[1]).data
        cgutils.raw_memcpy(builder, into.data, data, into.nitems, into.itemsize)

    return (types.none(target, source), emit) if target.layout == "C" else None


@intrinsic(prefer_literal=True)
def zero_counts(_: object, counts: types.Array, size: types.IntegerLiteral) -> Emitter:
    """A bit for each zero among `size` bytes, where `size` is a constant."""

    def emit(context: Context, builder: IRBuilder, signature: Signature, args: Values) -> Value:
        row = ir.VectorType(ir.IntType(8), size.literal_value)
        pointer = _vector_at(context, builder, counts, args[0], _INT32(0), row)
        zero = builder.icmp_unsigned("==", builder.load(pointer, align=1), row(None))
        return builder.zext(builder.bitcast(zero, ir.IntType(size.literal_value)), ir.IntType(64))

    return types.int64(counts, size), emit


@intrinsic
def _prefetch_line(_: object, array: types.Array, offset: types.Integer) -> Emitter:
    def emit(context: Context, builder: IRBuilder, signature: Signature, args: Values) -> None:
        data = context.make_array(array)(context, builder, args[0]).data
        line = builder.gep(builder.bitcast(data, cgutils.voidptr_t), [args[1]])
        kind = ir.FunctionType(ir.VoidType(), [line.type, _INT32, _INT32, _INT32])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for_writing, first_level, as_data = _INT32(1), _INT32(3), _INT32(1)
        builder.call(hint, [line, for_writing, first_level, as_data])

    return types.none(array, types.int64), emit


@jit
def prefetch(array: Array, row: int, start: int, stop: int) -> None:
    """Ask for a row's bytes from `start` to `stop` ahead of need. Any row is harmless."""
    while start < stop:
        _prefetch_line(array, row * array.strides[0] + start)
        start += _CACHE_LINE
