"""What a run goes on from, which `start_from` names. Needs no torch."""

import hashlib
import os
from typing import Any, NamedTuple

from mexitrain_env import InputError
from mexitrain_env._internal import Array, quote, user_path

from .._formats.policy_file import networks_of
from .._formats.runs import SNAPSHOT_FORMAT, Snapshot, latest_snapshot
from .._formats.tensor_file import format_of
from .._loading import is_built_in, load_policy
from .._players.policy import Policy, file_of


class Parent(NamedTuple):
    policy: dict[str, Array]
    features: str
    provenance: dict[str, Any]
    critic: dict[str, Array]  # empty in a policy file
    own_network: str = ""  # the names of a user's classes
    own_critic: str = ""


def read_parent(name: str, chickenfoot: bool) -> Parent:
    """A run's newest snapshot, any snapshot, or one network of a stock policy."""
    path, snapshot = user_path(name), None
    if os.path.isdir(path) and not is_built_in(name):
        snapshot = latest_snapshot(path)
    elif os.path.isfile(path) and format_of(path) == SNAPSHOT_FORMAT:
        snapshot = Snapshot.read(path)
    if snapshot:
        about = snapshot.about
        known = snapshot.part("policy"), about["features"], about["provenance"]
        own = snapshot.network, about["settings"].get("critic", "")
        return Parent(*known, snapshot.part("critic"), *own)
    if not isinstance(agent := load_policy(name, "start_from"), Policy):
        raise InputError(f"start_from cannot be the ONNX policy {quote(name)}; name its run")
    file = file_of(agent)
    about = file.about.get("chickenfoot", file.about) if chickenfoot else file.about
    weights = networks_of(file.weights)[-1 if chickenfoot else 0]
    return Parent(weights, file.features_name, about.get("provenance", {}), {})


def weights_sha256(weights: dict[str, Array]) -> str:
    """Of each tensor's name and bytes, in the order of the names. No date or setting counts."""
    digest = hashlib.sha256()
    for name in sorted(weights):
        digest.update(name.encode() + weights[name].tobytes())
    return digest.hexdigest()
