"""A run's folder: its lock, settings, snapshots and exported policy. Needs no torch."""

import contextlib
import dataclasses
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock
import tomli_w

from mexitrain_env import InputError
from mexitrain_env._internal import DEFAULT_FEATURES, Array, NewerFileError, PathLike, user_path

from .._formats.policy_file import PolicyFile, write_policy
from .._formats.tensor_file import pack_tensors, part_of, read_tensors, unpack_tensors
from .._formats.writing import write_atomically
from .settings import Settings, read_config

SNAPSHOT_FORMAT = "mexitrain-snapshot"
SNAPSHOT_VERSION = 1
MAX_SNAPSHOT_BYTES = 2**30


class TrainingError(RuntimeError):
    """A run cannot go on. Its last snapshot is still good."""


@dataclasses.dataclass(frozen=True)
class Snapshot:
    """The whole state of a run between two updates."""

    tensors: dict[str, Array]
    about: dict[str, Any]

    @classmethod
    def read(cls, path: PathLike) -> "Snapshot":
        return cls(*read_tensors(path, SNAPSHOT_FORMAT, SNAPSHOT_VERSION, MAX_SNAPSHOT_BYTES)[:2])

    @classmethod
    def from_bytes(cls, data: bytes) -> "Snapshot":
        return cls(*unpack_tensors(data, SNAPSHOT_FORMAT, SNAPSHOT_VERSION))

    def to_bytes(self) -> bytes:
        header = {"format": SNAPSHOT_FORMAT, "version": SNAPSHOT_VERSION}
        return pack_tensors(self.tensors, {"features": DEFAULT_FEATURES} | self.about | header)

    @property
    def settings(self) -> Settings:
        return Settings().updated(self.about["settings"])

    def part(self, name: str) -> dict[str, Array]:
        return part_of(self.tensors, name)

    def export(self, path: PathLike, chickenfoot: PolicyFile | None = None) -> None:
        provenance = self.about["provenance"] | {"settings": dict(self.about["settings"])}
        rules = provenance["settings"].pop("rules")
        about = {"rules": rules, "provenance": provenance}
        write_policy(path, self.part("policy"), about, chickenfoot)


class RunFolder:
    def __init__(self, path: PathLike) -> None:
        self.path = user_path(path)
        self.policy = self.path / "policy.safetensors"
        self._settings = self.path / "settings.toml"
        self._snapshots = self.path / "snapshots"

    def holds_run(self) -> bool:
        return any(os.path.exists(path) for path in (self._settings, self._snapshots, self.policy))

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other runs out. The system frees the lock when this process dies."""
        try:
            self.path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot use {self.path} as a folder: {error.strerror}") from None
        try:
            lock = filelock.FileLock(self.path / ".lock").acquire(timeout=0)
        except filelock.Timeout:
            raise InputError(f"another run is using {self.path}; choose another --out") from None
        with lock:
            yield

    def read_settings(self) -> Settings:
        return read_config(str(self._settings), Settings())

    def write_settings(self, settings: Settings) -> None:
        write_atomically(self._settings, tomli_w.dumps(settings.to_dict()).encode())

    def save(self, snapshot: Snapshot, keep: int) -> None:
        self._snapshots.mkdir(exist_ok=True)
        path = self._snapshots / f"{snapshot.about['provenance']['updates']:08d}.safetensors"
        write_atomically(path, snapshot.to_bytes())
        # A later name can only be a damaged snapshot that this run has fallen back from.
        earlier = [other for other in self._snapshot_paths() if other <= path]
        for stale in [*earlier[:-keep], *self._snapshots.glob(".*.partial")]:
            stale.unlink()

    def latest(self) -> Snapshot | None:
        """The newest snapshot that is whole, or None if the run has not saved one yet."""
        paths = self._snapshot_paths()
        for path in reversed(paths):
            try:
                return Snapshot.read(path)
            except NewerFileError:
                raise
            except InputError as error:
                if path == paths[0]:
                    raise InputError(f"{error}; there is no earlier snapshot") from None
                print(f"mexitrain: {error}; using the snapshot before it", file=sys.stderr)
        return None

    def _snapshot_paths(self) -> list[Path]:
        return sorted(self._snapshots.glob("[0-9]*.safetensors"))
