"""The terminal itself: showing text safely, and reading what a person types."""

import contextlib
import io
import sys
import unicodedata
from collections.abc import Iterable

from rich.console import Console, RenderableType
from rich.text import Text

from ...formats.text import LONGEST_MESSAGE, failure_of, printable

MIN_WIDTH, MAX_WIDTH = 60, 120
_QUIT = ("q", "quit", "exit")


def flow(items: Iterable[Text], width: int, label: str = "", gap: str = " ") -> list[Text]:
    """Lines that hold `items` after `label`, breaking between items but never inside one."""
    lines = [Text.assemble((label, "bold"))]
    empty = True
    for item in items:
        if not empty and lines[-1].cell_len + len(gap) + item.cell_len > width:
            lines.append(Text(" " * len(label)))
        elif not empty:
            lines[-1].append(gap)
        lines[-1].append_text(item)
        empty = False
    return lines


class Screen:
    """On a terminal each page replaces the last. In a pipe the pages follow one another."""

    def __init__(self) -> None:
        if isinstance(sys.stdin, io.TextIOWrapper):
            with contextlib.suppress(io.UnsupportedOperation):
                sys.stdin.reconfigure(errors="replace")
        self._console = Console(markup=False, emoji=False, highlight=False)
        self._typed = bool(sys.stdin) and sys.stdin.isatty() and sys.stdout.isatty()
        if self._typed:
            with contextlib.suppress(ImportError):
                import readline  # noqa: F401  (gives `input` arrow keys and history)

    @property
    def width(self) -> int:
        return min(max(self._console.width, MIN_WIDTH), MAX_WIDTH)

    @property
    def height(self) -> int:
        """The lines that a page may fill, leaving one for the prompt."""
        return self._console.height - 1

    def page(self, lines: Iterable[RenderableType]) -> None:
        with self._console:  # one write, so that nothing flickers
            if self._console.is_terminal:
                self._console.clear()
            else:
                self._console.line()
            self.show(lines)

    def show(self, lines: Iterable[RenderableType]) -> None:
        for line in lines:
            self._console.print(line)

    def say(self, message: str) -> None:
        """One unbroken line, so that a command in it can be copied."""
        self._console.print(Text(printable(message)), soft_wrap=True)

    def complain(self, message: str) -> None:
        sentence = f"{message[:1].upper()}{message[1:]}."
        self._console.print(Text(printable(sentence), "red"), soft_wrap=not self._typed)

    def ask(self, prompt: str) -> str:
        """A typed line, in lower case with single spaces. `EOFError` for quit, or at the end."""
        try:
            line = input(prompt) if self._typed else self._read_piped(prompt)
        except (EOFError, KeyboardInterrupt):
            self._console.line()
            raise
        tidy = unicodedata.normalize("NFKC", line).replace("\ufeff", "").lower()
        if (typed := " ".join(tidy.split())) in _QUIT:
            raise EOFError
        return typed

    def _read_piped(self, prompt: str) -> str:
        print(prompt, end="", flush=True)
        is_heard = not failure_of(sys.stdout)
        line = sys.stdin.readline(LONGEST_MESSAGE) if sys.stdin and is_heard else ""
        if not line:
            raise EOFError
        rest = line
        while rest and not rest.endswith("\n"):  # an overlong line is one mistake, not many
            rest = sys.stdin.readline(io.DEFAULT_BUFFER_SIZE)
        print(printable(line.strip()))
        return line
