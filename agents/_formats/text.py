"""Other people's words, made safe to show."""

import contextlib
import sys


def printable(text: object, longest: int = 500) -> str:
    """As one line that cannot command a terminal."""
    return "".join(char if char.isprintable() else " " for char in str(text)[:longest])


def warn(message: object) -> None:
    """One line on standard error. That nobody can read it is no reason to stop."""
    with contextlib.suppress(OSError, ValueError, AttributeError):
        sys.stderr.write(f"mexitrain: {printable(message, 4000)}\n")
        sys.stderr.flush()
