"""A run's folder: making it, locking it, and finding what is in it. Needs no torch."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Self

import filelock
import tomli_w

from mexitrain_env import InputError
from mexitrain_env.inputs.files import PathLike

from ..formats.runs import Snapshot, policy_paths, snapshot_paths
from ..formats.text import warn
from ..formats.writing import numbered, output_folder
from .settings import Settings, read_config, settings_of


class RunFolder:
    def __init__(self, path: PathLike) -> None:
        self.path = output_folder(path)
        self.settings = self.path / "settings.toml"
        self.snapshots = self.path / "snapshots"
        self.best = self.path / "best.safetensors"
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

    def has_weights(self) -> bool:
        return any((policy_paths(self.path), snapshot_paths(self.path), os.path.exists(self.best)))

    def claim(self) -> int:
        """How much of a run is here: 0 for nothing, and more for a later snapshot."""
        if paths := snapshot_paths(self.path):
            return 2 + int(paths[-1].stem)
        return int(self.has_weights() or os.path.exists(self.settings))

    def asked_settings(self, snapshot: Snapshot | None) -> Settings:
        """The snapshot's settings, with any changes that settings.toml asks for."""
        settings = settings_of(snapshot) if snapshot else Settings()
        if not self.settings.exists():
            return settings
        is_edited = not snapshot or self.settings.read_bytes() != settings_bytes(snapshot)
        return read_config(self.settings, settings) if is_edited else settings

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other runs out. A lock ends with the process that holds it."""
        self._make()
        lock_file = self.path / ".lock"
        try:
            with self._lock(lock_file):
                yield
        finally:
            with contextlib.suppress(OSError):
                if self._is_new and set(self.path.iterdir()) <= {lock_file}:  # it was refused
                    lock_file.unlink(missing_ok=True)
                    self.path.rmdir()

    def _lock(self, lock_file: Path) -> filelock.AcquireReturnProxy:
        busy = f"another run is using {self.path}; choose another --out"
        try:
            return filelock.FileLock(lock_file, fallback_to_soft=False).acquire(timeout=0)
        except filelock.Timeout:
            raise InputError(busy) from None
        except OSError:
            # Many clusters' disks have no locks. There, a file names the process that is at work.
            owner_file = lock_file.with_name(".owner")
        try:
            # The first try may only clear away the file of a process that has died.
            return filelock.SoftFileLock(owner_file).acquire(timeout=0.5)
        except filelock.Timeout:
            raise InputError(f"{busy}. If it has died, delete {owner_file}") from None


def settings_bytes(snapshot: Snapshot) -> bytes:
    """The settings.toml that the run derives from this snapshot."""
    return tomli_w.dumps(snapshot.about["settings"]).encode()


def set_aside(path: Path, why: str) -> None:
    """Free a name that the run needs, and keep what had it."""
    kept = next(other for other in numbered(path) if not os.path.lexists(other))
    path.rename(kept)
    warn(f"{path} {why}, so it is kept as {kept.name}")
