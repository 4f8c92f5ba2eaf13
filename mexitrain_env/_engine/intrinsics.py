"""What compiled code needs and Numba lacks: bit counting, and records on the stack.

A stack record lives until the function that made it returns, so never return one.
"""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic as _intrinsic

intrinsic: Any = _intrinsic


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
        floats = context.get_value_type(types.float32).as_pointer()
        for index in range(target.size // 4):
            ours, theirs = (
                cgutils.gep(builder, builder.bitcast(record, floats), index) for record in args[:2]
            )
            change = builder.fmul(args[2], builder.load(theirs))
            builder.store(builder.fadd(builder.load(ours), change), ours)

    return (types.none(target, source, types.float32), emit) if target == source else None
