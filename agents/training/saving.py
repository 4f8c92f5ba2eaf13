"""Between a `Trainer` and what outlives it: its snapshots, and the weights that it begins with."""

import dataclasses
from typing import NamedTuple

import numpy as np
import torch

import mexitrain_env
from mexitrain_env import InputError
from mexitrain_env.compiler.records import Array
from mexitrain_env.features.registry import FEATURES
from mexitrain_env.inputs.errors import blame

from ..formats.policy_file import FIRST_FEATURES, PolicyFile, networks_of, widths_of
from ..formats.runs import GRAPH, Snapshot
from ..formats.tensor_file import weights_sha256
from ..formats.text import warn
from ..players.modules.tracing import describe_network, trace
from ..players.policy import Policy, file_of
from .isolation import using_torch_alone
from .learner import Learner
from .parents import read_parent
from .ppo import Counters, Trainer
from .ranks import Ranks
from .settings import Settings, settings_of
from .user_code import UserCode
from .user_networks import UserNetwork

_ORIGIN = "first_weights_sha256", "parent", "changes"  # in provenance, where a run has them

# A new critic warms up for this part of the run, but for no more steps or minutes than these.
_WARMUP_SHARE = 0.1
_WARMUP_STEPS = 1_000_000
_WARMUP_MINUTES = 0.5


class Graph(NamedTuple):
    """A user's network as ONNX. With it, a snapshot plays and exports without the source."""

    data: bytes
    about: dict[str, object]


def start_trainer(
    settings: Settings,
    ranks: Ranks | None = None,
    code: UserCode | None = None,
    snapshot: Snapshot | None = None,
) -> Trainer:
    """A trainer that continues from `snapshot`, or else from `start_from` or from nothing."""
    code = code or UserCode()
    opponents: list[object] = []
    for index, name in enumerate(settings.fixed_opponents):
        if snapshot and (weights := snapshot.part(f"opponent{index}")):
            features = snapshot.about.get(f"opponent{index}_features", FIRST_FEATURES)
            opponents.append(Policy(PolicyFile(weights, {"features": features}, sha256="")))
        else:
            opponents.append(code.agent(name))
    if snapshot and "first_weights_sha256" not in snapshot.about["provenance"]:
        code.shares_layers = False  # as in the first releases, in which that run began
    source = snapshot or (read_parent(settings) if settings.start_from else None)
    networks = networks_of(source.part("policy")) if source and not settings.network else []
    chickenfoot_widths = widths_of(networks[1]) if len(networks) > 1 else []
    trainer = Trainer(settings, ranks, code, opponents, chickenfoot_widths)
    if snapshot:
        _restore(trainer, snapshot)
    else:
        _begin(trainer, code, source)
    return trainer


def _begin(trainer: Trainer, code: UserCode, parent: Snapshot | None) -> None:
    """Take the parent's weights, and note where the first weights came from."""
    settings, learner = trainer.settings, trainer.learner
    given = ""  # the hash of the weights that the run was given
    warmup = 0.0
    if parent:
        with blame(f"start_from {settings.start_from}"):
            if _inherit(learner, parent, own_critic=bool(settings.critic)):
                warmup = _warmup_for(settings)
        weights = parent.part("policy")
        given = weights_sha256(weights if settings.network else networks_of(weights)[0])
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
    warmup = warmup if settings.critic_warmup is None else settings.critic_warmup
    trainer.settings = dataclasses.replace(settings, start_sha256=given, critic_warmup=warmup)
    first = weights_sha256(learner.weights())
    trainer.origin["first_weights_sha256"] = first
    if isinstance(code.network, torch.nn.Module):
        instance = {"name": f"an instance of {settings.network}", "weights_sha256": first}
        trainer.origin.setdefault("parent", instance)


def _inherit(learner: Learner, parent: Snapshot, own_critic: bool) -> bool:
    """Return whether the critic begins anew."""
    features = FEATURES[parent.about["features"]]
    is_new = learner.critic is not None
    if (critic := parent.part("critic")) and learner.critic is not None:
        try:
            if own_critic != bool(parent.critic):
                raise InputError(f"it had {parent.critic or 'the stock one'}")
            learner.critic.start_from(_uncompiled(critic), features)
            is_new = False
        except InputError as error:
            warn(f"the critic begins anew, as start_from's does not fit: {error}")
    # Last, for any layers that the two share.
    learner.policy.start_from(_uncompiled(parent.part("policy")), features)
    return is_new


