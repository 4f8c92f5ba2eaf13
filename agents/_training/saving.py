"""Between a `Trainer` and what outlives it: its snapshots, and its policy as an agent."""

import dataclasses
from typing import Any

import numpy as np
import torch

import mexitrain_env
from mexitrain_env import Agent, InputError
from mexitrain_env._internal import DEFAULT_FEATURES, Array

from .._formats.policy_file import PolicyFile
from .._formats.runs import GRAPH, Snapshot
from .._players.policy import Policy, file_of
from .ppo import Counters, Trainer
from .ranks import Ranks
from .settings import Settings, load_start
from .tracing import TorchAgent, describe_network
from .user_code import UserCode
from .user_networks import UserNetwork


def start_trainer(
    settings: Settings,
    ranks: Ranks | None = None,
    code: UserCode | None = None,
    snapshot: Snapshot | None = None,
) -> Trainer:
    """A trainer that continues from `snapshot`, or else from `start_from` or from nothing."""
    code = code or UserCode()
    code.check(settings)
    opponents: list[Agent] = []
    for index, name in enumerate(settings.opponents):
        if snapshot and (weights := snapshot.part(f"opponent{index}")):
            features = snapshot.about.get(f"opponent{index}_features", DEFAULT_FEATURES)
            opponents.append(_policy_of(weights, features))
        else:
            opponents.append(code.agent(name))
    trainer = Trainer(settings, ranks, code, opponents)
    if snapshot:
        _restore(trainer, snapshot)
    elif settings.start_from:
        start = load_start(settings)
        trainer.learner.policy.start_from(start.weights, start.features)
    return trainer


def _restore(trainer: Trainer, snapshot: Snapshot) -> None:
    tensors = trainer.learner.tensors()
    saved = {name for name in snapshot.tensors if name.startswith(("policy", "critic"))}
    for name in sorted(saved | tensors.keys()):
        if (
            name not in saved & tensors.keys()
            or snapshot.tensors[name].shape != tensors[name].shape
        ):
            raise InputError(f"the snapshot's {name} does not fit the run's network and settings")
        tensors[name].copy_(torch.tensor(snapshot.tensors[name]))
    provenance = snapshot.about["provenance"]
    trainer.counters = Counters(**{name: provenance[name] for name in vars(trainer.counters)})


def snapshot_of(trainer: Trainer, graph: bytes | None = None) -> Snapshot:
    """With the `graph` of a user's network, the snapshot can be exported without its source."""
    tensors = {name: t.cpu().numpy().copy() for name, t in trainer.learner.tensors().items()}
    about: dict[str, Any] = {"features": trainer.settings.features}
    for index, opponent in enumerate(trainer.opponents):
        if isinstance(opponent, Policy):
            tensors |= {f"opponent{index}.{k}": w for k, w in file_of(opponent).weights.items()}
            about[f"opponent{index}_features"] = opponent.features
    provenance: dict[str, Any] = dataclasses.asdict(trainer.counters) | {
        "ranks": trainer.ranks.count,
        "mexitrain": mexitrain_env.__version__,
        "torch": torch.__version__,
    }
    about |= {"settings": trainer.settings.to_dict(), "provenance": provenance}
    if graph:
        tensors[GRAPH] = np.frombuffer(graph, np.uint8)
        about[GRAPH] = describe_network(trainer.learner.policy)
    return Snapshot(tensors, about)


def agent_of(trainer: Trainer) -> Policy | TorchAgent:
    """The network as it stands, ready to play."""
    policy = trainer.learner.policy
    if isinstance(policy, UserNetwork):
        return TorchAgent(policy, trainer.settings.knows_matches)
    weights = {name: tensor.cpu().numpy() for name, tensor in policy.state_dict().items()}
    return _policy_of(weights, trainer.settings.features)


def _policy_of(weights: dict[str, Array], features: str) -> Policy:
    return Policy(PolicyFile(weights, {"features": features}, sha256=""))
