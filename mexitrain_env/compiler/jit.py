"""`jit`: Numba with this project's settings and cache."""

import functools
from collections.abc import Callable
from typing import TypeVar, cast

import numba
from llvmlite.ir import IRBuilder, Value
from numba.core import event, types
from numba.core.base import BaseContext
from numba.core.dispatcher import Dispatcher
from numba.core.imputils import lower_cast

from ..inputs.errors import InputError
from .cache import CompileCache
from .notice import Notice

_Function = TypeVar("_Function", bound=Callable[..., object])
_NARROW = types.int8, types.int16, types.int32, types.uint8, types.uint16, types.uint32


def jit(function: _Function, inline: bool = False) -> _Function:
    """Compile `function`. It releases the GIL, and may not allocate: see `intrinsics.scratch`."""
    if vars(numba.config)["DISABLE_JIT"]:
        return cast(_Function, _refuse)
    compiled = Compiled(_dispatcher(function, inline, for_python=True))
    compiled.inner = _dispatcher(function, inline, for_python=False)
    return cast(_Function, functools.update_wrapper(compiled, function))


def inlined(function: _Function) -> _Function:
    """`jit` for the path of every move, where calls would cost a tenth of the time."""
    return jit(function, inline=True)


class Compiled(functools.partial[object]):
    """Python calls one compilation of a function, `func`, and compiled code calls `inner`.

    Few functions have both kinds of caller, and most are spared the wrapper that Python needs.
    """

    __qualname__: str
    inner: Callable[..., object]

    @property
    def _numba_type_(self) -> types.Type:
        return numba.typeof(self.inner)

    def __reduce__(self) -> str:
        return self.__qualname__  # pickled by name, as any function is


def _dispatcher(function: Callable[..., object], inline: bool, for_python: bool) -> Dispatcher:
    dispatcher = numba.njit(  # type: ignore[call-overload]  # its hints omit the last three
        forceinline=inline,
        nogil=True,
        error_model="numpy",
        no_cfunc_wrapper=True,
        no_cpython_wrapper=not for_python,
        _nrt=False,
    )(function)
    dispatcher._cache = CompileCache(function, for_python)
    if not for_python:
        # Numba would compile afresh for each constant, width of integer and length of row.
        compile_exactly = dispatcher.compile
        dispatcher.compile = lambda kinds: compile_exactly(tuple(map(_widened, kinds)))
    return dispatcher


def _widened(kind: types.Type) -> types.Type:
    kind = types.unliteral(kind)
    if isinstance(kind, types.NestedArray) and kind.ndim == 1:
        return types.Array(kind.dtype, 1, "C")
    return types.int64 if kind in _NARROW else kind


@lower_cast(types.NestedArray, types.Array)
def _row_as_array(
    context: BaseContext, builder: IRBuilder, row: types.Array, array: types.Array, value: Value
) -> Value:
    return value  # the two are laid out alike


def _refuse(*_: object) -> None:
    raise InputError("the engine runs only as compiled code; unset NUMBA_DISABLE_JIT")


event.register("numba:compile", Notice())
