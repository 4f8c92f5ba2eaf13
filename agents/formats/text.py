"""Safe output: other people's words cannot command a terminal, and a failure stops no work."""

import contextlib
import os
import sys
from collections.abc import Iterator
from typing import Any, TextIO

LONGEST_MESSAGE = 4000


class Forgiving:
    """A text stream that shows what it can. `error` is the first failure, if there was one."""

    def __init__(self, stream: TextIO | None) -> None:
        self._stream = stream or open(os.devnull, "w")  # noqa: SIM115
        self.error: Exception | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        with self._noting_failure():
            try:
                self._stream.write(text)
            except UnicodeEncodeError:
                encoding, plain = self._stream.encoding, text.replace("±", "+/-")
                self._stream.write(plain.encode(encoding, "replace").decode(encoding))
        return len(text)

    def flush(self) -> None:
        with self._noting_failure():
            self._stream.flush()

    @contextlib.contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError) as error:
            self.error = self.error or error


@contextlib.contextmanager
def forgiving_streams() -> Iterator[Forgiving]:
    """Make `sys.stdout` and `sys.stderr` forgiving, and yield the first."""
    streams: list[Any] = [Forgiving(sys.stdout), Forgiving(sys.stderr)]
    try:
        with contextlib.redirect_stdout(streams[0]), contextlib.redirect_stderr(streams[1]):
            yield streams[0]
    finally:
        for stream in streams:
            stream.flush()
            if stream.error:  # Python flushes again as it exits, and would make the status 120
                with contextlib.suppress(OSError, ValueError), open(os.devnull, "w") as nowhere:
                    os.dup2(nowhere.fileno(), stream.fileno())


def printable(text: object, longest: int = 500) -> str:
    """As one line that cannot command a terminal."""
    return "".join(char if char.isprintable() else " " for char in str(text)[:longest])


def warn(message: object) -> None:
    """One line on standard error. That nobody can read it is no reason to stop."""
    stream = Forgiving(sys.stderr)
    stream.write(f"mexitrain: {printable(message, LONGEST_MESSAGE)}\n")
    stream.flush()
