"""What a bot can do wrong, and the words for it."""

import importlib
import os
import sysconfig
import traceback
from pathlib import Path

import mexitrain_env
from mexitrain_env import IllegalMoveError, InputError, Move, View

from ...formats.text import printable

NO_ANSWER = "gave no answer within"


class BotError(ChildProcessError):
    """A bot raised, played illegally, answered with rubbish, exited or ran out of time."""

    result: object = None
    """If it stopped a tournament, the `Tournament` of the games that were finished."""


class CannotStart(InputError):
    """A bot's process cannot be made ready. That is bad input, and forfeits no match."""


def legal_move(view: View, answer: Move | str) -> Move:
    try:
        return view.find_move(answer)
    except IllegalMoveError as error:
        raise BotError(describe_fault(error)) from None


def describe_fault(error: BaseException) -> str:
    """What the bot did, in words that follow its name."""
    if isinstance(error, BotError):
        return str(error)
    if isinstance(error, IllegalMoveError):
        return f"made an illegal move: {error}"
    return f"failed: {describe_error(error)}"


def describe_error(error: BaseException) -> str:
    """An exception of a user's code, with the last of its own lines that ran."""
    frames = traceback.extract_tb(error.__traceback__)
    packages = (Path(__file__).parents[2], *mexitrain_env.__path__, *importlib.__path__)
    ours = ("<frozen", *(f"{package}{os.sep}" for package in packages))
    theirs = [frame for frame in frames if not frame.filename.startswith(ours)]
    libraries = tuple(sysconfig.get_path(name) + os.sep for name in ("stdlib", "purelib"))
    theirs = [frame for frame in theirs if not frame.filename.startswith(libraries)] or theirs
    place = f" ({theirs[-1].filename}, line {theirs[-1].lineno})" if theirs else ""
    return f"{type(error).__name__}: {printable(error, 300)}{place}"
