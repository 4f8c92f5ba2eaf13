"""A run's folder: its lock, settings, snapshots and exported policy. Needs no torch."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

import filelock

from mexitrain_env import InputError
from mexitrain_env._internal import PathLike, user_path

from .._formats.policy_file import pack_policy
from .._formats.runs import Snapshot, latest_snapshot, policy_path, policy_paths, snapshot_paths
from .._formats.text import warn
from .._formats.writing import numbered, write_atomically, write_new
from .settings import Settings, read_config


class TrainingError(RuntimeError):
    """A run cannot go on. Its last snapshot is still good."""


def settings_of(snapshot: Snapshot) -> Settings:
    return Settings().updated(snapshot.about["settings"])


class RunFolder:
    def __init__(self, path: PathLike) -> None:
        self.path = user_path(path)
        self._settings = self.path / "settings.toml"
        self._snapshots = self.path / "snapshots"

    def policy(self, own_network: bool) -> Path:
        return policy_path(self.path, own_network)

    def export(self, snapshot: Snapshot) -> None:
        data = snapshot.onnx() if snapshot.network else pack_policy(snapshot.stock_policy())
        write_atomically(self.policy(bool(snapshot.network)), data)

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
        is_new, lock_file = not os.path.exists(self.path), self.path / ".lock"
        try:
            self.path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot use {self.path} as a folder: {error.strerror}") from None
        try:
            lock = filelock.FileLock(lock_file).acquire(timeout=0)
        except filelock.Timeout:
            raise InputError(f"another run is using {self.path}; choose another --out") from None
        with lock:
            try:
                yield
            finally:
                if is_new and list(self.path.iterdir()) == [lock_file]:  # the run was refused
                    shutil.rmtree(self.path, ignore_errors=True)

    def read_settings(self, base: Settings) -> Settings:
        return read_config(self._settings, base) if self._settings.exists() else base

    def write_settings(self, settings: Settings, config: PathLike | None) -> None:
        """The run's own `config` is left as it is, and a file that someone has edited is kept."""
        if self._settings.exists():
            if (
                config
                and os.path.exists(user_path(config))
                and self._settings.samefile(user_path(config))
            ):
                return
            with contextlib.suppress(InputError):
                if self.read_settings(Settings()) == settings:
                    return
            if not _is_as_written(self._settings):
                kept = write_new(numbered(self._settings), self._settings.read_bytes())
                warn(f"the settings have changed; the earlier file is kept as {kept}")
        write_atomically(self._settings, settings.to_toml().encode())

    def save(self, snapshot: Snapshot, keep: int) -> None:
        self._snapshots.mkdir(exist_ok=True)
        path = self._snapshots / f"{snapshot.about['provenance']['updates']:08d}.safetensors"
        write_atomically(path, snapshot.to_bytes())
        # A later name can only be a damaged snapshot that this run has fallen back from.
        earlier = [other for other in snapshot_paths(self.path) if other <= path]
        for stale in [*earlier[:-keep], *self._snapshots.glob(".*.partial")]:
            stale.unlink()

    def latest(self) -> Snapshot | None:
        return latest_snapshot(self.path)


def _is_as_written(path: Path) -> bool:
    try:
        return read_config(path, Settings()).to_toml().encode() == path.read_bytes()
    except InputError:
        return False
