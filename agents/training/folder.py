"""A run's folder: its lock, settings, snapshots and exported policy. Needs no torch."""

import contextlib
import math
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Self

import filelock
import tomli_w

from mexitrain_env import InputError
from mexitrain_env.inputs.files import PathLike, read_fields, user_path

from ..formats.policy_file import pack_policy
from ..formats.runs import Snapshot, policy_path, policy_paths, snapshot_paths
from ..formats.text import warn
from ..formats.writing import numbered, same_file, write_atomically, write_new
from .settings import Settings, read_config

_USUALLY_KEPT = 3


class TrainingError(RuntimeError):
    """A run cannot go on. Its last snapshot is still good."""


def settings_of(snapshot: Snapshot) -> Settings:
    """A run of the first releases names no precision, and had float32."""
    return Settings(precision="float32").updated(snapshot.about["settings"])


class RunFolder:
    def __init__(self, path: PathLike) -> None:
        self.path = user_path(path)
        self._settings = self.path / "settings.toml"
        self._snapshots = self.path / "snapshots"
        self._best = self.path / "best.safetensors"
        self._is_new = False

    @classmethod
    def new(cls) -> Self:
        """The first free one of runs/run-1, runs/run-2 and so on, taken before another run can."""
        free = (cls(path) for path in numbered("runs/run") if not os.path.lexists(path))
        return next(folder for folder in free if folder._make())

    def _make(self) -> bool:
        """Return whether this call made the folder."""
        try:
            self.path.mkdir(parents=True)
        except OSError as error:
            if not (isinstance(error, FileExistsError) and os.path.isdir(self.path)):
                raise InputError(f"cannot use {self.path} as a folder: {error.strerror}") from None
            return False
        self._is_new = True
        return True

    def export(self, snapshot: Snapshot) -> None:
        data = snapshot.onnx() if snapshot.network else pack_policy(snapshot.stock_policy())
        write_atomically(policy_path(self.path, bool(snapshot.network)), data)

    def has_results(self) -> bool:
        """Whether a new run here would destroy any work."""
        return bool(policy_paths(self.path) or snapshot_paths(self.path))

    def claim(self) -> int:
        """How much of a run is here: 0 for nothing, and more for a later snapshot."""
        if paths := snapshot_paths(self.path):
            return 2 + int(paths[-1].stem)
        return int(self.has_results() or os.path.exists(self._settings))

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other runs out. The system frees the lock when this process dies."""
        self._make()
        lock_file = self.path / ".lock"
        try:
            lock = filelock.FileLock(lock_file).acquire(timeout=0)
        except filelock.Timeout:
            raise InputError(f"another run is using {self.path}; choose another --out") from None
        with lock:
            try:
                yield
            finally:
                if self._is_new and list(self.path.iterdir()) == [lock_file]:  # it was refused
                    shutil.rmtree(self.path, ignore_errors=True)

    def read_settings(self, base: Settings) -> Settings:
        return read_config(self._settings, base) if self._settings.exists() else base

    def write_settings(self, settings: Settings, config: PathLike | None) -> None:
        """The run's own `config` is left as it is, and a file that someone has edited is kept."""
        if self._settings.exists():
            if config and same_file(self._settings, user_path(config)):
                return
            with contextlib.suppress(InputError):
                if self.read_settings(Settings()) == settings:
                    return
            if not _is_as_written(self._settings):
                kept = write_new(numbered(self._settings), self._settings.read_bytes())
                warn(f"the settings have changed; the earlier file is kept as {kept}")
        write_atomically(self._settings, settings.to_toml().encode())

    def save(self, snapshot: Snapshot, settings: Settings) -> None:
        keep = settings.keep_snapshots or (0 if settings.snapshot_steps else _USUALLY_KEPT)
        self._snapshots.mkdir(exist_ok=True)
        path = self._snapshots / f"{snapshot.about['provenance']['updates']:08d}.safetensors"
        write_atomically(path, snapshot.to_bytes())
        # A later name can only be a damaged snapshot that this run has fallen back from.
        earlier = [other for other in snapshot_paths(self.path) if other <= path]
        for stale in [*(earlier[:-keep] if keep else ()), *self._snapshots.glob(".*.partial")]:
            stale.unlink()

    def save_best(self, snapshot: Snapshot, margin: float, against: str) -> None:
        snapshot.about["provenance"]["measured"] = {"margin": margin, "against": against}
        write_atomically(self._best, snapshot.to_bytes())

    def best_margin(self, against: str) -> float:
        """That of the best snapshot so far, if it is whole and was measured against the same."""
        with contextlib.suppress(InputError, KeyError):
            measured = Snapshot.read(self._best).about["provenance"]["measured"]
            if measured["against"] == against:
                return measured["margin"]
        return -math.inf


def _is_as_written(path: Path) -> bool:
    """Whether a run wrote this file. An earlier release wrote most of today's settings."""
    try:
        ours, named = read_config(path, Settings()).to_dict(), read_fields(path)
    except InputError:
        return False
    written = {name: value for name, value in ours.items() if name in named}
    return len(written) > len(ours) / 2 and tomli_w.dumps(written).encode() == path.read_bytes()
