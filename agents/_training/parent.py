"""What a run goes on from, which `start_from` names. Needs no torch."""

from mexitrain_env import InputError
from mexitrain_env._internal import quote, user_path

from .._formats.policy_file import networks_of
from .._formats.runs import Snapshot, snapshot_at
from .._loading import is_built_in, load_policy
from .._players.policy import Policy, file_of


def read_parent(name: str, chickenfoot: bool) -> Snapshot:
    """A run's newest snapshot, any snapshot, or one network of a stock policy, with no critic."""
    if not is_built_in(name) and (snapshot := snapshot_at(user_path(name))):
        return snapshot
    if not isinstance(agent := load_policy(name, "start_from"), Policy):
        raise InputError(f"start_from cannot be the ONNX policy {quote(name)}; name its run")
    about = agent.about.get("chickenfoot", agent.about) if chickenfoot else agent.about
    weights = networks_of(file_of(agent).weights)[-1 if chickenfoot else 0]
    about = {"features": agent.features, "provenance": about.get("provenance", {}), "settings": {}}
    return Snapshot({f"policy.{layer}": weight for layer, weight in weights.items()}, about)
