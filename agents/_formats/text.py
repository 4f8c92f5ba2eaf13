"""Other people's words, made safe to show."""

import sys

from .streams import Forgiving

LONGEST_MESSAGE = 4000


def printable(text: object, longest: int = 500) -> str:
    """As one line that cannot command a terminal."""
    return "".join(char if char.isprintable() else " " for char in str(text)[:longest])


def warn(message: object) -> None:
    """One line on standard error. That nobody can read it is no reason to stop."""
    stream = Forgiving(sys.stderr)
    stream.write(f"mexitrain: {printable(message, LONGEST_MESSAGE)}\n")
    stream.flush()
