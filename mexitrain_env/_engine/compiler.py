"""`jit`: Numba with a cache that is safe across files and needs no writable install."""

import functools
import hashlib
import inspect
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event

_Function = TypeVar("_Function", bound=Callable[..., Any])
_ENGINE = Path(__file__).parent
_numba: Any = numba  # its type hints omit the settings used here


def jit(function: _Function, inline: bool = False) -> _Function:
    """Compile `function`. It releases the GIL, and may not allocate: see `intrinsics.scratch`.

    It may use compiled code and constants from the engine and from its own folder.
    """
    cache = _cache_folder(Path(inspect.getfile(function)).parent)
    # Numba reads this setting as it decorates, so other users of Numba are unaffected.
    users_setting = _numba.config.CACHE_DIR
    _numba.config.CACHE_DIR = cache
    try:
        compiled = _numba.njit(
            cache=bool(cache),
            forceinline=inline,
            nogil=True,
            error_model="numpy",
            no_cfunc_wrapper=True,
            _nrt=False,
        )(function)
    finally:
        _numba.config.CACHE_DIR = users_setting
    return cast(_Function, compiled)


def inlined(function: _Function) -> _Function:
    """`jit` for the path of every move, where calls would cost a tenth of the time."""
    return jit(function, inline=True)


@functools.cache
def _cache_folder(folder: Path) -> str:
    """A writable folder named for the sources, since Numba misses a change in a callee's file."""
    digest = hashlib.sha256(numba.__version__.encode())
    for path in sorted({*_ENGINE.glob("*.py"), *folder.glob("*.py")}):
        digest.update(path.read_bytes())
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    for root in filter(None, (os.environ.get("NUMBA_CACHE_DIR"), home)):
        cache = Path(root, "mexitrain", digest.hexdigest()[:16])
        try:
            cache.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=cache).close()
        except OSError:
            continue
        return str(cache)
    return ""


class _CompileNotice(event.Listener):
    """Explains the pause, once in a process."""

    said = False

    def on_start(self, event: Any) -> None:
        function = event.data["dispatcher"].py_func
        if not self.said and (function.__module__ or "").startswith("mexitrain_"):
            self.said = True
            print("mexitrain: compiling; later runs reuse the result", file=sys.stderr, flush=True)

    def on_end(self, event: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
