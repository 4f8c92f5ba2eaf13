"""Between a `Trainer` and what outlives it: its snapshots, and the weights that it begins with."""

import dataclasses
from typing import Any

import numpy as np
import torch

import mexitrain_env
from mexitrain_env import Agent, InputError
from mexitrain_env.features.registry import FEATURES
from mexitrain_env.inputs.errors import blame

from ..formats.policy_file import FIRST_FEATURES, PolicyFile
from ..formats.runs import GRAPH, Snapshot
from ..formats.tensor_file import weights_sha256
from ..formats.text import warn
from ..players.modules.tracing import describe_network
from ..players.policy import Policy, file_of
from .learner import Learner
from .ppo import Counters, Trainer
from .ranks import Ranks
from .settings import Settings
from .user_code import UserCode

_ORIGIN = "first_weights_sha256", "parent"  # in provenance; the first releases wrote neither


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
    for index, name in enumerate(settings.fixed_opponents):
        if snapshot and (weights := snapshot.part(f"opponent{index}")):
            features = snapshot.about.get(f"opponent{index}_features", FIRST_FEATURES)
            opponents.append(Policy(PolicyFile(weights, {"features": features}, sha256="")))
        else:
            opponents.append(code.agent(name))
    if snapshot and _ORIGIN[0] not in snapshot.about["provenance"]:
        code.shares_layers = False  # as when that run began
    trainer = Trainer(settings, ranks, code, opponents)
    if snapshot:
        _restore(trainer, snapshot)
    else:
        _begin(trainer, code)
    return trainer


def _begin(trainer: Trainer, code: UserCode) -> None:
    """Take the parent's weights, and note where the first weights came from."""
    settings, learner, given = trainer.settings, trainer.learner, ""
    if settings.start_from:
        parent = settings.read_parent()
        with blame(f"start_from {settings.start_from}"):
            _inherit(learner, parent, own_critic=bool(settings.critic))
        given = weights_sha256(parent.part("policy"))
        history = {k: v for k, v in parent.about["provenance"].items() if k in ("steps", "parent")}
        trainer.origin["parent"] = {"name": settings.start_from, "weights_sha256": given} | history
    elif settings.start_sha256 or any(
        isinstance(each, torch.nn.Module) for each in (code.network, code.critic)
    ):
        own = learner.weights() if settings.network else {}
        critic = learner.weights("critic") if settings.critic else {}
        given = weights_sha256(own | {f"critic.{name}": w for name, w in critic.items()})
    if settings.start_sha256 not in ("", given):
        raise InputError(
            "these settings are of a run that began from other weights than these; give it the "
            "same start_from or instance of its network, or set start_sha256 to '' to begin anyway"
        )
    trainer.settings = dataclasses.replace(settings, start_sha256=given)
    trainer.origin["first_weights_sha256"] = first = weights_sha256(learner.weights())
    if isinstance(code.network, torch.nn.Module):
        instance = {"name": f"an instance of {settings.network}", "weights_sha256": first}
        trainer.origin.setdefault("parent", instance)


def _inherit(learner: Learner, parent: Snapshot, own_critic: bool) -> None:
    features = FEATURES[parent.about["features"]]
    if (critic := parent.part("critic")) and learner.critic is not None:
        try:
            if own_critic != bool(parent.critic):
                raise InputError(f"it had {parent.critic or 'the stock one'}")
            learner.critic.start_from(critic, features)
        except InputError as error:
            warn(f"the critic begins anew, as start_from's does not fit: {error}")
    learner.policy.start_from(parent.part("policy"), features)  # last, for any shared layers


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
    trainer.origin = {name: provenance[name] for name in _ORIGIN if name in provenance}
    trainer.league.set_past({n: snapshot.part(f"past{n}") for n in snapshot.about.get("past", ())})


def snapshot_of(trainer: Trainer, graph: bytes | None = None) -> Snapshot:
    """With the `graph` of a user's network, the snapshot can be exported without its source."""
    learner, league = trainer.learner, trainer.league
    tensors = {name: t.cpu().numpy().copy() for name, t in learner.tensors().items()}
    about: dict[str, Any] = {"features": trainer.settings.features, "past": list(league.past)}
    for updates, weights in league.past.items():
        tensors |= {f"past{updates}.{name}": weight for name, weight in weights.items()}
    for index, opponent in enumerate(league.fixed):
        if isinstance(opponent, Policy):
            tensors |= {f"opponent{index}.{k}": w for k, w in file_of(opponent).weights.items()}
            about[f"opponent{index}_features"] = opponent.features
    provenance: dict[str, Any] = dataclasses.asdict(trainer.counters) | {
        "ranks": trainer.ranks.count,
        "mexitrain": mexitrain_env.__version__,
        "torch": torch.__version__,
        "weights_sha256": weights_sha256(learner.weights()),
    }
    about |= {"settings": trainer.settings.to_dict(), "provenance": provenance | trainer.origin}
    if graph:
        tensors[GRAPH] = np.frombuffer(graph, np.uint8)
        about[GRAPH] = describe_network(learner.policy.inputs)
    return Snapshot(tensors, about)
