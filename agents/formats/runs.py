"""Reads what a training run leaves in its folder. Needs no torch.

A run's newest whole snapshot is the truth about it. The other files are derived from that.
"""

import contextlib
import dataclasses
import os
from pathlib import Path
from typing import Any, Self

from mexitrain_env import InputError
from mexitrain_env.compiler.records import Array
from mexitrain_env.inputs.errors import NewerFileError, quote
from mexitrain_env.inputs.files import PathLike

from .onnx_file import pack_onnx
from .policy_file import POLICY_HEADING, PolicyFile, check_weights, is_our_network, pack_policy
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
    path: Path = Path()  # of that file

    @classmethod
    def read(cls, path: PathLike) -> Self:
        contents = read_tensors(path, SNAPSHOT_FORMAT, SNAPSHOT_VERSION, MAX_SNAPSHOT_BYTES)
        snapshot = cls(*contents, Path(path))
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

    @property
    def needs_onnx(self) -> bool:
        """Whether its network is a user's, which no policy file can name."""
        return bool(self.network) and not is_our_network(self.network)

    @property
    def knows_matches(self) -> bool:
        """Whether the run has shown its network totals, or rounds to come."""
        settings = self.about["settings"]
        has_rounds = any(rules.get("rounds") != 1 for rules in settings["rules"])
        return settings["episode"] == "match" and has_rounds

    def stock_policy(self) -> PolicyFile:
        about = self._policy_about()
        if self.network:
            about |= {"network": self.network, "knows_matches": self.knows_matches}
        file = PolicyFile(self.part("policy"), about, self.sha256)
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

    def policy_bytes(self) -> bytes:
        """The policy file that a run derives from this snapshot."""
        return self.onnx() if self.needs_onnx else pack_policy(self.stock_policy())

    def is_source_of(self, policy: Path) -> bool:
        """Whether that file is this snapshot's policy, to the byte."""
        with contextlib.suppress(InputError, OSError):
            return policy.read_bytes() == self.policy_bytes()
        return False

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
    return sorted(folder.glob("[0-9]" * 8 + ".safetensors")) if os.path.isdir(folder) else []


def weights_path(path: Path) -> Path:
    """The one file that a run's folder stands for, wherever it is named. Other paths are their own.

    That is its newest whole snapshot, or the policy file if that says the same or is all there is.
    """
    if not os.path.isdir(path):
        return path
    policies = policy_paths(path)
    try:
        snapshot = latest_snapshot(path)
    except InputError as error:
        if not policies or isinstance(error, NewerFileError):
            raise
        warn(f"{error}; using {policies[0]}")
        snapshot = None
    if snapshot:
        return next(filter(snapshot.is_source_of, policies), snapshot.path)
    if not policies:
        raise InputError(f"{path} is a folder with no policy and no snapshots; give a run's folder")
    return policies[0]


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
