"""Finds a user's bot class from `my_bot.py:MyBot` or `package.module:MyBot`."""

import importlib
import importlib.util
import os
import sys
import urllib.parse
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

from mexitrain_env import Agent, InputError
from mexitrain_env.inputs.errors import blame, quote, unknown
from mexitrain_env.inputs.files import user_path
from mexitrain_env.seating.batch_agents import as_agent

from .faults import describe_error
from .neighbours import Neighbours

# A bot's file is a submodule of this one, named by its path, so that any process can unpickle it.
__path__: list[str] = []
_FILE_MODULE = f"{__name__}.file:"

_LOADED: dict[Path, dict[Path, bytes]] = {}  # each bot's file and neighbours, as they were then


def names_class(spec: object) -> bool:
    if not isinstance(spec, str) or os.path.isfile(user_path(spec)):
        return False
    place, _, name = spec.rpartition(":")
    is_module = all(part.isidentifier() for part in place.split("."))
    return name.isidentifier() and (place.endswith(".py") or is_module)


def source_file(spec: str) -> Path | None:
    place = spec.rpartition(":")[0]
    return user_path(place).resolve() if place.endswith(".py") else None


def find_class(spec: str) -> Any:
    place, _, name = spec.rpartition(":")
    path = source_file(spec)
    if path and not path.is_file():
        raise InputError(f"cannot read {place}: there is no such file")
    try:
        module = _import_file(path) if path else _import_module(place)
    except (Exception, SystemExit) as error:
        cause = error if isinstance(error, InputError) else describe_error(error)
        raise InputError(f"cannot import {place}: {cause}") from error
    if not hasattr(module, name):
        classes = {key: value for key, value in vars(module).items() if isinstance(value, type)}
        bots = [key for key, each in classes.items() if {"act", "act_batch"} & {*dir(each)}]
        with blame(place):
            raise unknown("class", name, bots or ["any class with act(self, view)"])
    return getattr(module, name)


def _import_module(name: str) -> ModuleType:
    """As `python -m` finds it: in the current folder, or else installed."""
    with Neighbours(Path.cwd(), name).first():
        return importlib.import_module(name)


def _import_file(path: Path) -> ModuleType:
    name = _FILE_MODULE + urllib.parse.quote(bytes(path)).replace(".", "%2E")
    if _LOADED.get(path) != Neighbours(path.parent, path).sources:
        sys.modules.pop(name, None)
    return importlib.import_module(name)


class _FileLoader(SourceFileLoader):
    @classmethod
    def find_spec(cls, name: str, *_: Any) -> ModuleSpec | None:
        if not name.startswith(_FILE_MODULE):
            return None
        path = os.fsdecode(urllib.parse.unquote_to_bytes(name.removeprefix(_FILE_MODULE)))
        return importlib.util.spec_from_file_location(name, path, loader=cls(name, path))

    def exec_module(self, module: ModuleType) -> None:
        path = Path(self.path)
        neighbours = Neighbours(path.parent, path)
        _LOADED[path] = neighbours.sources
        with neighbours.first():
            # From source: cached bytecode misses an edit of the same length in the same second.
            exec(self.source_to_code(path.read_bytes(), self.path), vars(module))


sys.meta_path.append(_FileLoader)


def make_bot(bot_class: Any) -> Agent:
    name = getattr(bot_class, "__name__", quote(bot_class))
    try:
        bot = as_agent(bot_class())
    except (Exception, SystemExit) as error:
        raise InputError(f"cannot make {name}(): {describe_error(error)}") from error
    if bot is None:
        raise InputError(
            f"{name} is not a bot: it has no method act(self, view) or act_batch(self, observation)"
        )
    return bot
