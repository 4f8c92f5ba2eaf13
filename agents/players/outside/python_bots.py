"""Finds a user's bot from `my_bot.py:MyBot`, `package.module:MyBot` or `bot.py:Bot(depth=2)`."""

import ast
import functools
import importlib
import inspect
import os
import re
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from mexitrain_env import Agent, InputError
from mexitrain_env.inputs.errors import blame, quote, unknown
from mexitrain_env.inputs.files import user_path
from mexitrain_env.seating.interfaces import FunctionBot, as_agent

from ...formats.text import describe_error
from ..shipped import as_network_agent
from .neighbours import Neighbours

_SPEC = re.compile(r"(.+?\.py|[\w.]+):(\w+)\s*(\(.*)?", re.DOTALL)


class Spec(NamedTuple):
    place: str  # a file or a module
    name: str
    call: str  # the arguments in their brackets, or nothing

    @property
    def file(self) -> Path | None:
        return user_path(self.place).resolve() if self.place.endswith(".py") else None

    def arguments(self) -> tuple[list[object], dict[str, object]]:
        """The positional arguments and the keywords. Reading them runs no code."""
        try:
            match ast.parse(f"bot{self.call or '()'}", mode="eval").body:
                case ast.Call(ast.Name(), positional, keywords):
                    named = {k.arg: ast.literal_eval(k.value) for k in keywords if k.arg}
                    if len(named) == len(keywords):
                        return list(map(ast.literal_eval, positional)), named
        except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
            pass
        raise InputError(
            f"cannot read the arguments {quote(self.call)} of {self.name}: give each once, as a "
            f"literal with any text in quotes, as in {self.name}(depth=2, style='bold')"
        )


def spec_of(text: object) -> Spec | None:
    """The parts of a class's name as users type it; None for anything else."""
    if not isinstance(text, str) or os.path.isfile(user_path(text)):
        return None
    if not (parts := _SPEC.fullmatch(text)):
        return None
    spec = Spec(*parts.groups(default=""))
    is_module = all(part.isidentifier() for part in spec.place.split("."))
    return spec if spec.name.isidentifier() and (spec.place.endswith(".py") or is_module) else None


def names_class(text: object) -> bool:
    return spec_of(text) is not None


def find_class(text: str) -> Callable[[], object]:
    """What makes the object that `text` names, when it is called with no arguments."""
    spec = spec_of(text)
    assert spec
    positional, keywords = spec.arguments()
    module = _import(spec)
    if not hasattr(module, spec.name):
        classes = {key: value for key, value in vars(module).items() if isinstance(value, type)}
        bots = [key for key, each in classes.items() if {"act", "act_batch"} & {*dir(each)}]
        with blame(spec.place):
            raise unknown("class", spec.name, bots or ["any class with act(self, view)"])
    found = getattr(module, spec.name)
    if _takes_a_view(found, positional, keywords):
        maker = functools.partial(FunctionBot, found, *positional, **keywords)
    elif callable(found) and (positional or keywords):
        maker = functools.partial(found, *positional, **keywords)
    else:
        return found
    maker.__name__ = spec.name  # type: ignore[attr-defined]
    return maker


def _takes_a_view(found: object, positional: list[object], keywords: dict[str, object]) -> bool:
    """Whether this is a function that plays, and not a class or a function that makes a bot."""
    if isinstance(found, type) or not callable(found):
        return False
    try:
        signature = inspect.signature(found)
        view = next(iter(signature.bind_partial("view", *positional, **keywords).arguments))
    except (TypeError, ValueError):
        return False
    first = signature.parameters[view]
    return first.default is first.empty and first.kind is not first.VAR_POSITIONAL


def _import(spec: Spec) -> ModuleType:
    if spec.file and not spec.file.is_file():
        raise InputError(f"cannot read {spec.place}: there is no such file")
    try:
        if spec.file:
            from . import bot_files  # only now, since it adds to Python's importers

            return bot_files.import_file(spec.file)
        # As `python -m` finds it: in the current folder, or else installed.
        with Neighbours(Path.cwd(), spec.place).first():
            return importlib.import_module(spec.place)
    except (Exception, SystemExit) as error:
        cause = error if isinstance(error, InputError) else describe_error(error)
        raise InputError(f"cannot import {spec.place}: {cause}") from error


def make_bot(maker: Callable[[], object]) -> Agent:
    if network := as_network_agent(maker):
        return network
    name = getattr(maker, "__name__", quote(maker))
    try:
        made = maker()
    except (Exception, SystemExit) as error:
        raise InputError(f"cannot make {name}(): {describe_error(error)}") from error
    if (bot := as_network_agent(made) or as_agent(made)) is None:
        raise InputError(
            f"{name} is not a bot: it has no method act(self, view) or act_batch(self, observation)"
        )
    return bot
