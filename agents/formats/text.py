"""Safe output: other people's words cannot command a terminal, and a failure stops no work."""

import contextlib
import importlib
import io
import os
import sys
import sysconfig
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

import mexitrain_env

LONGEST_MESSAGE = 4000


class Forgiving(io.TextIOWrapper):
    """Writes to another stream's file, and keeps the first failure as `error` instead of raising.

    So a run is still saved after its terminal has closed, or `head` has left.
    """

    error: OSError | None = None

    def write(self, text: str) -> int:
        try:
            super().write(text)
        except OSError as error:
            self.error = self.error or error
        return len(text)

    def flush(self) -> None:
        try:
            super().flush()
        except OSError as error:
            self.error = self.error or error

    def close(self) -> None:
        """The file stays open for its owner."""


def forgiving(stream: TextIO | None) -> TextIO:
    """`stream`, made safe from a failing file and from characters that its encoding lacks."""
    if not isinstance(stream, io.TextIOWrapper) or isinstance(stream, Forgiving):
        return stream or io.StringIO()  # as in a notebook, or with no console at all
    with contextlib.suppress(OSError):
        stream.flush()  # so that what it holds comes first
    return Forgiving(
        stream.buffer, stream.encoding, "backslashreplace", line_buffering=True, write_through=True
    )


@contextlib.contextmanager
def forgiving_streams() -> Iterator[None]:
    """Make `sys.stdout` and `sys.stderr` forgiving."""
    with (
        contextlib.redirect_stdout(forgiving(sys.stdout)) as output,
        contextlib.redirect_stderr(forgiving(sys.stderr)) as errors,
    ):
        try:
            yield
        finally:
            for stream in (output, errors):
                if failure_of(stream):  # Python flushes again as it exits, and would return 120
                    with contextlib.suppress(OSError), open(os.devnull, "w") as nowhere:
                        os.dup2(nowhere.fileno(), stream.fileno())


def failure_of(stream: TextIO) -> OSError | None:
    """Why a forgiving stream could not write all that it was given."""
    stream.flush()
    return stream.error if isinstance(stream, Forgiving) else None


def printable(text: object, longest: int = 500) -> str:
    """As one line that cannot command a terminal."""
    return "".join(char if char.isprintable() else " " for char in str(text)[:longest])


def describe_error(error: BaseException) -> str:
    """An exception of a user's code, with the last of its own lines that ran."""
    frames = traceback.extract_tb(error.__traceback__)
    packages = (Path(__file__).parents[1], *mexitrain_env.__path__, *importlib.__path__)
    ours = ("<frozen", *(f"{package}{os.sep}" for package in packages))
    theirs = [frame for frame in frames if not frame.filename.startswith(ours)]
    libraries = tuple(sysconfig.get_path(name) + os.sep for name in ("stdlib", "purelib"))
    theirs = [frame for frame in theirs if not frame.filename.startswith(libraries)] or theirs
    place = f" ({theirs[-1].filename}, line {theirs[-1].lineno})" if theirs else ""
    return f"{type(error).__name__}: {printable(error, 300)}{place}"


def warn(message: object) -> None:
    """One line on standard error. That nobody can read it is no reason to stop."""
    print(f"mexitrain: {printable(message, LONGEST_MESSAGE)}", file=forgiving(sys.stderr))
