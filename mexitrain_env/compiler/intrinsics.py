"""What compiled code needs and Numba lacks: bit counting, stack records, vectors and prefetching.

A stack record lives until the function that made it returns, so never return one.
"""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic as _intrinsic
from numba.np.arrayobj import np_cfarray

from .jit import jit
from .records import Array, feature_names

intrinsic: Any = _intrinsic

LANES = 16
BYTE_LANES = 32
_CACHE_LINE = 64
_INT32, _INT64 = ir.IntType(32), ir.IntType(64)

# Numba's `int` leaves a narrow integer narrow.
as_int: Any = np.int64
as_bool: Any = np.bool_


@intrinsic
def count_bits(_: Any, mask: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ctpop(args[0])

    return types.int64(types.int64), emit


@intrinsic
def lowest_bit(_: Any, mask: Any) -> Any:
    """The position of the lowest set bit; 64 if there is none."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], cgutils.false_bit)

    return types.int64(types.int64), emit


def _on_stack(context: Any, builder: Any, record: Any) -> Any:
    # Not cgutils.alloca_once, which would spend time zeroing the record.
    with builder.goto_entry_block():
        pointer = builder.alloca(context.get_data_type(record))
    pointer.align = 64
    return pointer


@intrinsic
def scratch(_: Any, dtype: Any) -> Any:
    """An uninitialised record of `dtype` on the stack."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _on_stack(context, builder, dtype.dtype)

    return dtype.dtype(dtype), emit


@intrinsic
def overwrite(_: Any, target: Any, source: Any) -> Any:
    """Copy one record over another of the same type."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        size = context.get_constant(types.intp, target.size)
        cgutils.raw_memcpy(builder, args[0], args[1], size, 1)

    return (types.none(target, source), emit) if target == source else None


@intrinsic
def clear(_: Any, record: Any) -> Any:
    """Set every field of a record to zero."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        cgutils.memset(builder, args[0], context.get_constant(types.intp, record.size), 0)

    return types.none(record), emit


@intrinsic
def add_scaled(_: Any, target: Any, source: Any, scale: Any) -> Any:
    """`target += scale * source`, for two records of one type that holds only float32."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        starts = [_float_data(context, builder, target, record) for record in args[:2]]
        for index in range(target.size // 4):
            ours, theirs = (cgutils.gep(builder, start, index) for start in starts)
            change = builder.fmul(args[2], builder.load(theirs))
            builder.store(builder.fadd(builder.load(ours), change), ours)

    return (types.none(target, source, types.float32), emit) if target == source else None


@intrinsic
def copy_columns(_: Any, target: Any, source: Any) -> Any:
    """Copy each float32 of `source` to the field of `target` with its name, if there is one."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        ours, theirs = (_float_data(context, builder, target, record) for record in args)
        columns = feature_names(target.dtype)
        for index, name in enumerate(feature_names(source.dtype)):
            if name in columns:
                value = builder.load(cgutils.gep(builder, theirs, index))
                builder.store(value, cgutils.gep(builder, ours, columns.index(name)))

    return types.none(target, source), emit


@intrinsic
def floats_at(_: Any, owner: Any, skipped: Any, shape: Any) -> Any:
    """The memory from `skipped` floats into an array or a record, as float32 of this shape."""
    result = types.Array(types.float32, len(shape), "C")

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        start = cgutils.gep(builder, _float_data(context, builder, owner, args[0]), args[1])
        return np_cfarray(context, builder, result(types.voidptr, shape), (start, args[2]))

    return result(owner, types.int64, shape), emit


def _float_data(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if isinstance(kind, types.Array):
        value = context.make_array(kind)(context, builder, value).data
    return builder.bitcast(value, ir.FloatType().as_pointer())


def _vector_at(context: Any, builder: Any, kind: Any, array: Any, index: Any, vector: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), vector.as_pointer())


def _floats(size: int) -> Any:
    return ir.VectorType(ir.FloatType(), size)


def _spread(builder: Any, value: Any, size: int) -> Any:
    return builder.shuffle_vector(value, value, ir.VectorType(_INT32, size)(None))


def _vector_parts(width: int) -> Iterator[tuple[Any, int]]:
    """Starts and sizes, in powers of two: LLVM takes any other vector apart on each loop."""
    start = 0
    while start < width:
        size = 1 << (width - start).bit_length() - 1
        yield _INT32(start), size
        start += size


@contextlib.contextmanager
def _for_each_flag(builder: Any, flags: Any) -> Iterator[Any]:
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
def layer(_: Any, inputs: Any, weight: Any, bias: Any, floor: Any, out: Any) -> Any:
    """`out = max(inputs @ weight + bias, floor)`, for a float32 `weight` in a record.

    The inputs are added in order, so every processor rounds alike. Most are zero, and are skipped.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        count, width = weight.shape

        def at(argument: int, index: Any, size: int) -> Any:
            data = _float_data(context, builder, signature.args[argument], args[argument])
            return builder.bitcast(builder.gep(data, [index]), _floats(size).as_pointer())

        def load(argument: int, index: Any, size: int) -> Any:
            return builder.load(at(argument, index, size), align=4)

        parts = list(_vector_parts(width))
        totals = [cgutils.alloca_once_value(builder, load(2, *part)) for part in parts]
        for start in range(0, count, 64):
            some = load(0, _INT32(start), min(count - start, 64))
            with _for_each_flag(
                builder, builder.fcmp_unordered("!=", some, some.type(None))
            ) as flag:
                index = builder.add(flag, _INT32(start))
                value, row = load(0, index, 1), builder.mul(index, _INT32(width))
                for total, (unit, size) in zip(totals, parts, strict=True):
                    weights = load(1, builder.add(row, unit), size)
                    product = builder.fmul(_spread(builder, value, size), weights)
                    builder.store(builder.fadd(builder.load(total), product), total)
        lowest = builder.bitcast(args[3], _floats(1))
        for total, (unit, size) in zip(totals, parts, strict=True):
            sums, floors = builder.load(total), _spread(builder, lowest, size)
            result = builder.select(builder.fcmp_ordered(">", sums, floors), sums, floors)
            builder.store(result, at(4, unit, size), align=4)

    return types.none(inputs, weight, bias, types.float32, out), emit


@intrinsic
def store_bits(_: Any, out: Any, at: Any, bits: Any) -> Any:
    """Write the low LANES bits as float32, from `out[at]` on."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        floats, low = _floats(LANES), builder.trunc(args[2], ir.IntType(LANES))
        flags = builder.bitcast(low, ir.VectorType(ir.IntType(1), LANES))
        values = builder.select(flags, floats([1.0] * LANES), floats([0.0] * LANES))
        builder.store(values, _vector_at(context, builder, out, args[0], args[1], floats), align=4)

    return types.none(out, types.int64, types.int64), emit


@intrinsic
def store_digits(_: Any, out: Any, at: Any, ones: Any, twos: Any) -> Any:
    """Write BYTE_LANES bytes from `out[at]` on: 1 for each bit of `ones`, plus 2 for `twos`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        row = ir.VectorType(ir.IntType(8), BYTE_LANES)
        digits = []
        for value, bits in enumerate(args[2:], 1):
            flags = builder.bitcast(bits, ir.VectorType(ir.IntType(1), BYTE_LANES))
            digits.append(builder.select(flags, row([value] * BYTE_LANES), row([0] * BYTE_LANES)))
        pointer = _vector_at(context, builder, out, args[0], args[1], row)
        builder.store(builder.or_(*digits), pointer, align=1)

    return types.none(out, types.int64, types.int32, types.int32), emit


@intrinsic
def copy_into(_: Any, target: Any, source: Any) -> Any:
    """Fill a contiguous array from the start of another."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        into = context.make_array(target)(context, builder, args[0])
        data = context.make_array(source)(context, builder, args[1]).data
        cgutils.raw_memcpy(builder, into.data, data, into.nitems, into.itemsize)

    return (types.none(target, source), emit) if target.layout == "C" else None


@intrinsic(prefer_literal=True)
def zero_counts(_: Any, counts: Any, size: Any) -> Any:
    """A bit for each zero among `size` bytes, where `size` is a constant."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        row = ir.VectorType(ir.IntType(8), size.literal_value)
        pointer = _vector_at(context, builder, counts, args[0], _INT32(0), row)
        zero = builder.icmp_unsigned("==", builder.load(pointer, align=1), row(None))
        return builder.zext(builder.bitcast(zero, ir.IntType(size.literal_value)), ir.IntType(64))

    return types.int64(counts, size), emit


@intrinsic
def _prefetch_line(_: Any, array: Any, offset: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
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
