"""`jit`: Numba with this project's settings and cache."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numba.extending
from numba.core import event

from ..inputs.errors import InputError
from .cache import CompileCache
from .notice import Notice

_numba: Any = numba  # its type hints omit the settings used here
_Function = TypeVar("_Function", bound=Callable[..., Any])


def jit(function: _Function, inline: bool = False) -> _Function:
    """Compile `function`. It releases the GIL, and may not allocate: see `intrinsics.scratch`."""
    if _numba.config.DISABLE_JIT:
        return cast(_Function, _refuse)
    return cast(_Function, _Compiled(function, inline))


class _Compiled(functools.partial[Any]):
    """Python calls one compilation of a function, and compiled code calls another.

    Few functions have both kinds of caller, and most are spared the wrapper that Python needs.
    """

    def __new__(cls, function: Callable[..., Any], inline: bool) -> "_Compiled":
        return super().__new__(cls, _dispatcher(function, inline, for_python=True))

    def __init__(self, function: Callable[..., Any], inline: bool) -> None:
        functools.update_wrapper(self, function)
        self.inner = _dispatcher(function, inline, for_python=False)
        # Numba would compile afresh for each constant, width of integer and length of row.
        compile_exactly = self.inner.compile
        self.inner.compile = lambda kinds: compile_exactly(tuple(map(_widened, kinds)))

    def __getattr__(self, name: str) -> Any:
        return getattr(self.func, name)

    def __reduce__(self) -> Any:
        return self.__qualname__  # pickled by name, as any function is


@_numba.extending.typeof_impl.register(_Compiled)
def _type_of(compiled: _Compiled, _: Any) -> Any:
    return _numba.typeof(compiled.inner)


def _dispatcher(function: Callable[..., Any], inline: bool, for_python: bool) -> Any:
    dispatcher = _numba.njit(
        forceinline=inline,
        nogil=True,
        error_model="numpy",
        no_cfunc_wrapper=True,
        no_cpython_wrapper=not for_python,
        _nrt=False,
    )(function)
    dispatcher._cache = CompileCache(function, for_python)
    return dispatcher


def _widened(kind: Any) -> Any:
    kind = _numba.types.unliteral(kind)
    if isinstance(kind, _numba.types.NestedArray) and kind.ndim == 1:
        return _numba.types.Array(kind.dtype, 1, "C")
    is_narrow = isinstance(kind, _numba.types.Integer) and kind.bitwidth < 64
    return _numba.int64 if is_narrow else kind


@_numba.extending.lower_cast(_numba.types.NestedArray, _numba.types.Array)
def _row_as_array(context: Any, builder: Any, row: Any, array: Any, value: Any) -> Any:
    return value  # the two are laid out alike


def inlined(function: _Function) -> _Function:
    """`jit` for the path of every move, where calls would cost a tenth of the time."""
    return jit(function, inline=True)


def _refuse(*_: Any) -> None:
    raise InputError("the engine runs only as compiled code; unset NUMBA_DISABLE_JIT")


event.register("numba:compile", Notice())