def _warmup_for(settings: Settings) -> float:
    """A critic that knows nothing would lead a good policy astray."""
    if settings.steps:
        return min(_WARMUP_SHARE, _WARMUP_STEPS / settings.steps)
    return min(_WARMUP_SHARE, _WARMUP_MINUTES / settings.minutes)


def _uncompiled(tensors: dict[str, Array]) -> dict[str, Array]:
    """Under the names that they had before `torch.compile` wrapped their module."""
    return {name.replace("_orig_mod.", ""): tensor for name, tensor in tensors.items()}


def _restore(trainer: Trainer, snapshot: Snapshot) -> None:
    ours = trainer.learner.tensors()
    saved = _uncompiled(snapshot.tensors)
    saved = {name: t for name, t in saved.items() if name.startswith(("policy", "critic"))}
    for name in sorted(saved.keys() | ours.keys()):
        if name not in saved or name not in ours or saved[name].shape != ours[name].shape:
            raise InputError(f"the snapshot's {name} does not fit the run's network and settings")
        ours[name].copy_(torch.tensor(saved[name]))
    provenance = snapshot.about["provenance"]
    trainer.counters = Counters(**{name: provenance[name] for name in vars(trainer.counters)})
    trainer.origin = {name: provenance[name] for name in _ORIGIN if name in provenance}
    past = snapshot.about.get("past", ())
    trainer.league.set_past({age: _uncompiled(snapshot.part(f"past{age}")) for age in past})

    # The provenance names the latest settings, so it also tells what they were before.
    before, now = settings_of(snapshot).to_dict(), trainer.settings.to_dict()
    if changed := {name: value for name, value in before.items() if now.get(name) != value}:
        change = {"steps": trainer.counters.steps, "before": changed}
        trainer.origin["changes"] = [*provenance.get("changes", ()), change]


def graph_of(trainer: Trainer) -> Graph | None:
    """Traced as the run starts, so that a run that cannot be exported never begins."""
    network, settings = trainer.learner.policy, trainer.settings
    if not (isinstance(network, UserNetwork) and settings.needs_onnx and settings.export):
        return None
    try:
        with using_torch_alone():
            return Graph(trace(network.module, network.inputs), describe_network(network.inputs))
    except InputError as error:
        raise InputError(f"{error}; or set export to false, to keep only snapshots") from error


def snapshot_of(trainer: Trainer, graph: Graph | None = None) -> Snapshot:
    learner, league = trainer.learner, trainer.league
    tensors = {name: t.cpu().numpy().copy() for name, t in learner.tensors().items()}
    provenance = dataclasses.asdict(trainer.counters) | {
        "ranks": trainer.ranks.count,
        "precision": learner.precision,
        "mexitrain": mexitrain_env.__version__,
        "torch": torch.__version__,
        "weights_sha256": weights_sha256(learner.weights()),
    }
    about: dict[str, object] = {
        "features": trainer.settings.features,
        "past": list(league.past),
        "settings": trainer.settings.to_dict(),
        "provenance": provenance | trainer.origin,
    }
    for updates, weights in league.past.items():
        tensors |= {f"past{updates}.{name}": weight for name, weight in weights.items()}
    for index, opponent in enumerate(league.fixed):
        if type(opponent) is Policy:
            tensors |= {f"opponent{index}.{k}": w for k, w in file_of(opponent).weights.items()}
            about[f"opponent{index}_features"] = opponent.features
    snapshot = Snapshot(tensors, about)
    return with_graph(snapshot, graph) if graph else snapshot


def with_graph(snapshot: Snapshot, graph: Graph) -> Snapshot:
    tensors = snapshot.tensors | {GRAPH: np.frombuffer(graph.data, np.uint8)}
    return dataclasses.replace(
        snapshot, tensors=tensors, about=snapshot.about | {GRAPH: graph.about}
    )
