"""What a run shows as it goes: a progress bar, and TensorBoard's log."""

import contextlib
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from rich import progress
from rich.console import Console
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

_SECONDS_BETWEEN_LINES = 15


class EventLog:
    """Writes in the caller's thread: torch's writer loses a full disk's error in its own."""

    def __init__(self, folder: Path, first_step: int) -> None:
        self._path = folder / f"events.out.tfevents.{time.time_ns()}"
        self._write(Event(wall_time=time.time(), file_version="brain.Event:2"))
        # Hides whatever a killed run logged after the snapshot that this one continues from.
        restart = SessionLog(status=SessionLog.START)
        self._write(Event(wall_time=time.time(), step=first_step + 1, session_log=restart))

    def add(self, step: int, scalars: Mapping[str, float]) -> None:
        values = [Summary.Value(tag=tag, simple_value=value) for tag, value in scalars.items()]
        self._write(Event(wall_time=time.time(), step=step, summary=Summary(value=values)))

    def _write(self, event: Event) -> None:
        with self._path.open("ab") as file:
            RecordWriter(file).write(event.SerializeToString())


@contextlib.contextmanager
def progress_bar() -> Iterator[Callable[[float, float, str], None]]:
    """Yields `show(fraction, seconds_left, status)`. Off a terminal it prints occasional lines."""
    console = Console(stderr=True)
    columns = progress.BarColumn(20), progress.TextColumn("{task.description}")
    bar = progress.Progress(*columns, console=console, disable=not console.is_terminal)
    task = bar.add_task("starting", total=1)
    next_line = 0.0

    def show(fraction: float, seconds_left: float, status: str) -> None:
        nonlocal next_line
        minutes, seconds = divmod(round(seconds_left), 60)
        line = f"{fraction:4.0%}  {minutes}:{seconds:02d} left  {status}"
        bar.update(task, completed=fraction, description=line)
        if bar.disable and (time.monotonic() >= next_line or fraction == 1):
            next_line = time.monotonic() + _SECONDS_BETWEEN_LINES
            console.out(line, highlight=False)

    with contextlib.nullcontext() if bar.disable else bar:
        yield show
