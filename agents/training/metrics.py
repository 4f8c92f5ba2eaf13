"""A run's figures, a row for each update, as its snapshots hold them. Needs no torch."""

import contextlib
import csv
import dataclasses
import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import SupportsFloat, TypeAlias

import numpy as np

from ..formats.runs import Snapshot

Row: TypeAlias = dict[str, float]

COLUMNS = (
    *("steps", "charts/seconds", "charts/SPS", "charts/learning_rate"),
    *("losses/policy_loss", "losses/value_loss", "losses/entropy", "losses/approx_kl"),
    *("losses/clipfrac", "losses/explained_variance", "eval/margin", "eval/margin_ci"),
)
SHEET = "metrics.csv"

_TABLE = "metrics"  # names a snapshot's tensor, and the list of its columns
_FILLED = "metrics_filled"  # which of its cells hold a figure


def columns_of(rows: Sequence[Row]) -> list[str]:
    """Ours, and then a user's figures as they turn up."""
    return list(dict.fromkeys(COLUMNS) | {name: None for row in rows for name in row})


def with_metrics(snapshot: Snapshot, rows: Sequence[Row]) -> Snapshot:
    columns = columns_of(rows)
    table = np.array([[row.get(name, 0) for name in columns] for row in rows], np.float64)
    filled = np.array([[name in row for name in columns] for row in rows], np.uint8)
    tensors = {**snapshot.tensors, _TABLE: table, _FILLED: filled}
    return dataclasses.replace(snapshot, tensors=tensors, about=snapshot.about | {_TABLE: columns})


def metrics_of(snapshot: Snapshot, folder: Path) -> list[Row]:
    """The rows up to this snapshot. Those of the first releases are only in the run's logs."""
    if _TABLE not in snapshot.tensors:
        return logged_rows(folder, snapshot.about["provenance"]["steps"])
    columns = snapshot.about[_TABLE]
    return [
        _row(dict(itertools.compress(zip(columns, cells, strict=True), filled)))
        for cells, filled in zip(snapshot.tensors[_TABLE], snapshot.tensors[_FILLED], strict=True)
    ]


def logged_rows(folder: Path, steps: int) -> list[Row]:
    """What metrics.csv or an earlier release's event files say, up to `steps`."""
    rows = {row["steps"]: row for row in rows_in_early_logs(folder)}
    with (
        contextlib.suppress(OSError, csv.Error),
        (folder / SHEET).open(encoding="utf-8-sig", errors="replace", newline="") as file,
    ):
        for row in map(_row, csv.DictReader(file)):
            if "steps" in row:
                rows[row["steps"]] = rows.get(row["steps"], {}) | row
    return [rows[at] for at in sorted(rows) if at <= steps]


def rows_in_early_logs(folder: Path) -> list[Row]:
    """The first releases named each of their event files by the time in nanoseconds alone."""
    rows = []
    for path in sorted(folder.glob("events.out.tfevents." + "[0-9]" * 19)):
        from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader

        for event in LegacyEventFileLoader(str(path)).Load():
            values = event.summary.value
            if figures := {v.tag: v.simple_value for v in values if v.HasField("simple_value")}:
                rows.append({"steps": event.step, **figures})
    return rows


def _row(cells: Mapping[str, str | float]) -> Row:
    """The cells that are numbers."""
    row: Row = {}
    for name, cell in cells.items():
        with contextlib.suppress(TypeError, ValueError):
            row[name] = int(cell) if name == "steps" else float(cell)
    return row


def added_figures(before: Row, after: Mapping[str, object]) -> Row:
    """The numbers that a callback has added to its metrics. Anything else is its own affair."""
    added = {}
    for name, value in after.items():
        if isinstance(name, str) and name not in before and isinstance(value, SupportsFloat):
            with contextlib.suppress(TypeError, ValueError, RuntimeError):  # an array, perhaps
                added[name] = float(value)
    return added
