"""Finds a user's bot class from `my_bot.py:MyBot` or `package.module:MyBot`."""

import hashlib
import importlib
import importlib.util
import os
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from mexitrain_env import Agent, InputError
from mexitrain_env._internal import blame, quote, unknown, user_path

from .protocol import describe_error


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
    # As with `python bot.py` and `python -m`, except that installed packages come first.
    folder = str(path.parent if path else Path.cwd())
    if folder not in sys.path:
        sys.path.append(folder)
    try:
        module = _import_file(path) if path else importlib.import_module(place)
    except (Exception, SystemExit) as error:
        raise InputError(f"cannot import {place}: {describe_error(error)}") from error
    if not hasattr(module, name):
        bots = [key for key, value in vars(module).items() if _is_bot_class(value)]
        with blame(place):
            raise unknown("class", name, bots or ["any class with act(self, view)"])
    return getattr(module, name)


def _is_bot_class(value: Any) -> bool:
    return isinstance(value, type) and hasattr(value, "act")


def _import_file(path: Path) -> ModuleType:
    name = f"_mexitrain_bot_{hashlib.sha256(bytes(path)).hexdigest()[:12]}"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def make_bot(bot_class: Any) -> Agent:
    name = getattr(bot_class, "__name__", quote(bot_class))
    try:
        bot = bot_class()
    except (Exception, SystemExit) as error:
        raise InputError(f"cannot make {name}(): {describe_error(error)}") from error
    if not isinstance(bot, Agent):
        raise InputError(f"{name} is not a bot: it has no method act(self, view)")
    return bot
