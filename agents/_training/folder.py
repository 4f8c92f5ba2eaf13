"""A run's folder: its lock, settings, snapshots and exported policy. Needs no torch."""

import contextlib
import dataclasses
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock

from mexitrain_env import InputError
from mexitrain_env._internal import (
    Array,
    NewerFileError,
    PathLike,
    quote,
    user_path,
)

from .._formats.onnx_file import pack_onnx, stock_onnx
from .._formats.policy_file import PolicyFile, pack_policy
from .._formats.tensor_file import pack_tensors, part_of, read_tensors, unpack_tensors
from .._formats.text import warn
from .._formats.writing import numbered, write_atomically, write_new
from .settings import Settings, read_config

SNAPSHOT_FORMAT = "mexitrain-snapshot"
SNAPSHOT_VERSION = 1
MAX_SNAPSHOT_BYTES = 2**30
GRAPH = "onnx"  # names the traced graph of a user's network, and its description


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
        data = pack_tensors(self.tensors, self.about | header)
        if len(data) > MAX_SNAPSHOT_BYTES:
            limit = f"{MAX_SNAPSHOT_BYTES >> 20} MiB"
            raise InputError(f"the networks are too large: a snapshot is limited to {limit}")
        return data

    @property
    def settings(self) -> Settings:
        return Settings().updated(self.about["settings"])

    def part(self, name: str) -> dict[str, Array]:
        return part_of(self.tensors, name)

    def export(self, path: Path) -> None:
        is_onnx = path.suffix == ".onnx"
        write_atomically(path, self.onnx() if is_onnx else pack_policy(self.stock_policy()))

    def stock_policy(self) -> PolicyFile:
        if name := self.settings.network:
            raise InputError(f"the network {quote(name)} is your own, so it exports only as ONNX")
        return PolicyFile(self.part("policy"), self._policy_about(), sha256="")

    def onnx(self) -> bytes:
        """The policy as an ONNX file."""
        if not self.settings.network:
            return stock_onnx(self.stock_policy())
        if GRAPH not in self.tensors:
            raise InputError("this run has export set to false; resume it with export set to true")
        about = self._policy_about() | self.about[GRAPH]
        return pack_onnx(self.tensors[GRAPH].tobytes(), self.part("policy"), about)

    def _policy_about(self) -> dict[str, Any]:
        provenance = self.about["provenance"] | {"settings": dict(self.about["settings"])}
        rules = provenance["settings"].pop("rules")
        return {"features": self.about["features"], "rules": rules, "provenance": provenance}


class RunFolder:
    def __init__(self, path: PathLike) -> None:
        self.path = user_path(path)
        self._settings = self.path / "settings.toml"
        self._snapshots = self.path / "snapshots"

    def policy(self, own_network: bool) -> Path:
        return self.path / f"policy.{'onnx' if own_network else 'safetensors'}"

    def policies(self) -> list[Path]:
        return [path for path in map(self.policy, (False, True)) if os.path.exists(path)]

    def has_results(self) -> bool:
        """Whether a new run here would destroy any work."""
        return bool(self.policies() or self._snapshot_paths())

    def claim(self) -> int:
        """How much of a run is here: 0 for nothing, and more for a later snapshot."""
        if paths := self._snapshot_paths():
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
                warn(f"{error}; using the snapshot before it")
        return None

    def _snapshot_paths(self) -> list[Path]:
        paths = self._snapshots.glob("*.safetensors") if os.path.isdir(self._snapshots) else ()
        return sorted(path for path in paths if path.stem.isdecimal())


def _is_as_written(path: Path) -> bool:
    try:
        return read_config(path, Settings()).to_toml().encode() == path.read_bytes()
    except InputError:
        return False
