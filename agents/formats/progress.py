"""A progress bar on standard error."""

import contextlib
import sys
import threading
import time
from collections.abc import Callable, Iterator

from rich import progress
from rich.console import Console

from .text import forgiving

_SECONDS_BETWEEN_LINES = 15


@contextlib.contextmanager
def progress_bar(brief: bool = False) -> Iterator[Callable[[float, str], None]]:
    """Yields `show(fraction, status)`. Off a terminal the bar is printed now and then, for a log.

    If `brief`, the bar is cleared at the end, and work that ends soon prints no line.
    """
    console = Console(file=forgiving(sys.stderr))
    if not console.is_terminal:
        console.width = 200  # a log has room for the whole status
    bar = progress.Progress(
        progress.BarColumn(20),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(compact=True),
        progress.TextColumn("{task.description}", markup=False),
        console=console,
        speed_estimate_period=600,
        transient=brief,
        redirect_stdout=Console().is_terminal,
        # A live bar takes over the process's streams, so work in other threads prints lines.
        disable=not console.is_terminal or threading.current_thread() != threading.main_thread(),
    )
    task = bar.add_task("starting", total=1)
    next_line = time.monotonic() + (_SECONDS_BETWEEN_LINES if brief else 0)

    def show(fraction: float, status: str) -> None:
        nonlocal next_line
        bar.update(task, completed=fraction, description=status)
        if bar.disable and (time.monotonic() >= next_line or (bar.finished and not brief)):
            next_line = time.monotonic() + _SECONDS_BETWEEN_LINES
            console.print(bar)

    with bar:
        yield show
