"""Tells whether an entrant is the one that played before: the same code, arguments and weights.

A file counts by its name and its contents, so a tournament and its bots can be moved together.
"""

import ast
import contextlib
import dis
import functools
import hashlib
import importlib.util
import inspect
import os
import random
import re
import shutil
import sys
import sysconfig
import types
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from mexitrain_env import InputError

from ..players.outside.neighbours import Neighbours
from ..players.outside.python_bots import Spec
from ..players.yardsticks import Bot

_WEIGHTS = re.compile(r".+\.(bin|ckpt|h5|joblib|np[yz]|onnx|pickle|pkl|pth?|safetensors|zip)")
_OURS = ("mexitrain_env", "mexitrain_agents")
# Python fills these in, some only after the first use of a class.
_BOOKKEEPING = {"__dict__", "__weakref__", "__slotnames__", "__firstlineno__", "_abc_impl"}


class Fingerprint:
    """A hash of all that is added to it. It remembers the files, in case they change later."""

    def __init__(self, *values: object) -> None:
        self._hash = hashlib.sha256()
        self._seen: dict[int, tuple[int, object]] = {}  # by id; kept alive, so that none is reused
        self._files: dict[Path, tuple[object, bytes]] = {}  # the stamp and the hash of each
        self.add(*values)

    def __str__(self) -> str:
        contents = sorted(os.fsencode(path.name) + each[1] for path, each in self._files.items())
        return hashlib.sha256(b"".join([self._hash.digest(), *contents])).hexdigest()

    def changed_file(self) -> Path | None:
        for path, (stamp, digest) in self._files.items():
            if _stamp(path) != stamp:
                if _hash_of(path) != digest:
                    return path
                self._files[path] = _stamp(path), digest
        return None

    def add_files(self, paths: Iterable[Path]) -> None:
        for path in (path.resolve() for path in paths if os.path.isfile(path)):
            if path not in self._files and path.suffix != ".log":
                self._files[path] = _stamp(path), _hash_of(path)

    def add_named_class(self, spec: Spec, files_read: Iterable[str]) -> None:
        """`files_read` are those that were opened while the bot was imported and made."""
        self.add(spec.name, spec.arguments())
        folders = {Path.cwd(), spec.file.parent if spec.file else Path.cwd()}
        self._add_weights(_texts_in(f"bot{spec.call}"), folders)
        if spec.file:
            self._add_sources(spec.file.parent, spec.file)
        else:
            self._add_module(spec.place)
        self.add_files(path for path in map(Path, files_read) if _is_data(path, folders))

    def add_command(self, words: Sequence[str]) -> None:
        self.add(list(words))
        names = [shutil.which(words[0]) or words[0], *words[1:]]
        names += [word.partition("=")[2] for word in words if word.startswith("-")]
        self.add_files(map(Path, names))
        for before, word in zip(["", *words], words, strict=False):
            if before == "-m":
                self._add_sources(Path.cwd(), word)
            elif word.endswith(".py"):
                self._add_sources(Path(word).resolve().parent, Path(word).resolve())

    def add(self, *values: object) -> None:
        """Objects count by their contents, and a user's classes and functions by their code."""
        try:
            for value in values:
                self._add(value)
        except RecursionError:
            raise InputError("it is nested too deeply to tell whether it has changed") from None

    def _add(self, value: object) -> None:
        if value is None or type(value) in (bool, int, float, complex, str, bytes):
            self._hash.update(f"{value!r} ".encode())
            if isinstance(value, str) and _WEIGHTS.fullmatch(value):
                self._add_weights([value], [Path.cwd()])
        elif id(value) in self._seen:
            self._hash.update(f"<{self._seen[id(value)][0]}>".encode())
        else:
            self._seen[id(value)] = len(self._seen), value
            self._hash.update(f"{type(value).__name__}(".encode())
            for part in self._parts(value):
                self._add(part)
            self._hash.update(b")")

    def _parts(self, value: object) -> Iterable[object]:
        torch = sys.modules.get("torch")
        if torch and isinstance(value, torch.Tensor):
            value = value.detach().cpu().to_dense().double().numpy()
        match value:
            case np.ndarray() if not value.dtype.hasobject:
                return str(value.dtype), value.shape, hashlib.sha256(value.tobytes()).digest()
            case set() | frozenset():
                return sorted(str(Fingerprint(item)) for item in value)
            case list() | tuple() if type(value) in (list, tuple):
                return value
            case dict() | types.MappingProxyType() if type(value).__module__ == "builtins":
                return list(value.items())
            case random.Random() | np.random.Generator() | np.random.RandomState():
                return []  # its state is luck, and differs from run to run
            case Bot() if type(value) is Bot:
                return [repr(value)]
            case Path():
                return [str(value)]
            case types.ModuleType():
                self._add_file_of(value.__name__)
                return [value.__name__]
            case type():
                return self._parts_of_class(value)
            case types.FunctionType():
                return self._parts_of_function(value)
            case types.CodeType():
                return self._parts_of_code(value)
            case types.MethodType():
                return value.__func__, value.__self__
            case property():
                return value.fget, value.fset
            case functools.cached_property():
                return [value.func]
        if type(value).__module__.startswith(_OURS) and (known := getattr(value, "sha256", None)):
            return [known]
        if inspect.getattr_static(value, "__wrapped__", None):  # as by a cache, or by Numba
            return [value.__wrapped__]  # type: ignore[attr-defined]
        try:
            recipe = value.__reduce_ex__(4)
        except Exception:  # such as a lock or an open file
            return [type(value)]
        return [list(part) if isinstance(part, Iterator) else part for part in recipe]

    def _parts_of_class(self, kind: type) -> Iterable[object]:
        if _is_library(kind.__module__):
            self._add_file_of(kind.__module__)
            return [kind.__qualname__]
        members = {name: each for name, each in vars(kind).items() if name not in _BOOKKEEPING}
        return kind.__name__, kind.__bases__, members | {"__module__": None}

    def _parts_of_function(self, function: types.FunctionType) -> Iterable[object]:
        if _is_library(home := function.__globals__.get("__name__") or ""):
            self._add_file_of(home)
            return function.__qualname__, getattr(function, "__wrapped__", None)
        names = sorted(set(_operands(function.__code__, "LOAD_GLOBAL")) & {*function.__globals__})
        used = {name: function.__globals__[name] for name in names}
        held = [cell.cell_contents for cell in function.__closure__ or ()]
        return function.__code__, function.__defaults__, function.__kwdefaults__, held, used

    def _parts_of_code(self, code: types.CodeType) -> Iterable[object]:
        folder = Path(code.co_filename).resolve().parent
        for module in _operands(code, "IMPORT_NAME"):
            self._add_sources(folder, module)
        self._add_weights([each for each in code.co_consts if isinstance(each, str)], [folder])
        return code.co_code, code.co_names, code.co_consts

    def _add_file_of(self, module: str) -> None:
        file = getattr(sys.modules.get(module), "__file__", None)
        if not file or module.partition(".")[0] in (*_OURS, *sys.stdlib_module_names):
            return
        if _is_library(module):
            self.add_files([Path(file)])
        else:
            self._add_sources(Path(file).parent, Path(file))

    def _add_module(self, name: str) -> None:
        """As `python -m` finds it, but without running it."""
        self._add_sources(Path.cwd(), name)
        installed = importlib.util.find_spec(name.partition(".")[0])
        if installed and installed.origin:
            is_package = installed.submodule_search_locations is not None
            self._add_sources(Path(installed.origin).resolve().parents[is_package], name)

    def _add_sources(self, folder: Path, start: Path | str) -> None:
        """A file or a module, the modules beside it that it imports, and the weights they name."""
        for file, source in Neighbours(folder, start).sources.items():
            self.add_files([file])
            self._add_weights(_texts_in(source), [file.parent, Path.cwd()])

    def _add_weights(self, texts: Iterable[str], folders: Iterable[Path]) -> None:
        names = list(filter(_WEIGHTS.fullmatch, texts))
        self.add_files(folder / name for folder in folders for name in names)


