"""What `evaluate`, `judge` and `tournament` share: options, progress, Ctrl-C and printing."""

import contextlib
import sys
from collections.abc import Callable
from typing import Annotated, Generic, TypeVar

import typer
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from mexitrain_env import InputError

from ..arena.summaries import Cells
from ..formats.progress import progress_bar
from ..formats.text import warn
from ..players.outside.faults import BotError
from ..system.signals import INTERRUPTED
from . import FAILED, describe_failure

AGENT_HELP = "A name, a policy file, a run, FILE.py:CLASS, MODULE:CLASS or 'cmd:PROGRAM ARGS'."

Players = Annotated[int | None, typer.Option(help="Seats at the table; by default, the rules'.")]
RuleSource = Annotated[str, typer.Option(metavar="FILE|NAME", help="A rule file or a preset.")]
Seed = Annotated[int, typer.Option(help="Fixes the deals and the bots' seeds.")]
Workers = Annotated[int | None, typer.Option(help="By default, one for each core.")]
OnError = Annotated[str, typer.Option(metavar="stop|forfeit", help="What a bot's fault does.")]
TimeLimit = Annotated[
    float | None,
    typer.Option(help="Seconds for a bot's answer; by default 10, or none for Python."),
]
Record = Annotated[str | None, typer.Option(metavar="FILE", help="Write every match here.")]
Precision = Annotated[
    float | None, typer.Option(help="Instead, play until the margin is known to ± this.")
]
Html = Annotated[str | None, typer.Option(metavar="FILE", help="Write a report.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object, not a table.")]


_Result = TypeVar("_Result")


class Watch(Generic[_Result]):
    """Shows progress on standard error, and keeps the result so far in case the run is cut off."""

    def __init__(self) -> None:
        self.status = 0  # for the command to exit with
        self._so_far: Callable[[], _Result] | None = None

    @property
    def interrupted(self) -> bool:
        return self.status != 0

    def update(self, so_far: Callable[[], _Result], done: int, planned: int) -> None:
        self._so_far = so_far
        self._show(done / planned, f"{done:,} of {planned:,} deals")

    def run(self, play: Callable[[], _Result]) -> _Result:
        try:
            with (
                contextlib.redirect_stdout(sys.stderr),  # what an agent prints is not the report
                progress_bar(brief=True) as self._show,
            ):
                return play()
        except KeyboardInterrupt:
            if not self._so_far:
                warn("interrupted; no deal was finished")
                raise
            cause, self.status = "interrupted", INTERRUPTED
        except (OSError, InputError) as error:
            if isinstance(error, BotError) or not self._so_far:
                raise
            cause, self.status = describe_failure(error), FAILED
        warn(f"{cause}; these are the results so far")
        return self._so_far()


def print_rows(rows: Cells) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for index, heading in enumerate(rows[0]):
        table.add_column(Text(heading), justify="right" if index else "left", overflow="fold")
    for row in rows[1:]:
        table.add_row(*map(Text, row))
    # In a file or a pipe, long lines are better than folded ones.
    Console(width=None if sys.stdout.isatty() else 10_000).print(table)
