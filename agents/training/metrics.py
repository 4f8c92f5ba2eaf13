"""A run's figures, update by update: in TensorBoard's log, in a CSV file and in memory."""

import contextlib
import math
import os
import textwrap
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.plugins.text.summary_v2 import text_pb
from tensorboard.summary.writer.record_writer import RecordWriter

from ..formats.spreadsheet import csv_bytes
from ..formats.text import warn
from ..formats.writing import write_atomically

COLUMNS = (
    *("steps", "charts/seconds", "charts/SPS", "charts/learning_rate"),
    *("losses/policy_loss", "losses/value_loss", "losses/entropy", "losses/approx_kl"),
    *("losses/clipfrac", "losses/explained_variance", "eval/margin", "eval/margin_ci"),
)
# A record in the log is its length, a checksum, an event and another checksum.
_LENGTH_BYTES, _CHECKSUM_BYTES = 8, 4


class MetricsLog:
    """Continues from `steps`. If a log cannot be written, the run still goes on."""

    def __init__(self, folder: Path, steps: int, settings: str) -> None:
        self.rows: list[dict[str, float]] = []
        self._columns = dict.fromkeys(COLUMNS)  # and then a user's figures, as they turn up
        self._events = folder / f"events.out.tfevents.{time.time_ns()}"
        self._sheet, self._failed = folder / "metrics.csv", False
        with self._reporting():
            for path in sorted(folder.glob("events.out.tfevents.*")):
                self._keep(path, steps)
            self._write(file_version="brain.Event:2")
            self._write(step=steps, summary=text_pb("settings", textwrap.indent(settings, "    ")))
            self._write_sheet()

    def add(self, steps: int, scalars: Mapping[str, float]) -> None:
        self.rows.append({"steps": steps, **scalars})
        values = [Summary.Value(tag=tag, simple_value=value) for tag, value in scalars.items()]
        with self._reporting():
            self._write(step=steps, summary=Summary(value=values))
            if scalars.keys() - self._columns.keys():
                self._write_sheet()
            else:
                with self._sheet.open("ab") as file:
                    file.write(csv_bytes([self._cells(self.rows[-1])]))

    def _write_sheet(self) -> None:
        self._columns |= {name: None for row in self.rows for name in row}
        write_atomically(self._sheet, csv_bytes([self._columns, *map(self._cells, self.rows)]))

    def _cells(self, row: Mapping[str, float]) -> list[object]:
        """With the precision of TensorBoard's log, from which a resumed run writes them again."""
        steps, *figures = (row.get(name, math.nan) for name in self._columns)
        return [steps, *(float(str(np.float32(x))) if math.isfinite(x) else "" for x in figures)]

    def _keep(self, path: Path, steps: int) -> None:
        """Read an earlier log up to `steps`, and cut off what a killed run wrote after that.

        TensorBoard's loaders do not agree on any marker that would hide it.
        """
        data, at = path.read_bytes(), 0
        while at < len(data):
            start = at + _LENGTH_BYTES + _CHECKSUM_BYTES
            end = start + int.from_bytes(data[at : at + _LENGTH_BYTES], "little")
            try:
                event = Event.FromString(data[start:end])
            except DecodeError:
                break
            if end + _CHECKSUM_BYTES > len(data) or event.step > steps:
                break
            values = event.summary.value
            if scalars := {v.tag: v.simple_value for v in values if v.HasField("simple_value")}:
                while self.rows and self.rows[-1]["steps"] > event.step:
                    self.rows.pop()
                self.rows.append({"steps": event.step, **scalars})
            at = end + _CHECKSUM_BYTES
        os.truncate(path, at)

    def _write(self, **fields: Any) -> None:
        """In the caller's thread: torch's writer loses a full disk's error in its own."""
        with self._events.open("ab") as file:
            RecordWriter(file).write(Event(wall_time=time.time(), **fields).SerializeToString())

    @contextlib.contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if not self._failed:
                warn(f"cannot log to {self._sheet.parent}: {error.strerror}; training goes on")
            self._failed = True


def added_figures(before: Mapping[str, float], after: Mapping[Any, Any]) -> dict[str, float]:
    """The numbers that a callback has added to its metrics. Anything else is its own affair."""
    added = {}
    for name, value in after.items():
        if isinstance(name, str) and name not in before and hasattr(value, "__float__"):
            with contextlib.suppress(TypeError, ValueError, RuntimeError):  # an array, perhaps
                added[name] = float(value)
    return added
