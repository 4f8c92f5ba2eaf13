"""metrics.csv and TensorBoard's log: two copies of a run's rows, for other programs to read."""

import contextlib
import math
import textwrap
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.plugins.text.summary_v2 import text_pb
from tensorboard.summary.writer.record_writer import RecordWriter

from ..formats.spreadsheet import csv_bytes
from ..formats.text import warn
from ..formats.writing import write_atomically
from .folder import set_aside
from .metrics import SHEET, Row, columns_of, rows_in_early_logs

_EVENTS = "events.out.tfevents.{}.mexitrain-run"


class Logs:
    """The snapshots hold the rows too, so a log that cannot be written stops nothing."""

    def __init__(self, folder: Path, rows: list[Row]) -> None:
        """The caller adds to `rows`."""
        self._folder = folder
        self._rows = rows
        self._sheet = folder / SHEET
        self._sheet_columns: list[str] = []  # none while the sheet needs writing anew
        self._events = folder / _EVENTS.format(time.time_ns())
        self._has_warned = False

    def begin(self, settings: str, is_finished: bool) -> None:
        """Write both from the rows so far, without what a killed run logged past its snapshot."""
        with self._reporting():
            self._write_sheet(self._rows)
        earlier = list(self._folder.glob(_EVENTS.format("*")))
        if is_finished and earlier:
            return
        with self._reporting():
            # A new file, since a TensorBoard that is open could not follow one that got shorter.
            self._write_events(
                [Event(file_version="brain.Event:2"), *self._events_so_far(settings)]
            )
            for path in earlier:
                path.unlink()

    def add_last_row(self) -> None:
        row = self._rows[-1]
        with self._reporting():
            self._write_events([_event(row, time.time())])
        with self._reporting():
            columns, self._sheet_columns = self._sheet_columns, []
            if row.keys() <= set(columns) and self._sheet.exists():
                with self._sheet.open("ab") as file:
                    file.write(csv_bytes([_cells(row, columns)]))
                self._sheet_columns = columns
            else:
                self._write_sheet(self._rows[:-1])

    def _write_sheet(self, rows_before: Sequence[Row]) -> None:
        found = self._sheet.read_bytes() if self._sheet.exists() else b""
        if not _sheet_of(rows_before).startswith(found):  # a full disk may have cut it short
            set_aside(self._sheet, "has rows that the run's snapshot lacks")
        write_atomically(self._sheet, _sheet_of(self._rows))
        self._sheet_columns = columns_of(self._rows)

    def _events_so_far(self, settings: str) -> Iterator[Event]:
        last = self._rows[-1] if self._rows else {}
        began = time.time() - last.get("charts/seconds", 0)
        shown = {row["steps"] for row in rows_in_early_logs(self._folder)}
        for row in self._rows:
            if row["steps"] not in shown:
                yield _event(row, began + row.get("charts/seconds", 0))
        text = text_pb("settings", textwrap.indent(settings, "    "))
        yield Event(wall_time=time.time(), step=int(last.get("steps", 0)), summary=text)

    def _write_events(self, events: Sequence[Event]) -> None:
        """In the caller's thread: torch's writer loses a full disk's error in its own."""
        with self._events.open("ab") as file:
            for event in events:
                RecordWriter(file).write(event.SerializeToString())

    @contextlib.contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if not self._has_warned:
                warn(f"cannot log to {self._folder}: {error.strerror}; training goes on")
            self._has_warned = True


def _event(row: Row, wall_time: float) -> Event:
    values = [Summary.Value(tag=tag, simple_value=row[tag]) for tag in row if tag != "steps"]
    return Event(wall_time=wall_time, step=int(row["steps"]), summary=Summary(value=values))


def _sheet_of(rows: Sequence[Row]) -> bytes:
    columns = columns_of(rows)
    return csv_bytes([columns, *(_cells(row, columns) for row in rows)])


def _cells(row: Row, columns: Sequence[str]) -> list[float | str]:
    return [row[name] if math.isfinite(row.get(name, math.nan)) else "" for name in columns]
