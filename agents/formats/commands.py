"""Command lines, as this system's shell reads them."""

import os
import re
import shlex
import subprocess
import sys
from collections.abc import Iterable

from mexitrain_env import InputError
from mexitrain_env.inputs.errors import quote


def split_command(text: str) -> list[str]:
    """The words of a command line. On Windows a backslash is part of a path, and no escape."""
    words = shlex.shlex(text, posix=True)
    words.whitespace_split = True
    words.commenters = ""
    words.escape = "" if sys.platform == "win32" else "\\"
    try:
        command = [os.path.expanduser(word) for word in words]
    except ValueError as error:
        raise InputError(f"cannot read the command {quote(text)}: {error}") from None
    if not command:
        raise InputError("cmd: needs a program, as in 'cmd:node bot.js'")
    return command


def join_command(words: Iterable[str]) -> str:
    """A command for the user to paste into a POSIX shell, or on Windows into cmd.exe."""
    return " ".join(map(_quote_for_windows if sys.platform == "win32" else shlex.quote, words))


def _quote_for_windows(word: str) -> str:
    if re.fullmatch(r"[\w+:./\\-]+", word):
        return word
    # list2cmdline quotes only for the sake of a space, but cmd.exe needs it for & and its like.
    return '"' + subprocess.list2cmdline([" " + word])[2:]
