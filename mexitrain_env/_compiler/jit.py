"""`jit`: Numba with this project's settings and cache."""

import contextlib
import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from .._input.errors import InputError
from .cache import CompileCache

_numba: Any = numba  # its type hints omit the settings used here
_Function = TypeVar("_Function", bound=Callable[..., Any])


def jit(function: _Function, inline: bool = False) -> _Function:
    """Compile `function`. It releases the GIL, and may not allocate: see `intrinsics.scratch`."""
    if _numba.config.DISABLE_JIT:
        return cast(_Function, _refuse)
    compiled = _numba.njit(
        forceinline=inline, nogil=True, error_model="numpy", no_cfunc_wrapper=True, _nrt=False
    )(function)
    compiled._cache = CompileCache(function)
    return cast(_Function, compiled)


def inlined(function: _Function) -> _Function:
    """`jit` for the path of every move, where calls would cost a tenth of the time."""
    return jit(function, inline=True)


def _refuse(*_: Any) -> None:
    raise InputError("the engine runs only as compiled code; unset NUMBA_DISABLE_JIT")


class _CompileNotice(event.Listener):
    """Explains the pause, once in a process."""

    said = False

    def on_start(self, event: Any) -> None:
        function = event.data["dispatcher"].py_func
        if not self.said and (function.__module__ or "").startswith("mexitrain_"):
            self.said = True
            with contextlib.suppress(OSError):  # nobody may be listening
                print("mexitrain: compiling; later runs reuse the result", file=sys.stderr)

    def on_end(self, event: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
