"""A progress bar on standard error."""

import contextlib
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

from rich import progress
from rich.console import Console

from .text import Forgiving

_SECONDS_BETWEEN_LINES = 15


@contextlib.contextmanager
def progress_bar(brief: bool = False) -> Iterator[Callable[[float, str], None]]:
    """Yields `show(fraction, status)`. Off a terminal it prints occasional lines.

    If `brief`, the bar is cleared at the end, and work that ends soon prints no line. Neither a
    closed stream nor a character that it lacks raises an error.
    """
    stream: Any = Forgiving(sys.stderr)
    console = Console(file=stream)
    bar = progress.Progress(
        progress.BarColumn(20),
        progress.TextColumn("{task.description}", markup=False),
        console=console,
        transient=brief,
        redirect_stdout=Console().is_terminal,
        # A bar takes over the process's streams, so work in other threads prints lines.
        disable=not console.is_terminal or threading.current_thread() != threading.main_thread(),
    )
    task, began = bar.add_task("starting", total=1), time.monotonic()
    next_line, first = began + brief * _SECONDS_BETWEEN_LINES, None

    def show(fraction: float, status: str) -> None:
        nonlocal next_line, first
        now, fraction = time.monotonic(), min(1.0, fraction)
        then, done = first = first or (now, fraction)
        left = round((now - then) * (1 - fraction) / (fraction - done)) if fraction > done else None
        clock = "-:--" if left is None else f"{left // 60}:{left % 60:02d}"
        line = f"{fraction:4.0%}  {clock} left  {status}"
        bar.update(task, completed=fraction, description=line)
        if bar.disable and (now >= next_line or (fraction == 1 and not brief)):
            next_line = now + _SECONDS_BETWEEN_LINES
            console.out(line, highlight=False)

    with contextlib.nullcontext() if bar.disable else bar:
        yield show
