"""Vector instructions and cache hints that Numba lacks. LLVM has them for every processor."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from .._engine.compiler import jit
from .._engine.intrinsics import intrinsic
from .._engine.state import NUMBERS, Array

LANES = 16
_CACHE_LINE = 64
_INT32 = ir.IntType(32)

# Numba compiles a callee afresh for each literal or narrower argument, unless it is cast so.
as_int: Any = np.int64
as_bool: Any = np.bool_


def _vector_at(context: Any, builder: Any, kind: Any, array: Any, index: Any, vector: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), vector.as_pointer())


@intrinsic
def store_bits(_: Any, out: Any, at: Any, bits: Any) -> Any:
    """Write the low LANES bits as float32, from `out[at]` on."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        floats = ir.VectorType(ir.FloatType(), LANES)
        low = builder.trunc(args[2], ir.IntType(LANES))
        flags = builder.bitcast(low, ir.VectorType(ir.IntType(1), LANES))
        values = builder.select(flags, floats([1.0] * LANES), floats([0.0] * LANES))
        builder.store(values, _vector_at(context, builder, out, args[0], args[1], floats), align=4)

    return types.none(out, types.int64, types.int64), emit


@intrinsic
def zero_counts(_: Any, counts: Any) -> Any:
    """A bit for each zero among NUMBERS bytes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        row = ir.VectorType(ir.IntType(8), NUMBERS)
        pointer = _vector_at(context, builder, counts, args[0], _INT32(0), row)
        zero = builder.icmp_unsigned("==", builder.load(pointer, align=1), row([0] * NUMBERS))
        return builder.zext(builder.bitcast(zero, ir.IntType(NUMBERS)), ir.IntType(64))

    return types.int64(counts), emit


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
