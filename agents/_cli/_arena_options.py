"""What `evaluate` and `tournament` share: options, progress, Ctrl-C and printing."""

import contextlib
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Annotated, Generic, TypeVar

import typer
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from .._arena.summaries import Cells
from .._terminal.progress import progress_bar

AGENT_HELP = "A name, a policy file, FILE.py:CLASS, MODULE:CLASS or 'cmd:PROGRAM ARGS'."

Players = Annotated[int | None, typer.Option(help="Seats at the table; by default, the rules'.")]
RuleSource = Annotated[str, typer.Option(metavar="FILE|NAME", help="A rule file or a preset.")]
Seed = Annotated[int, typer.Option(help="Fixes the deals and the bots' seeds.")]
Workers = Annotated[int | None, typer.Option(help="By default, one for each core.")]
OnError = Annotated[str, typer.Option(metavar="stop|forfeit", help="What a bot's fault does.")]
TimeLimit = Annotated[float, typer.Option(help="Seconds for each answer of a cmd: bot.")]
Record = Annotated[str | None, typer.Option(metavar="FILE", help="Write every match here.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object, not a table.")]


_Result = TypeVar("_Result")


class Watch(Generic[_Result]):
    """Shows progress on standard error, and keeps the result so far for Ctrl-C."""

    def __init__(self) -> None:
        self.interrupted = False
        self._so_far: Callable[[], _Result] | None = None

    def update(self, so_far: Callable[[], _Result], done: int, planned: int) -> None:
        self._so_far = so_far
        self._show(done / planned, f"{done:,} of {planned:,} deals")

    def run(self, play: Callable[[], _Result]) -> _Result:
        try:
            with _terminate_as_interrupt(), progress_bar(brief=True) as self._show:
                return play()
        except KeyboardInterrupt:
            what = "these are the results so far" if self._so_far else "no deal was finished"
            print(f"mexitrain: interrupted; {what}", file=sys.stderr)
            if not self._so_far:
                raise
            self.interrupted = True
            return self._so_far()


@contextlib.contextmanager
def _terminate_as_interrupt() -> Iterator[None]:
    with contextlib.ExitStack() as restore:
        if threading.current_thread() is threading.main_thread():
            before = signal.signal(signal.SIGTERM, signal.default_int_handler)
            restore.callback(signal.signal, signal.SIGTERM, before)
        yield


def print_rows(rows: Cells) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for index, heading in enumerate(rows[0]):
        table.add_column(Text(heading), justify="right" if index else "left", overflow="fold")
    for row in rows[1:]:
        table.add_row(*map(Text, row))
    # In a file or a pipe, long lines are better than folded ones.
    Console(width=None if sys.stdout.isatty() else 10_000).print(table)
