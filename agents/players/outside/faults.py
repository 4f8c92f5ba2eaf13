"""What a bot can do wrong, and the words for it."""

import importlib
import os
import sysconfig
import traceback
from typing import Any

import mexitrain_env
from mexitrain_env import IllegalMoveError, Move, View

from ...formats.text import printable


class BotError(ChildProcessError):
    """A bot raised, played illegally, answered with rubbish, exited or ran out of time."""


def legal_move(view: View, answer: Any) -> Move:
    try:
        return view.find_move(answer)
    except IllegalMoveError as error:
        raise illegal_move(error) from None


def illegal_move(error: IllegalMoveError) -> BotError:
    return BotError(f"made an illegal move: {error}")


def describe_error(error: BaseException) -> str:
    """An exception of a user's code, with the last of its own lines that ran."""
    frames = traceback.extract_tb(error.__traceback__)
    packages = (__file__, mexitrain_env.__file__, importlib.__file__)
    ours = ("<frozen", *(os.path.dirname(package) + os.sep for package in packages))
    theirs = [frame for frame in frames if not frame.filename.startswith(ours)]
    libraries = tuple(sysconfig.get_path(name) + os.sep for name in ("stdlib", "purelib"))
    theirs = [frame for frame in theirs if not frame.filename.startswith(libraries)] or theirs
    place = f" ({theirs[-1].filename}, line {theirs[-1].lineno})" if theirs else ""
    return f"{type(error).__name__}: {printable(error, 300)}{place}"
