"""Keeps compiled code between runs, in a file for each function, signature and processor.

Numba's own cache misses a change in a callee, and trusts whatever it finds. Here a file is named
by a hash of all that the function is compiled from, so it never changes once it is whole.
"""

import contextlib
import functools
import hashlib
import inspect
import os
import pickle
import sys
import tempfile
from collections.abc import Callable, Iterator
from enum import EnumMeta
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
import platformdirs
from numba.core import caching, compiler, serialize
from numba.core.codegen import CPUCodegen
from numba.core.cpu import CPUContext
from numba.core.runtime import rtsys

_DIGEST_BYTES = 32


class CompileCache(caching.NullCache):
    """A damaged file is a miss, and a failed save only costs the next process a compile."""

    def __init__(self, function: Callable[..., object], for_python: bool) -> None:
        self._function = function
        self._for_python = for_python

    def load_overload(
        self, sig: object, target_context: CPUContext
    ) -> compiler.CompileResult | None:
        # Numba's own cache loads the whole compiler here, which doubles a short program's time.
        rtsys.initialize(target_context)
        with contextlib.suppress(OSError):
            data = self._path(sig, target_context.codegen()).read_bytes()
            digest, code = data[:_DIGEST_BYTES], data[_DIGEST_BYTES:]
            if hashlib.sha256(code).digest() == digest:
                return compiler.CompileResult._rebuild(target_context, *pickle.loads(code))
        return None

    def save_overload(self, sig: object, cres: Any) -> None:
        if cres.library.has_dynamic_globals:  # it holds addresses in this process
            return
        path = self._path(sig, cres.codegen)
        code = serialize.dumps(cres._reduce())
        with contextlib.suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            # A rename is atomic, so processes that compile at once need no lock.
            with tempfile.TemporaryDirectory(dir=path.parent) as folder:
                Path(folder, path.name).write_bytes(hashlib.sha256(code).digest() + code)
                Path(folder, path.name).replace(path)

    def _path(self, signature: object, codegen: CPUCodegen) -> Path:
        tools = numba.__version__, np.__version__, sys.version, codegen.magic_tuple()
        settings = vars(numba.config)["BOUNDSCHECK"], vars(numba.config)["OPT"], _compiler_source()
        key = repr((tools, settings, signature, self._for_python, fingerprint(self._function)))
        name = f"{self._function.__name__}-{hashlib.sha256(key.encode()).hexdigest()[:32]}.nbc"
        root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir()
        return Path(root, "mexitrain", name)


@functools.cache
def _compiler_source() -> bytes:
    return Path(__file__).with_name("jit.py").read_bytes()


def fingerprint(function: Callable[..., object]) -> str:
    """A hash of a function's code, and of every function and constant that it reaches."""
    digest = hashlib.sha256()
    reached = [inspect.unwrap(function)]
    for each in reached:
        own, callees = _read(each)
        digest.update(own)
        reached += [callee for callee in dict.fromkeys(callees) if callee not in reached]
    return digest.hexdigest()


@functools.cache
def _read(function: FunctionType) -> tuple[bytes, list[FunctionType]]:
    """A hash of one function's code and constants, and the functions of ours that it names."""
    codes = list(_nested(function.__code__))
    callees = []
    ours = "mexitrain", function.__module__.partition(".")[0]
    names = sorted({name for code in codes for name in code.co_names})

    def named_in(space: dict[str, object]) -> list[tuple[str, object]]:
        return [(name, space[name]) for name in names if name in space]

    def spell(value: object) -> str:
        """`value` as text that is the same in every process."""
        value = inspect.unwrap(value) if callable(value) else value  # through `jit`, `intrinsic`
        if isinstance(value, FunctionType) and value.__module__.startswith(ours):
            callees.append(value)
            return f"{value.__module__}.{value.__qualname__}"
        if isinstance(value, ModuleType) and value.__name__.startswith(ours):
            return spell(named_in(vars(value)))
        if isinstance(value, CodeType):
            return spell((value.co_code, value.co_consts, value.co_names, value.co_varnames))
        if isinstance(value, dict | list | tuple | EnumMeta):
            items = value.items() if isinstance(value, dict) else value
            return f"[{','.join(map(spell, items))}]"
        if isinstance(value, np.ndarray):
            return hashlib.sha256(value.tobytes()).hexdigest()
        if isinstance(value, ModuleType) or callable(value):
            return f"{getattr(value, '__name__', value)}{getattr(value, '_fields', '')}"
        return repr(value)

    parts = function, function.__defaults__, codes, named_in(function.__globals__)
    return hashlib.sha256(spell(parts).encode()).digest(), callees


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)
