"""Finds a user's bot class from `my_bot.py:MyBot` or `package.module:MyBot`."""

import importlib
import importlib.util
import os
from collections.abc import Callable
from pathlib import Path
from types import ModuleType

from mexitrain_env import Agent, InputError
from mexitrain_env.inputs.errors import blame, quote, unknown
from mexitrain_env.inputs.files import user_path
from mexitrain_env.seating.interfaces import as_agent

from .faults import describe_error
from .neighbours import Neighbours


def names_class(spec: object) -> bool:
    if not isinstance(spec, str) or os.path.isfile(user_path(spec)):
        return False
    place, _, name = spec.rpartition(":")
    is_module = all(part.isidentifier() for part in place.split("."))
    return name.isidentifier() and (place.endswith(".py") or is_module)


def source_file(spec: str) -> Path | None:
    place = spec.rpartition(":")[0]
    return user_path(place).resolve() if place.endswith(".py") else None


def find_class(spec: str) -> Callable[[], object]:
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
    from . import bot_files  # only now, since it adds to Python's importers

    return bot_files.import_file(path)


def make_bot(bot_class: Callable[[], object]) -> Agent:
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
