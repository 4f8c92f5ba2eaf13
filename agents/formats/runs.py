"""Reads what a training run leaves in its folder: snapshots and a policy. Needs no torch."""

import dataclasses
import os
from pathlib import Path
from typing import Any, Self

from mexitrain_env import InputError
from mexitrain_env.compiler.records import Array
from mexitrain_env.inputs.errors import NewerFileError, quote
from mexitrain_env.inputs.files import PathLike

from .onnx_file import pack_onnx
from .policy_file import POLICY_HEADING, PolicyFile, check_weights
from .tensor_file import format_of, pack_tensors, part_of, read_tensors, unpack_tensors
from .text import warn

SNAPSHOT_FORMAT = "mexitrain-snapshot"
SNAPSHOT_VERSION = 1
MAX_SNAPSHOT_BYTES = 2**30
GRAPH = "onnx"  # names the traced graph of a user's network, and its description


@dataclasses.dataclass(frozen=True)
class Snapshot:
    """The whole state of a run between two updates."""

    tensors: dict[str, Array]
    about: dict[str, Any]
    sha256: str = ""  # of the file that it was read from

    @classmethod
    def read(cls, path: PathLike) -> Self:
        snapshot = cls(*read_tensors(path, SNAPSHOT_FORMAT, SNAPSHOT_VERSION, MAX_SNAPSHOT_BYTES))
        if not snapshot.about.keys() >= {"settings", "provenance"}:
            raise InputError(f"{path}: a snapshot with no settings, which no run has written")
        return snapshot

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        return cls(*unpack_tensors(data, SNAPSHOT_FORMAT, SNAPSHOT_VERSION))

    def to_bytes(self) -> bytes:
        header = {"format": SNAPSHOT_FORMAT, "version": SNAPSHOT_VERSION}
        data = pack_tensors(self.tensors, self.about | header)
        if len(data) > MAX_SNAPSHOT_BYTES:
            limit = f"{MAX_SNAPSHOT_BYTES >> 20} MiB"
            raise InputError(f"the networks are too large: a snapshot is limited to {limit}")
        return data

    def part(self, name: str) -> dict[str, Array]:
        return part_of(self.tensors, name)

    @property
    def network(self) -> str:
        """The name of the user's own network; empty for the stock one."""
        return self.about["settings"].get("network", "")

    @property
    def critic(self) -> str:
        return self.about["settings"].get("critic", "")

    def stock_policy(self) -> PolicyFile:
        file = PolicyFile(self.part("policy"), self._policy_about(), self.sha256)
        check_weights(file)
        return file

    def onnx(self) -> bytes:
        """The user's own network as an ONNX file."""
        if GRAPH not in self.tensors:
            raise InputError(
                f"this run has export set to false, so only the code of {quote(self.network)} "
                "can play its weights; resume it with export set to true"
            )
        about = self._policy_about() | self.about[GRAPH]
        return pack_onnx(self.tensors[GRAPH].tobytes(), self.part("policy"), about)

    def _policy_about(self) -> dict[str, Any]:
        provenance = self.about["provenance"] | {"settings": dict(self.about["settings"])}
        rules = provenance["settings"].pop("rules")
        about = {"features": self.about["features"], "rules": rules, "provenance": provenance}
        return POLICY_HEADING | about


def policy_path(run: Path, own_network: bool) -> Path:
    return run / f"policy.{'onnx' if own_network else 'safetensors'}"


def policy_paths(run: Path) -> list[Path]:
    """The policy that the run has exported, if it has."""
    return [path for own in (False, True) if os.path.exists(path := policy_path(run, own))]


def snapshot_paths(run: Path) -> list[Path]:
    """Oldest first. Each is named by its number of updates."""
    folder = run / "snapshots"
    paths = folder.glob("*.safetensors") if os.path.isdir(folder) else ()
    return sorted(path for path in paths if path.stem.isdecimal())


def snapshot_at(path: Path) -> Snapshot | None:
    """The snapshot in this file, or the newest in this run; None for anything else."""
    is_snapshot = os.path.isfile(path) and format_of(path) == SNAPSHOT_FORMAT
    return Snapshot.read(path) if is_snapshot else latest_snapshot(path)


def latest_snapshot(run: Path) -> Snapshot | None:
    """The newest snapshot that is whole, or None if the run has not saved one yet."""
    paths = snapshot_paths(run)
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
