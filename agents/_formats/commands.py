"""Command lines, as this system's shell reads them."""

import os
import shlex
import sys
from collections.abc import Iterable

from mexitrain_env import InputError
from mexitrain_env._internal import quote

if sys.platform == "win32":
    from mslex import join
else:
    from shlex import join


def split_command(text: str) -> list[str]:
    """The words of a command line. On Windows a backslash is part of a path, and no escape."""
    words = shlex.shlex(text, posix=True)
    words.whitespace_split, words.commenters = True, ""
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
    return join(list(words))
