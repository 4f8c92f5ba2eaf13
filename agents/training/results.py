"""A run as its user gets it, from `train` or from its folder."""

import dataclasses
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mexitrain_env import InputError
from mexitrain_env.inputs.files import PathLike, user_path

from ..formats.runs import GRAPH, latest_snapshot, policy_paths, snapshot_paths
from ..players.network_agent import NetworkAgent, OnnxPolicy
from ..players.policy import Policy
from ..players.shipped import load_network, open_policy, policy_in
from .metrics import Row, logged_rows, metrics_of
from .settings import settings_in

if TYPE_CHECKING:
    from torch import nn


@dataclasses.dataclass(frozen=True, eq=False)
class Run:
    """What `train` and `load_run` return. It is taken wherever its folder is, or an agent.

    Under torchrun, only the leading rank has a policy file, metrics and snapshots.
    """

    folder: Path
    """Where the run is kept."""
    agent: Policy | NetworkAgent | None
    """The trained policy, ready for `evaluate`, an environment or `act(view)`. From `load_run`
    it is None if only your own code can play it, because the run has `export` off."""
    policy: Path | None
    """The exported file, once the run has finished: policy.safetensors, or policy.onnx."""
    settings: dict[str, Any] = dataclasses.field(repr=False)
    """Every setting by name, as in settings.toml."""
    metrics: list[Row] = dataclasses.field(repr=False)
    """A dict for each update, with "steps" and the figures that TensorBoard shows."""
    snapshots: list[Path] = dataclasses.field(repr=False)
    """The snapshots that are kept, oldest first. Each is an agent too."""
    _network: "nn.Module | None" = dataclasses.field(default=None, repr=False)

    @property
    def network(self) -> "nn.Module":
        """The trained torch module. For a loaded run of your own network, see `load_network`."""
        if self._network is None:
            # From the agent if it can be, since the folder may have trained on meanwhile.
            agent = None if isinstance(self.agent, OnnxPolicy) else self.agent
            object.__setattr__(self, "_network", load_network(agent or self.folder))
        assert self._network is not None
        return self._network

    def __fspath__(self) -> str:
        return os.fspath(self.folder)


def load_run(folder: PathLike) -> Run:
    """Read a run's settings, metrics and snapshots, as of its newest snapshot.

    It changes nothing, so it is safe while the run trains.

    Args:
        folder: The run's folder, as given to `train` as `out`.
    """
    path = user_path(folder)
    policies = policy_paths(path)
    if snapshot := latest_snapshot(path):
        can_play = not snapshot.needs_onnx or GRAPH in snapshot.tensors
        policy = next(filter(snapshot.is_source_of, policies), None)
        agent = open_policy(policy) if policy else policy_in(snapshot, path) if can_play else None
        settings = settings_in(snapshot.about["settings"], snapshot.about["provenance"])
        metrics = metrics_of(snapshot, path)
    elif policies:
        policy = policies[0]
        agent = open_policy(policy)
        made = agent.about.get("provenance", {})
        if "settings" not in made:
            raise InputError(f"{path} holds no run: no run has written its {policy.name}")
        settings = settings_in(made["settings"] | {"rules": agent.about["rules"]}, made)
        metrics = logged_rows(path, made["steps"])
    else:
        raise InputError(f"{path} holds no run, or one that has saved no snapshot yet")
    return Run(path, agent, policy, settings.to_dict(), metrics, snapshot_paths(path))