def _is_library(module: str) -> bool:
    file = getattr(sys.modules.get(module), "__file__", None) or ""
    is_shipped = module.partition(".")[0] in (*_OURS, *sys.stdlib_module_names)
    # Users' files are imported as parts of our package.
    return _is_installed(Path(file)) or (is_shipped and ".file:" not in module)


def _is_installed(path: Path) -> bool:
    is_standard = path.is_relative_to(sysconfig.get_path("stdlib"))
    return is_standard or not {"site-packages", "dist-packages"}.isdisjoint(path.parts)


def _is_data(path: Path, folders: Iterable[Path]) -> bool:
    """Whether a file that a bot has read is its own, and no part of a library or of a cache."""
    if _is_installed(path) or "__pycache__" in path.parts:
        return False
    folders = [folder for folder in folders if folder != folder.parent]  # the root holds /proc
    inner = [path.relative_to(folder) for folder in folders if path.is_relative_to(folder)]
    is_beside = any(not any(part.startswith(".") for part in each.parts) for each in inner)
    return is_beside or bool(_WEIGHTS.fullmatch(path.name))


def _operands(code: types.CodeType, operation: str) -> Iterator[str]:
    yield from (step.argval for step in dis.get_instructions(code) if step.opname == operation)
    for inner in code.co_consts:
        if isinstance(inner, types.CodeType):
            yield from _operands(inner, operation)


def _texts_in(source: str | bytes) -> Iterator[str]:
    with contextlib.suppress(SyntaxError, ValueError):
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                yield node.value


def _stamp(path: Path) -> object:
    with contextlib.suppress(OSError):
        status = path.stat()
        return status.st_mtime_ns, status.st_size
    return None


def _hash_of(path: Path) -> bytes:
    with contextlib.suppress(OSError), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
    return b""
